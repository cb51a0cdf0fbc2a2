"""Putting cases to a service over HTTP, timed from outside."""

import json
import threading
import time
from collections.abc import Iterable

import httpx
from pydantic_core import from_json

from gatebot.errors import Failed
from gatebot.files import MAX_FILE_BYTES, MIB
from gatebot.model.base import seconds
from gatebot.model.case import Question
from gatebot.model.suite import Suite
from gatebot.replica.service import Service
from gatebot.sandbox.step import TimeLimit
from gatebot.text import printable

MAX_REPLY_BYTES = 16 * MIB
HEADERS = {"Content-Type": "application/json", "Accept": "application/json", "Accept-Encoding": "identity"}


class Reply:
    """A service's answer to one case, or why there is none."""

    def __init__(self, case: Question, milliseconds: float, status: int = 0, body: bytes = b"") -> None:
        self.id = case["id"]
        self.milliseconds = milliseconds
        self.abandoned = not status
        self.size = len(body)
        self.output = self.error = None
        if not status:
            self.error = "no reply within `case_timeout`"
        elif not httpx.codes.is_success(status):
            self.error = f"HTTP {status}: {body[:200].decode(errors='replace')}"
        else:
            try:
                self.output = from_json(body)
            except ValueError as error:
                self.error = f"the reply is not JSON: {error}"


def ask_in_turn(service: Service, suite: Suite, cases: Iterable[Question], limit: TimeLimit) -> list[Reply]:
    """One request at a time, so that no case's latency holds another's. Stops after one that runs out of time."""
    # A service that answers a byte at a time would never trip a read's time-out.
    watchdog = threading.Timer(limit.left, service.control.hang_up)
    watchdog.daemon = True
    deadline = time.monotonic() + limit.left
    replies, size = [], 0
    watchdog.start()
    try:
        with service.client() as client:
            for case in cases:
                replies.append(_ask(client, suite, case, deadline))
                size += replies[-1].size
                if size > MAX_FILE_BYTES:
                    raise Failed("too-large", f"the replies add up to more than {MAX_FILE_BYTES // MIB} MiB.")
                if replies[-1].abandoned:
                    break
    except httpx.HTTPError as error:
        if time.monotonic() >= deadline:
            raise limit.exceeded("the pass", service.log) from error
        raise Failed(
            "service-failed",
            f"the service broke off case {printable(case['id'], 80)}: {printable(str(error)).rstrip('.')}."
            f"{service.log.last_words()}",
            service.log.pointer(),
        ) from error
    finally:
        watchdog.cancel()
    return replies


def _ask(client: httpx.Client, suite: Suite, case: Question, deadline: float) -> Reply:
    content = json.dumps(case["input"]).encode()
    start = time.monotonic()
    own = start + seconds(suite.case_timeout) if suite.case_timeout else deadline
    patience = max(0.001, min(own, deadline) - start)
    body = bytearray()
    try:
        with client.stream(
            "POST", suite.request or "", content=content, headers=HEADERS, timeout=patience
        ) as reply:
            for chunk in reply.iter_raw():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise Failed(
                        "too-large", f"a reply is larger than the limit of {MAX_REPLY_BYTES // MIB} MiB."
                    )
                if time.monotonic() > min(own, deadline):
                    raise httpx.ReadTimeout("timed out")
            return Reply(case, (time.monotonic() - start) * 1000, reply.status_code, bytes(body))
    except httpx.TimeoutException:
        if own >= deadline:
            raise
        return Reply(case, patience * 1000)
