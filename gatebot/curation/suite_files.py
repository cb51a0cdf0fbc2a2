"""Edits a suite's cases, split and provenance files together: all of them or, on an error, none."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from gatebot.curation.cases_file import CaseChanges, CasesFile
from gatebot.curation.checkout import PROVENANCE, Checkout
from gatebot.curation.provenance import ReviewsByCase, group_reviews, read_provenance, write_provenance
from gatebot.errors import GateError
from gatebot.exam.rotation import lock_folder, read_split_state, write_split
from gatebot.exam.split import Side, Split
from gatebot.files import read_bytes, write_atomically


class SuiteFiles:
    """The files of one suite while `edit` has them locked."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self.cases_path = find_cases_path(checkout)
        self.provenance_path = checkout.beside_cases(PROVENANCE)
        self.split_path = checkout.root / checkout.suite.split if checkout.suite.split else None
        self.stored: ReviewsByCase = {}
        self.left_out: set[str] = set()  # absent, and known not to be sealed
        self._before: dict[Path, bytes | None] = {}

    @contextlib.contextmanager
    def edit(self) -> Iterator[None]:
        """Lock the files, and read the reviews. If the block fails, put the files back."""
        paths = [path for path in (self.split_path, self.cases_path, self.provenance_path) if path]
        with _edit_files(paths) as self._before:
            entries = read_provenance(self._checkout)
            self.left_out = {entry.case for entry in entries if entry.left_out}
            self.stored = group_reviews(entry.replace(left_out=False) for entry in entries)
            yield

    def read_cases(self, reviews: ReviewsByCase) -> CasesFile:
        """Return the cases file as it was when the edit began."""
        name = self._checkout.format_path(self.cases_path)
        return CasesFile(self._before[self.cases_path] or b"", name, reviews)

    def list_possibly_sealed(self, cases: CasesFile, *, by_consensus: bool) -> set[str]:
        """Return the accepted cases that have left the file, if the suite has a sealed holdout to have gone to."""
        if not self._checkout.suite.holdout:
            return set()
        accepted = set()
        for case_id, reviews in self.stored.items():
            deciding = reviews if by_consensus else reviews[-1:]
            if any(review.digest for review in deciding):
                accepted.add(case_id)
        return accepted - cases.list_record_ids() - self.left_out

    def update_split(self, changes: CaseChanges, side: Side = "visible") -> None:
        """Put new cases on `side`, and remove withdrawn ones. A case that has a side keeps it."""
        path = self.split_path
        if path is None:
            return
        old: Split = {}
        if path.exists():
            state = read_split_state(path)
            if state.find_interrupted():
                raise GateError(
                    "invalid-history",
                    f"The last rotation of {path} was interrupted.",
                    "Repeat it, to finish it.",
                )
            old = state.split
        split = dict(old)
        for case_id, case in changes.items():
            if case is None:
                split.pop(case_id, None)
            else:
                split.setdefault(case_id, side)
        if split != old:
            write_split(path, split)

    def write(self, cases: CasesFile, reviews: ReviewsByCase, left_out: set[str]) -> list[str]:
        """Write the cases and their reviews, and return the names of the files that the edit has changed."""
        if cases.changed:
            write_atomically(self.cases_path.resolve(), cases.to_bytes())
        # Last, so that repeating a command that was killed finishes it.
        if reviews != self.stored or left_out != self.left_out:
            write_provenance(self.provenance_path, reviews, left_out)
        changed = [path for path, data in self._before.items() if _read_if_present(path) != data]
        return [self._checkout.format_path(path) for path in changed]


def find_cases_path(checkout: Checkout) -> Path:
    suite = checkout.suite
    if not isinstance(suite.cases, str) or suite.has_tasks() or suite.qrels:
        raise GateError(
            "usage",
            f"The suite {checkout.name} does not keep its cases and their labels in one JSON Lines file.",
            "Add to its tasks, store or qrels directly.",
        )
    return checkout.root / suite.cases


@contextlib.contextmanager
def _edit_files(paths: Sequence[Path]) -> Iterator[dict[Path, bytes | None]]:
    """Give the files' contents, under the lock that a rotation takes too. If the block fails, put them back."""
    with contextlib.ExitStack() as locks:
        for folder in sorted({path.parent.resolve() for path in paths}):
            folder.mkdir(parents=True, exist_ok=True)
            locks.enter_context(lock_folder(folder))
        before = {path: _read_if_present(path) for path in paths}
        try:
            yield before
        except BaseException:
            for path, data in before.items():
                if data is None:
                    path.resolve().unlink(missing_ok=True)
                elif _read_if_present(path) != data:
                    write_atomically(path.resolve(), data)
            raise


def _read_if_present(path: Path) -> bytes | None:
    return read_bytes(path) if path.exists() else None
