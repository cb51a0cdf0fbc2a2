"""Reading a provider's reply as it passes: the tokens that it states, and whether it came to a proper end."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import from_json

from gatebot.gateway.request_check import CheckedRequest

# Chat and embeddings use the first two. Anthropic counts cached input apart from the rest; OpenAI includes it.
TOKEN_FIELDS = (
    "prompt_tokens",
    "completion_tokens",
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
)
BYTES_PER_TOKEN = 4  # for a provider that states no usage
LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")
FAILURE_EVENTS = ("error", "response.failed")


class BrokenReply(Exception):
    """The provider answered with success, and then did not give a whole reply."""


class ReplyReader:
    """Reads one successful reply."""

    def __init__(self, request: CheckedRequest) -> None:
        self._request = request
        self._counts: dict[str, int] = {}
        self._size = 0
        self._has_data = False
        self._has_ended = False

    def count_tokens(self) -> int:
        """Return the tokens in and out so far. A stream states running totals, so the latest of each counts."""
        if self._counts:
            return sum(self._counts.values())
        return math.ceil((len(self._request.body) + self._size) / BYTES_PER_TOKEN)

    def read_whole(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Read a reply that is not streamed, and yield it in one piece."""
        body = b"".join(chunks)
        self._size = len(body)
        if self._read_document(body) is None:
            raise BrokenReply("its reply is not a JSON object")
        yield body

    def read_stream(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Read server-sent events, and yield them as they come. A line is never cut in two."""
        unsent = bytearray()  # until the first data, the call can still be tried again
        for lines in self._join_lines(chunks):
            unsent += b"".join(line for line in lines.splitlines(keepends=True) if self._read_line(line))
            if unsent and self._has_data:
                yield bytes(unsent)
                unsent.clear()
        if not self._has_ended:
            raise BrokenReply("its stream stopped before the last event")

    def _join_lines(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        unfinished = bytearray()
        for chunk in chunks:
            self._size += len(chunk)
            head, newline, tail = chunk.rpartition(b"\n")
            if newline:
                yield bytes(unfinished) + head + newline
                unfinished.clear()
            unfinished += tail
        yield bytes(unfinished)

    def _read_line(self, line: bytes) -> bool:
        """Read one line of a stream, and return whether the caller is to get it."""
        if not line.startswith(b"data:"):
            return True
        self._has_data = True
        data = line.removeprefix(b"data:").strip()
        if data == b"[DONE]":
            self._has_ended = True
            return True
        event = self._read_document(data) or {}
        if event.get("type") in LAST_EVENTS or _has_finish_reason(event):
            self._has_ended = True
        is_only_usage = event.get("usage") and not event.get("choices")
        return not (is_only_usage and self._request.hides_usage)

    def _read_document(self, data: bytes) -> dict[str, Any] | None:
        """Take the usage from a JSON object, and return the object. Return None for anything else."""
        try:
            document = from_json(data)
        except ValueError:
            return None
        if not isinstance(document, dict):
            return None
        if document.get("error") or document.get("type") in FAILURE_EVENTS:
            raise BrokenReply("it reported an error inside its reply")
        for holder in (document, document.get("message"), document.get("response")):
            usage = holder.get("usage") if isinstance(holder, dict) else None
            if isinstance(usage, dict):
                self._counts |= {name: usage[name] for name in TOKEN_FIELDS if _is_count(usage.get(name))}
        return document


def _has_finish_reason(event: dict[str, Any]) -> bool:
    """Return whether a chat's chunk ends an answer. Not every server sends [DONE] after it."""
    match event.get("choices"):
        case [{"finish_reason": str()}, *_]:
            return True
    return False


def _is_count(value: object) -> bool:
    return isinstance(value, int) and value >= 0
