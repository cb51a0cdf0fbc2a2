"""Sending cases to a service over HTTP, and timing its replies from outside."""

import json
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import httpx
from pydantic_core import from_json

from gatebot.errors import Failed
from gatebot.files import MAX_FILE_BYTES, MIB
from gatebot.model.base import parse_duration
from gatebot.model.case import Question
from gatebot.model.suite import Suite
from gatebot.replica.service import Service
from gatebot.sandbox.shell_command import TimeLimit
from gatebot.text import printable

MAX_REPLY_BYTES = 16 * MIB
HEADERS = {"Content-Type": "application/json", "Accept": "application/json", "Accept-Encoding": "identity"}


class ServiceRequest(NamedTuple):
    id: str
    name: str  # what messages call it
    method: str
    route: str
    content: bytes = b""
    reads_body: bool = True  # False if the reply's status is all that can be expected


@dataclass
class ServiceReply:
    """A service's output for one case, or the error that says why there is none."""

    id: str
    milliseconds: float
    size: int = 0  # of the body, in bytes
    output: Any = None
    error: str | None = None
    abandoned: bool = False  # `case_timeout` ran out, so the service may still be busy with the case
    status: int = 0  # 0 if there was no reply

    @property
    def acknowledged(self) -> bool:
        return httpx.codes.is_success(self.status)


def build_request(suite: Suite, case: Question) -> ServiceRequest:
    content = json.dumps(case["input"]).encode()
    return ServiceRequest(
        case["id"], f"case {printable(case['id'], 80)}", "POST", suite.request or "", content
    )


def send_cases(
    service: Service, suite: Suite, cases: Iterable[Question], limit: TimeLimit
) -> list[ServiceReply]:
    """Send each case to the service, and return the replies."""
    return list(send_requests(service, suite, (build_request(suite, case) for case in cases), limit))


def send_requests(
    service: Service, suite: Suite, requests: Iterable[ServiceRequest], limit: TimeLimit
) -> Iterator[ServiceReply]:
    """Send each request, and yield its reply. Stop after one that exceeds `case_timeout`.

    Requests go one at a time, so that no case's latency includes another's.
    """
    # A service that answers a byte at a time would never trip a read's time-out.
    watchdog = threading.Timer(limit.left, service.control.disconnect)
    watchdog.daemon = True
    pass_deadline = time.monotonic() + limit.left
    total_size = 0
    watchdog.start()
    try:
        with service.client() as client:
            for request in requests:
                reply = _send_request(client, suite, request, pass_deadline)
                total_size += reply.size
                if total_size > MAX_FILE_BYTES:
                    raise Failed("too-large", f"the replies add up to more than {MAX_FILE_BYTES // MIB} MiB.")
                yield reply
                if reply.abandoned:
                    break
    except httpx.HTTPError as error:
        if time.monotonic() >= pass_deadline:
            raise limit.exceeded("the pass", service.log) from error
        cause = printable(str(error)).rstrip(".")  # httpx's wording, with or without a full stop
        raise Failed(
            "service-failed",
            f"the service broke off {request.name}: {cause}.{service.log.quote_last_line()}",
            service.log.describe_location(),
        ) from error
    finally:
        watchdog.cancel()


def _send_request(
    client: httpx.Client, suite: Suite, request: ServiceRequest, pass_deadline: float
) -> ServiceReply:
    """Send one request. Running out of the case's time gives an abandoned reply; running out of the pass's raises."""
    start = time.monotonic()
    deadline = pass_deadline
    if suite.case_timeout:
        deadline = min(deadline, start + parse_duration(suite.case_timeout))
    timeout = max(0.001, deadline - start)
    try:
        with client.stream(
            request.method, request.route, content=request.content, headers=HEADERS, timeout=timeout
        ) as response:
            body = _read_body(response, deadline) if request.reads_body else b""
            milliseconds = (time.monotonic() - start) * 1000
    except httpx.TimeoutException:
        if deadline >= pass_deadline:
            raise
        return ServiceReply(
            request.id, timeout * 1000, error="no reply within `case_timeout`", abandoned=True
        )
    return _parse_reply(request.id, milliseconds, response.status_code, body)


def _read_body(response: httpx.Response, deadline: float) -> bytes:
    body = bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise Failed("too-large", f"a reply is larger than the limit of {MAX_REPLY_BYTES // MIB} MiB.")
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("timed out")
    return bytes(body)


def _parse_reply(case_id: str, milliseconds: float, status: int, body: bytes) -> ServiceReply:
    reply = ServiceReply(case_id, milliseconds, len(body), status=status)
    if not reply.acknowledged:
        reply.error = f"HTTP {status}: {body[:200].decode(errors='replace')}"
        return reply
    try:
        reply.output = from_json(body)
    except ValueError as error:
        reply.error = f"the reply is not JSON: {error}"
    return reply
