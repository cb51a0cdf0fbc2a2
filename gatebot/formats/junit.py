"""Read JUnit XML, as pytest and most other test runners write it: one report, or several joined."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import NamedTuple
from xml.etree.ElementTree import Element

from gatebot.errors import FileError
from gatebot.formats.namesakes import tell_namesakes_apart
from gatebot.formats.rows import Row
from gatebot.formats.xml_documents import parse_documents
from gatebot.text import printable

SUITE_TAGS = ("testsuites", "testsuite")
FAILURE_TAGS = ("failure", "error")  # Surefire writes <error> for any test that throws
RETRIED_TAGS = ("flakyFailure", "flakyError")
SKIPPED_STATUSES = ("notrun", "disabled", "skipped")  # GoogleTest and CTest use the attribute `status`
NOT_RUN_MESSAGES = ("failed on setup", "collection failure")  # how pytest starts such an <error>
# The names that runners give their reports. These list a test once, however often they tried it.
LISTS_TESTS_ONCE = {"jest tests", "vitest tests", "Mocha Tests"}
PYTEST = {"pytest", "pytest tests"}
NO_NAME = "(no name)"
OUTSIDE_TESTS = "(outside its tests)"


class JunitTest(NamedTuple):
    """What names a test within one <testsuite>."""

    classname: str
    name: str
    file: str

    @property
    def id(self) -> str:
        return f"{self.classname}::{self.name}" if self.classname else self.name


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield a row for each test that was not skipped, and for each suite that failed outside its tests."""
    rows: list[Row] = []
    for root in parse_documents(data, name):
        if root.tag not in SUITE_TAGS:
            problem = f"starts with <{printable(root.tag, 80)}>, not <testsuites>"
            raise FileError("invalid-results", name, problem)
        for suite in root.iter():
            if suite.tag in SUITE_TAGS:
                rows += _read_suite(suite, report_names={root.get("name", ""), suite.get("name", "")})
    # Tests that nothing else tells apart get numbers. jest's order changes from run to run, so outcomes set it.
    tell_namesakes_apart(sorted(rows, key=lambda row: row.failed))
    yield from rows


def _read_suite(suite: Element, report_names: set[str]) -> Iterator[Row]:
    suite_name = suite.get("name", "")
    listings_by_test = defaultdict(list)
    for listing in suite.iterfind("testcase"):
        # pytest leaves an empty element behind when a worker crashes.
        if listing.get("name") or _has_failed(listing):
            file = _shorten_path(listing.get("file") or suite.get("file") or "")
            test = JunitTest(listing.get("classname", ""), listing.get("name") or NO_NAME, file)
            listings_by_test[test].append(listing)

    for test, listings in listings_by_test.items():
        for listing in _choose_deciding_listings(listings, report_names):
            yield _build_row(test, suite_name, listing)
    if _has_failed_outside_tests(suite):
        yield Row(JunitTest(suite_name, OUTSIDE_TESTS, "").id, scores={"passed": 0.0}, failed=True)


def _shorten_path(file: str) -> str:
    """Return a relative path whole, and an absolute one without its folders, which differ between checkouts."""
    path = PureWindowsPath(file)  # which also reads forward slashes
    return path.name if path.root else file


def _choose_deciding_listings(listings: list[Element], report_names: set[str]) -> list[Element]:
    """Return one listing for each test among those of one name. The rest are skips and earlier tries."""
    ran = [listing for listing in listings if _has_failed(listing) or not _is_skipped(listing)]
    if not ran or report_names & LISTS_TESTS_ONCE:
        return ran
    if report_names & PYTEST:
        # Its names are unique. A rerun leaves a listing with no outcome, and a broken teardown a second failure.
        failed = [listing for listing in ran if _has_failed(listing)]
        if failed:
            return failed[-1:]
        return [] if _is_skipped(listings[-1]) else ran[-1:]
    # A test that passed is not tried again, so what follows it is another test.
    return [listing for listing in ran if listing is ran[-1] or not _has_failed(listing)]


def _build_row(test: JunitTest, suite_name: str, listing: Element) -> Row:
    failed = _has_failed(listing)
    properties = {item.get("name", ""): item.get("value") for item in listing.iterfind("properties/property")}
    place = {"classname": test.classname, "suite": suite_name, "file": test.file}
    return Row(
        test.id,
        full_id=f"{test.id} ({test.file or suite_name})",
        scores={"passed": float(not failed)},
        metadata=place | properties,
        error=_find_why_not_run(listing),
        failed=failed,
    )


def _find_why_not_run(listing: Element) -> str | None:
    for error in listing.iterfind("error"):
        message = error.get("message", "")
        if message.startswith(NOT_RUN_MESSAGES):
            return message
    return None


def _has_failed(element: Element) -> bool:
    return any(child.tag in FAILURE_TAGS for child in element)


def _is_skipped(listing: Element) -> bool:
    return listing.find("skipped") is not None or listing.get("status") in SKIPPED_STATUSES


def _has_failed_outside_tests(suite: Element) -> bool:
    """Return whether a suite has a failure of its own, or counts failures and shows none."""
    if _has_failed(suite):
        return True
    if not _counts_failures(suite):
        return False
    if any(_counts_failures(inner) for inner in suite.iterfind("testsuite")):
        return False
    return not any(element.tag in FAILURE_TAGS + RETRIED_TAGS for element in suite.iter())


def _counts_failures(suite: Element) -> bool:
    counts = (suite.get(key, "") for key in ("failures", "errors"))
    return any(count.isdecimal() and count.strip("0") for count in counts)
