"""JUnit XML, as pytest and most other test runners write it."""

import codecs
import io
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.formats.shapes import NO_MESSAGE
from gatebot.text import printable

MAX_DEPTH = 200
NOT_RUN = ("notrun", "disabled", "skipped")  # GoogleTest and CTest say so in `status`


def read(data: bytes, name: str) -> Iterator[Row]:
    listings = defaultdict(list)  # pytest lists a test twice if it fails and its teardown errors
    for test in _tests(data, name):
        if not test.get("name"):
            raise GateError("invalid-results", f"{name} has a <testcase> without a name.")
        listings["::".join(filter(None, (test.get("classname"), test.get("name"))))].append(test)
    for case, tests in listings.items():
        errors = [error for test in tests for error in test.findall("error")]
        skipped = [test.find("skipped") is not None or test.get("status") in NOT_RUN for test in tests]
        if errors:
            yield Row(case, error=errors[0].get("message") or errors[0].text or NO_MESSAGE)
        elif any(test.find("failure") is not None for test in tests):
            yield Row(case, scores={"passed": 0.0})
        elif not any(skipped):
            yield Row(case, scores={"passed": 1.0})
        elif not all(skipped):
            yield Row(case, error="it is listed both as passed and as skipped")


def _tests(data: bytes, name: str) -> Iterator[Element]:
    source = io.BytesIO(data.removeprefix(codecs.BOM_UTF8).lstrip())
    depth = 0
    try:
        for event, element in iterparse(source, events=("start", "end")):
            if depth == 0 and element.tag not in ("testsuites", "testsuite"):
                raise GateError(
                    "invalid-results", f"{name} starts with <{printable(element.tag, 80)}>, not <testsuites>."
                )
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise GateError("too-large", f"{name} is nested deeper than the limit of {MAX_DEPTH}.")
            if event == "end" and element.tag == "testcase":
                yield element
    except DefusedXmlException as error:
        raise GateError("invalid-results", f"{name} declares XML entities, which are refused.") from error
    except (ParseError, LookupError, ValueError) as error:  # the last two for an unknown encoding
        raise GateError(
            "invalid-results", f"{name} is not whole XML: {printable(str(error), 200)}."
        ) from error
