"""Parse XML that may be damaged or hostile, and may be several documents joined."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from gatebot.errors import FileError
from gatebot.text import printable

MAX_DEPTH = 200
STEP_BYTES = 1 << 16
LEAD_IN = re.compile(rb"(?:\xef\xbb\xbf|\s)*")  # a byte order mark or blank lines, before a declaration


class DocumentBuilder(TreeBuilder):
    """Builds one document, up to the limit of depth."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self._depth = 0
        self.root: Element | None = None  # set once it has ended

    def start(self, tag: Any, attributes: dict[Any, Any]) -> Element:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise FileError("too-large", self._name, f"is nested deeper than the limit of {MAX_DEPTH}")
        return super().start(tag, attributes)

    def end(self, tag: str) -> Element:
        element = super().end(tag)
        self._depth -= 1
        if not self._depth:
            self.root = element
        return element


def parse_documents(data: bytes, name: str) -> Iterator[Element]:
    """Yield the root of each document."""
    start = 0
    while True:
        if lead_in := LEAD_IN.match(data, start):
            start = lead_in.end()
        try:
            root, start = _parse_document(data, start, name)
        except DefusedXmlException as error:
            raise FileError("invalid-results", name, "declares XML entities, which are refused") from error
        except (ParseError, LookupError, ValueError) as error:  # the last two for an unknown encoding
            line = data.count(b"\n", 0, start) + 1
            where = f" in the report that starts on line {line}" if line > 1 else ""
            cause = printable(str(error), 200)
            raise FileError("invalid-results", name, f"is not whole XML{where}: {cause}") from error
        yield root
        if start == len(data):
            return


def _parse_document(data: bytes, start: int, name: str) -> tuple[Element, int]:
    """Return the root of the document at `start`, and where whatever follows it starts."""
    builder = DocumentBuilder(name)
    parser = DefusedXMLParser(target=builder)
    expat = parser.parser
    try:
        for offset in range(start, len(data), STEP_BYTES):
            parser.feed(data[offset : offset + STEP_BYTES])
        return parser.close(), len(data)
    except ParseError:
        if builder.root is None:
            raise
        return builder.root, start + expat.ErrorByteIndex
