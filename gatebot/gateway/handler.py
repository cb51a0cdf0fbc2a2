"""Speaking HTTP with one caller inside a pass."""

import itertools
import json
import socket
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple

from gatebot.errors import GateError
from gatebot.files import MIB
from gatebot.gateway.calls import Answer, SandboxCalls
from gatebot.gateway.provider import Provider
from gatebot.gateway.request_check import check_request, refuse_route
from gatebot.gateway.shapes import Refused
from gatebot.gateway.sharing import Role

MAX_REQUEST_BYTES = 32 * MIB
# No SDK tries this status again. Inspect would retry a 429 or a 5xx for ever.
FAILED_DEPENDENCY = 424


class Destination(NamedTuple):
    """Where the calls on a connection go, and as whose they count."""

    calls: SandboxCalls
    provider: Provider
    role: Role
    prefix: str  # the path of the gateway's address


class CallHandler(BaseHTTPRequestHandler):
    """Answers the requests of one connection. None of the caller's headers and bytes is passed on as it came."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, connection: socket.socket, destination: Destination) -> None:
        self._destination = destination
        super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]  # it never uses the server

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing: a path or an error could quote a holdout's input."""

    def do_POST(self) -> None:
        calls, provider, role, prefix = self._destination
        try:
            body = self._read_body()
            if not self.path.startswith(f"{prefix}/"):
                raise refuse_route(self.path)
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = check_request(provider.settings, self.path.removeprefix(prefix), headers, body)
            self._send_answer(calls.answer(provider, role, request))
        except Refused as refusal:
            self._send_refusal(refusal)
        except GateError as error:
            self._send_error(FAILED_DEPENDENCY, error.code, error.message)

    def do_GET(self) -> None:
        self._send_refusal(refuse_route(f"{self.command} {self.path}"))

    do_DELETE = do_PATCH = do_PUT = do_GET

    def _read_body(self) -> bytes:
        if self.headers.get("transfer-encoding", "").lower() != "chunked":
            return self.rfile.read(
                _parse_size(self.headers.get("content-length", "0"), 10, MAX_REQUEST_BYTES)
            )
        body = bytearray()
        while True:
            size = _parse_size(self.rfile.readline(100).decode("latin-1"), 16, MAX_REQUEST_BYTES - len(body))
            body += self.rfile.read(size)
            self.rfile.readline(2)
            if not size:
                return bytes(body)

    def _send_answer(self, answer: Answer) -> None:
        first = next(answer.pieces, b"")  # a failure before this can still be told with a status
        try:
            if not self._has_caller_left():
                answer.recording.was_delivered = True
            self.send_response(answer.recording.status)
            self.send_header("content-type", answer.recording.content_type)
            self.send_header("transfer-encoding", "chunked")
            self.end_headers()
            for piece in itertools.chain([first], answer.pieces):
                if piece:
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
            self.wfile.write(b"0\r\n\r\n")
        except (GateError, OSError):
            self.close_connection = True  # without the last chunk, a caller sees that the reply broke off
            answer.recording.wait_until_finished()  # so that the limit on connections also limits calls

    def _has_caller_left(self) -> bool:
        try:
            return not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False

    def _send_refusal(self, refusal: Refused) -> None:
        self._destination.calls.latest_refusal = refusal.message
        self._send_error(refusal.status, "refused", f"gatebot's gateway refused this call: {refusal.message}")

    def _send_error(self, status: int, code: str, message: str) -> None:
        """Send an error in a form that the SDKs of both OpenAI and Anthropic read."""
        error = {"type": "invalid_request_error", "code": code, "message": message}
        body = json.dumps({"type": "error", "error": error}).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.send_header("x-should-retry", "false")
        self.send_header("connection", "close")  # the rest of the request may be unread
        self.end_headers()
        self.wfile.write(body)


def _parse_size(text: str, base: int, limit: int) -> int:
    try:
        size = int(text, base)
    except ValueError:
        size = -1
    if size < 0:
        raise Refused("the length of the body is not a number.")
    if size > limit:
        raise Refused(f"the body is larger than the limit of {MAX_REQUEST_BYTES // MIB} MiB.", 413)
    return size
