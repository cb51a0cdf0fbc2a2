"""Sending a checked request to the one configured URL with the real key, and trying again while that may help."""

import email.utils
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import httpx

from gatebot.errors import Outage
from gatebot.files import MIB
from gatebot.gateway.keys import read_provider_key
from gatebot.gateway.recording import Recording
from gatebot.gateway.request_check import CheckedRequest
from gatebot.gateway.usage import BrokenReply, ReplyReader
from gatebot.model.gateway import Gateway, is_loopback
from gatebot.retry import retry
from gatebot.sandbox.log import MIN_SECRET_LENGTH

PAUSES = (0.5, 1, 2, 4, 8)  # seconds before each retry, unless the provider names its own
MAX_PAUSE_SECONDS = 120
CONNECT_SECONDS = 10
MAX_REPLY_BYTES = 256 * MIB
PASSING_STATUSES = (408, 409, 429)  # as the SDKs have it, beside every 5xx
KEY_STATUSES = (401, 402, 403)
EVENT_STREAM = "text/event-stream"


class Call(NamedTuple):
    """One request on its way to the provider."""

    request: CheckedRequest
    recording: Recording  # where the reply goes
    silence: float  # the seconds without a byte after which an attempt has timed out
    before_attempt: Callable[[], None]  # it raises to stop the call
    after_reply: Callable[[int], None]  # it is given the tokens, also of a reply that broke off


class PassingFailure(Exception):
    """An attempt failed in a way that the next may not."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.wait = wait  # the seconds that the provider asked for


class Provider:
    """The API behind one gateway. Only this class has the key."""

    def __init__(self, name: str, settings: Gateway) -> None:
        self.name = name
        self.settings = settings
        self._key = read_provider_key(name, settings)
        self._client = httpx.Client(
            follow_redirects=False,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=64),
            trust_env=not is_loopback(settings.url),  # a proxy could not reach this machine
        )

    def close(self) -> None:
        self._client.close()

    def fetch(self, call: Call) -> None:
        """Write the provider's reply to the call's recording. Raise `Outage` if there is none that an arm may get."""

        def choose_pause(failure: PassingFailure, planned: float) -> float | None:
            call.recording.was_retried = True
            pause = planned if failure.wait is None else failure.wait
            # What a caller has read of a stream cannot be taken back.
            return pause if call.recording.is_empty() and pause <= MAX_PAUSE_SECONDS else None

        try:
            retry(lambda: self._attempt(call), PAUSES, on=PassingFailure, choose_pause=choose_pause)
        except PassingFailure as failure:
            raise self.describe_outage(failure.cause) from None

    def describe_outage(self, cause: str, advice: str = "Wait until it has recovered.") -> Outage:
        """Return the error for a provider that fails. It has none of the provider's words, which may quote an input."""
        return Outage("provider-failed", f"The provider of gateways.{self.name} failed: {cause}.", advice)

    def _attempt(self, call: Call) -> None:
        call.before_attempt()
        call.recording.restart_clock()
        request = httpx.Request(  # not the client's own, which would carry cookies from one arm to the other
            "POST",
            call.request.url,
            headers=self._build_headers(call.request),
            content=call.request.body,
            extensions={"timeout": httpx.Timeout(call.silence, connect=CONNECT_SECONDS).as_dict()},
        )
        try:
            response = self._client.send(request, stream=True)
            try:
                self._require_answer(response)
                self._record(response, call)
            finally:
                response.close()
        except BrokenReply as error:
            raise PassingFailure(str(error)) from None
        except httpx.TimeoutException:
            raise PassingFailure("it timed out") from None
        except httpx.HTTPError as error:
            raise PassingFailure(f"the connection failed ({type(error).__name__})") from None

    def _build_headers(self, request: CheckedRequest) -> dict[str, str]:
        headers = {"content-type": "application/json", "user-agent": "gatebot", **request.headers}
        if self._key:
            headers["authorization"] = f"Bearer {self._key}"
            if request.api == "/messages":  # Anthropic's SDK has used each of the two
                headers["x-api-key"] = self._key
        return headers

    def _require_answer(self, response: httpx.Response) -> None:
        """Raise unless the response is a reply, or the provider's refusal of what the arm wrote."""
        status = response.status_code
        if status in PASSING_STATUSES or status >= 500:
            raise PassingFailure(f"it answered {status}", read_retry_after(response.headers))
        if status in KEY_STATUSES:
            advice = (
                f"Check the key in {self.settings.key_env or '`key_env`'}, its credit, and what it may use."
            )
            raise self.describe_outage(f"it answered {status}", advice)
        if status == 404 and self.settings.models:  # then the base named both the address and the model
            raise self.describe_outage(
                "it answered 404", "Check `url`, and that the provider still has all of `models`."
            )
        if 300 <= status < 400:
            raise self.describe_outage(
                f"it answered {status}, and a redirect is never followed", "Check `url`."
            )

    def _record(self, response: httpx.Response, call: Call) -> None:
        recording = call.recording
        is_stream = response.is_success and response.headers.get("content-type", "").startswith(EVENT_STREAM)
        recording.status = response.status_code
        recording.content_type = EVENT_STREAM if is_stream else "application/json"
        chunks = _limit_size(response.iter_bytes())
        if not response.is_success:
            recording.append(self._mask(b"".join(chunks)))
            return
        reader = ReplyReader(call.request)
        try:
            for piece in reader.read_stream(chunks) if is_stream else reader.read_whole(chunks):
                recording.append(self._mask(piece))
        finally:
            recording.tokens = reader.count_tokens()
            call.after_reply(recording.tokens)

    def _mask(self, lines: bytes) -> bytes:
        """Hide the key, in case the provider repeats it. It is given whole lines, so the key is never cut in two."""
        if len(self._key) < MIN_SECRET_LENGTH:
            return lines
        key = self._key.encode()
        return lines.replace(key, b"***").replace(key.replace(b"/", b"\\/"), b"***")


def _limit_size(chunks: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise BrokenReply(f"its reply is larger than {MAX_REPLY_BYTES // MIB} MiB")
        yield chunk


def read_retry_after(headers: httpx.Headers) -> float | None:
    """Return the seconds that the provider asks its callers to wait, or None if it names none."""
    for name, seconds_in_unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            return max(0.0, float(headers.get(name, "")) * seconds_in_unit)
        except ValueError:
            continue
    try:
        return max(
            0.0, email.utils.parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
        )
    except ValueError:
        return None
