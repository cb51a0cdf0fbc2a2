"""Moves cases and their qrels into a sealed file. No message names a sealed case.

The sealed file is written first, and each file is replaced whole. So a case is always in at least one file, and
whatever an interruption leaves in both is taken out of the visible one by the next run. The cases file is written
last, since a plan can tell without the key that it still has sealed cases, and cannot tell that of the qrels.
"""

import codecs
import contextlib
import glob
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from gatebot.curation.cases_file import CasesFile
from gatebot.curation.seal_choice import Choice, choose_cases, mark_input
from gatebot.curation.seal_suites import SealSuites, find_suites
from gatebot.errors import FileError, GateError
from gatebot.exam.cases import apply_qrels, parse_cases
from gatebot.exam.rotation import lock_folder
from gatebot.exam.sealed_file import decrypt, encrypt, list_sealed_cases, parse_sealed_file
from gatebot.exam.sealed_history import parse_possible_cases, read_committed_cases, read_distinct_lines
from gatebot.files import MAX_FILE_BYTES, check_size, read_bytes, write_atomically
from gatebot.formats.qrels import parse_qrels
from gatebot.git import Repository
from gatebot.git.index import list_working_files
from gatebot.git.log import list_versions, list_versions_by_suffix
from gatebot.graders.table import find_grader
from gatebot.model.case import Case, mark_cases
from gatebot.model.sealed import SealedContent, SealedFile
from gatebot.sandbox.holdout_keys import HOLDOUT_KEY_VARIABLE
from gatebot.text import printable

DISTINCTIVE_INPUT = 16  # characters of JSON. A shorter input under another id may be a coincidence


class Sealing(NamedTuple):
    """What one run of `split seal` did."""

    source: str  # the sealed file, from the repository's root
    suites: SealSuites
    choice: Choice
    holdout: int  # the cases that are sealed now
    visible: int  # the cases that are left in the file
    judgments: int  # the lines that left the qrels
    recovered: int  # the cases that were in both files
    in_history: int
    copies: list[str]  # other files of the checkout that have sealed cases, and that git does not ignore
    left_over: int  # the cases that stay in a file which is not the suites' own
    is_shallow: bool
    changed: list[Path]


def seal_cases(cases_file: Path, sealed_file: Path, share: float, key: str) -> Sealing:
    """Move a share of the file's fresh cases into the sealed file, which keeps those that it has."""
    read_bytes(cases_file)  # so that a missing file is reported under the name that was typed
    cases_file = cases_file.resolve()
    sealed_file = sealed_file.resolve()
    repository = _open_repository(sealed_file)
    root = repository.root.resolve() if repository else Path.cwd()
    if not sealed_file.is_relative_to(root):
        raise GateError(
            "usage",
            f"{printable(str(sealed_file))} is not in a repository, so no suite could name it.",
            "Give --out a path in the repository, such as evals/holdout.sealed.",
        )
    with contextlib.ExitStack() as locks:
        for folder in sorted({root, cases_file.parent}):  # `gatebot cases` locks the second
            locks.enter_context(lock_folder(folder))
        suites = find_suites(root, cases_file, sealed_file, seals_all=share == 1)
        return _Sealer(repository, root, suites, cases_file, sealed_file, key).seal(share)


def _open_repository(file: Path) -> Repository | None:
    """Return the repository that a file will be in. Cases can be sealed before `git init`."""
    folder = next(each for each in file.parents if each.is_dir())
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        return None
    return Repository.open(folder)


class _Sealer:
    """The files of one run, read while the repository is locked."""

    def __init__(
        self,
        repository: Repository | None,
        root: Path,
        suites: SealSuites,
        cases_file: Path,
        sealed_file: Path,
        key: str,
    ) -> None:
        self._repository = repository
        self._root = root
        self._cases_file = cases_file
        self._sealed_file = sealed_file
        self._key = key
        self._suites = suites
        self._old_file, self._old = self._read_sealed()
        self._data = read_bytes(cases_file)
        self._cases = CasesFile(self._data, self._name(cases_file), {})
        if not self._old_file:
            parse_cases(self._data, self._cases.name)  # refuses an empty file
        qrels = self._suites.qrels
        self._qrels_data = read_bytes(qrels) if qrels else b""
        self._grades = parse_qrels(self._qrels_data, self._name(qrels)) if qrels else {}

    def _name(self, path: Path) -> str:
        return printable(str(path.relative_to(self._root) if path.is_relative_to(self._root) else path))

    def _read_sealed(self) -> tuple[SealedFile | None, SealedContent]:
        name = self._name(self._sealed_file)
        data = read_bytes(self._sealed_file) if self._sealed_file.exists() else b""
        if not data:
            return None, SealedContent()
        try:
            sealed = parse_sealed_file(data, name)
        except FileError as error:
            if error.code != "holdout-mismatch":
                raise
            advice = "Nothing was changed. Restore it from git, or give --out another name."
            raise FileError(error.code, name, error.problem, advice) from None
        return sealed, decrypt(sealed, self._key, name, HOLDOUT_KEY_VARIABLE)

    def seal(self, share: float) -> Sealing:
        """Choose the cases, and write the files."""
        sealed = list_sealed_cases(self._old)
        elsewhere = self._read_other_cases()
        self._refuse_namesakes(sealed, "sealed")
        self._refuse_namesakes(elsewhere, "visible")
        known = {case.id for case in sealed}
        unsealed = {line: case for line, case in self._cases.hand_written.items() if case.id not in known}
        recovered = len(self._cases.hand_written) - len(unsealed)
        offered = list(unsealed.values())
        unjudged = {case.id for case in offered if self._grades and case.id not in self._grades}
        self._check_labels([case for case in offered if case.id not in unjudged])
        fields = self._suites.cluster_fields
        choice = choose_cases(offered, elsewhere, sealed, self._old, fields, share, unjudged)
        chosen = choice.drawn | choice.tied
        staying = [case for case in unsealed.values() if case.id not in chosen]
        self._require_both_sides(
            len(sealed) + len(chosen), [case for case in staying if case.id not in unjudged]
        )

        moving = {number: case for number, case in unsealed.items() if case.id in chosen}
        sealed += moving.values()
        sealed_ids = {case.id for case in sealed}
        content = self._build_content(moving, sealed_ids, [*staying, *elsewhere])
        in_history = self._count_in_history(sealed)
        self._cases.remove(sealed_ids)
        qrels_data, judgments = _remove_queries(self._qrels_data, sealed_ids)

        writes: dict[Path, bytes] = {}  # in the order that loses nothing
        if not self._old_file or (content, in_history) != (self._old, self._old_file.in_history):
            new_file = encrypt(content, self._key, mark_cases(sealed), in_history)
            writes[self._sealed_file] = new_file.to_json().encode()
            check_size(self._name(self._sealed_file), len(writes[self._sealed_file]), MAX_FILE_BYTES)
        if self._suites.qrels and judgments:
            writes[self._suites.qrels] = qrels_data
        if self._cases.changed:
            writes[self._cases_file] = self._cases.to_bytes()
        copies = self._find_copies(sealed)
        for path, data in writes.items():
            _replace_durably(path, data)
        not_elsewhere = {case.id for case in staying} - {case.id for case in elsewhere}
        to_commit = [path for path in writes if path != self._cases_file or not self._is_extra_file()]
        return Sealing(
            source=self._sealed_file.relative_to(self._root).as_posix(),
            suites=self._suites,
            choice=choice,
            holdout=len(sealed),
            visible=len(staying),
            judgments=judgments,
            recovered=recovered,
            in_history=in_history,
            copies=copies,
            left_over=len(not_elsewhere) if self._is_extra_file() else 0,
            is_shallow=bool(self._repository and self._repository.shallow),
            changed=[path.relative_to(self._root) for path in to_commit if path.is_relative_to(self._root)],
        )

    def _is_extra_file(self) -> bool:
        """Say whether the file only brings new cases to suites whose own cases are elsewhere."""
        return bool(self._suites.by_name) and self._cases_file not in self._suites.cases_files

    def _refuse_namesakes(self, others: Sequence[Case], side: str) -> None:
        """Raise if a case of the file has the id of one of `others`, and is not the same case."""
        digests = {case.id: case.digest for case in others}
        for number, case in self._cases.hand_written.items():
            if digests.get(case.id, case.digest) != case.digest:
                problem = f"has the id of a different case that is {side}"
                raise FileError("invalid-cases", self._cases.name, problem, "Give it a new id.", number)

    def _check_labels(self, cases: list[Case]) -> None:
        """Raise if a grader could not use a case. Once sealed, it would stop every confirmation."""
        for suite in self._suites.by_name.values():
            grader = find_grader(suite)
            for case in apply_qrels(cases, self._grades) if cases and suite.qrels else cases:
                grader.check_case(case)

    def _read_other_cases(self) -> list[Case]:
        """Return the suites' visible cases, if the file is not theirs."""
        files = sorted(self._suites.cases_files - {self._cases_file})
        return [case for file in files for case in parse_cases(read_bytes(file), self._name(file))]

    def _require_both_sides(self, held_out: int, staying: Sequence[Case]) -> None:
        name = self._cases.name
        if not held_out:
            raise GateError(
                "no-cases",
                f"{name} has no case to seal: each is visible in the suite already, or has no qrels.",
                "Add new cases, and their qrels if the suite has them.",
            )
        # A file that only brings new cases may be emptied.
        if staying or self._is_extra_file() or (self._old.visible_ids and not self._suites.by_name):
            return
        advice = "Lower --share, or add cases. Those with one input or one cluster stay together."
        if not self._suites.by_name:
            advice += " If these are new cases for a suite, first name --out as that suite's `holdout`."
        raise GateError("usage", f"That would leave no visible case in {name}.", advice)

    def _build_content(
        self, moving: Collection[int], sealed_ids: set[str], visible: Sequence[Case]
    ) -> SealedContent:
        """Return the old content with the lines whose numbers are in `moving`, and with the grades of all."""
        lines = self._data.removeprefix(codecs.BOM_UTF8).splitlines()
        qrels = dict(self._old.qrels)
        for query, grades in self._grades.items():
            if query in sealed_ids:
                qrels[query] = qrels.get(query, {}) | grades
        return SealedContent(
            lines=[*self._old.lines, *(lines[number - 1].decode() for number in moving)],
            qrels=qrels,
            visible_ids=sorted({*self._old.visible_ids, *(case.id for case in visible)}),
            visible_inputs=sorted({*self._old.visible_inputs, *filter(None, map(mark_input, visible))}),
        )

    def _count_in_history(self, sealed: Sequence[Case]) -> int:
        """Return how many of the cases some commit has, in any JSON Lines file, or judges in the qrels."""
        repository = self._repository
        known = self._old_file.in_history if self._old_file else 0
        if not repository:
            return known
        blobs = list_versions_by_suffix(repository, ".jsonl")
        blobs += self._list_versions(repository, [self._cases_file, *self._suites.cases_files])
        found = _match_cases(_index_inputs(sealed), read_committed_cases(repository, dict.fromkeys(blobs)))
        if self._suites.qrels:
            lines = read_distinct_lines(repository, self._list_versions(repository, [self._suites.qrels]))
            found |= {case.id for case in sealed}.intersection(map(_read_query, lines))
        return max(len(found), known) if repository.shallow else len(found)

    def _find_copies(self, sealed: Sequence[Case]) -> list[str]:
        """Return the other JSON Lines files, backups too, that have a sealed case and that `git add .` would take."""
        if not self._repository:
            return []
        by_input = _index_inputs(sealed)
        copies = []
        for name in sorted(list_working_files(self._repository)):
            path = self._root / name
            if ".jsonl" not in path.name or not path.is_file() or path.resolve() == self._cases_file:
                continue
            with contextlib.suppress(OSError), path.open("rb") as file:
                lines = (line.removeprefix(codecs.BOM_UTF8) for line in file)
                if _match_cases(by_input, parse_possible_cases(lines)):
                    copies.append(name)
        return copies

    def _list_versions(self, repository: Repository, files: Sequence[Path]) -> list[str]:
        paths = [str(file.relative_to(self._root)) for file in files if file.is_relative_to(self._root)]
        return list_versions(repository, paths) if paths else []


def _index_inputs(cases: Iterable[Case]) -> dict[str, set[str]]:
    """Return the ids of the cases, by input."""
    by_input: dict[str, set[str]] = {}
    for case in cases:
        by_input.setdefault(case.format_input(), set()).add(case.id)
    return by_input


def _match_cases(by_input: dict[str, set[str]], others: Iterable[Case]) -> set[str]:
    """Return the ids in `by_input` of the cases that `others` give away."""
    found: set[str] = set()
    for case in others:
        text = case.format_input()
        alike = by_input.get(text, set())
        found |= alike if len(text) >= DISTINCTIVE_INPUT else alike & {case.id}
    return found


def _remove_queries(qrels: bytes, ids: Collection[str]) -> tuple[bytes, int]:
    """Return the qrels without the lines of these queries, and how many lines that was."""
    body = qrels.removeprefix(codecs.BOM_UTF8)
    lines = body.splitlines(keepends=True)
    kept = [line for line in lines if _read_query(line) not in ids]
    return qrels.removesuffix(body) + b"".join(kept), len(lines) - len(kept)


def _read_query(line: bytes) -> str:
    """Return the first column of a line of qrels."""
    return next(iter(line.decode(errors="replace").split()), "")


def _replace_durably(path: Path, data: bytes) -> None:
    """Replace a file, and wait until the disk has it: after a power cut, no later write may be there without it."""
    for abandoned in path.parent.glob(f".{glob.escape(path.name)}.????????.tmp"):  # by a run that was killed
        abandoned.unlink()
    write_atomically(path, data)
    descriptor = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
