"""Read a folder of reports as one file, for runners that write a report for each class."""

from pathlib import Path

from gatebot.errors import FileError
from gatebot.files import MAX_FILE_BYTES, check_size, read_untrusted
from gatebot.text import printable

# Surefire and Gradle use the first, and Surefire puts other XML beside its reports.
REPORT_PATTERNS = ("TEST-*.xml", "*.xml")


def join_reports(folder: Path, name: str) -> bytes:
    """Return the XML reports that are directly in the folder, one after another. Links are refused."""
    reports = []
    size = 0
    for path in _list_reports(folder, name):
        reports.append(read_untrusted(path, f"{printable(path.name, 120)} in {name}"))
        size += len(reports[-1])
        check_size(name, size, MAX_FILE_BYTES)
    return b"\n".join(reports)


def _list_reports(folder: Path, name: str) -> list[Path]:
    for pattern in REPORT_PATTERNS:
        paths = sorted(folder.glob(pattern))
        if paths:
            return paths
    raise FileError("no-cases", name, "is a folder with no .xml file directly in it")
