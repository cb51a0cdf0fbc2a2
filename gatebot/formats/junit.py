"""Read JUnit XML, as pytest and most other test runners write it."""

import codecs
import io
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from gatebot.errors import FileError
from gatebot.formats.rows import NO_MESSAGE, Row
from gatebot.text import printable

MAX_DEPTH = 200
SKIPPED_STATUSES = ("notrun", "disabled", "skipped")  # GoogleTest and CTest use the attribute `status`


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield a row for each test that was not skipped."""
    listings_by_case = defaultdict(list)  # pytest lists a test twice if it fails and its teardown errors
    for listing in _parse_testcases(data, name):
        listings_by_case[_read_id(listing, name)].append(listing)
    for case, listings in listings_by_case.items():
        row = _combine_listings(case, listings)
        if row:
            yield row


def _read_id(listing: Element, name: str) -> str:
    test = listing.get("name")
    if not test:
        raise FileError("invalid-results", name, "has a <testcase> without a name")
    group = listing.get("classname")
    return f"{group}::{test}" if group else test


def _combine_listings(case: str, listings: list[Element]) -> Row | None:
    """Return the worst outcome among a test's listings, or None if all were skipped."""
    for listing in listings:
        error = listing.find("error")
        if error is not None:
            return Row(case, error=error.get("message") or error.text or NO_MESSAGE)
    if any(listing.find("failure") is not None for listing in listings):
        return Row(case, scores={"passed": 0.0})
    skipped = [_is_skipped(listing) for listing in listings]
    if all(skipped):
        return None
    if any(skipped):
        return Row(case, error="it is listed both as passed and as skipped")
    return Row(case, scores={"passed": 1.0})


def _is_skipped(listing: Element) -> bool:
    return listing.find("skipped") is not None or listing.get("status") in SKIPPED_STATUSES


def _parse_testcases(data: bytes, name: str) -> Iterator[Element]:
    """Yield each <testcase>, at any depth up to the limit."""
    source = io.BytesIO(data.removeprefix(codecs.BOM_UTF8).lstrip())
    depth = 0
    try:
        for event, element in iterparse(source, events=("start", "end")):
            if depth == 0 and element.tag not in ("testsuites", "testsuite"):
                problem = f"starts with <{printable(element.tag, 80)}>, not <testsuites>"
                raise FileError("invalid-results", name, problem)
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise FileError("too-large", name, f"is nested deeper than the limit of {MAX_DEPTH}")
            if event == "end" and element.tag == "testcase":
                yield element
    except DefusedXmlException as error:
        raise FileError("invalid-results", name, "declares XML entities, which are refused") from error
    except (ParseError, LookupError, ValueError) as error:  # the last two for an unknown encoding
        raise FileError("invalid-results", name, f"is not whole XML: {printable(str(error), 200)}") from error
