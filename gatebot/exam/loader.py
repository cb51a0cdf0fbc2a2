"""The one loader of the exam's cases: read them from their source, split them, and check them for their grader."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.exam.cases import apply_qrels, parse_cases
from gatebot.exam.sealed_file import list_sealed_cases, load_sealed_file, open_sealed_file
from gatebot.exam.sources import fetch_outside_holdout, read_source
from gatebot.exam.split import Sides, divide, load_split, require_whole_clusters
from gatebot.formats.qrels import parse_qrels
from gatebot.git import Repository
from gatebot.graders.scoring import check_cases
from gatebot.model.case import Case, mark_cases
from gatebot.model.config import Config
from gatebot.model.groups import cluster_cases, list_group_fields, read_field
from gatebot.model.sealed import SealedFile
from gatebot.model.suite import Suite
from gatebot.model.values import Command
from gatebot.sandbox.holdout_keys import hide_keys
from gatebot.text import counted, first_few, printable

Exam = dict[str, Sides]  # by suite; both sides are empty where the base's first pass names the cases
SEAL_AGAIN = "Run `gatebot split seal` again, with the key."


class Holdout(NamedTuple):
    """The cases of a holdout that count."""

    cases: list[Case]
    repeats: int  # how many more were left out, because they repeat a visible input


def load_exam(repository: Repository, tree: str, suites: Mapping[str, Suite]) -> Exam:
    """Load each suite's cases, and check the visible ones. `load_holdout` checks the others."""
    exam = {}
    keys = [suite.holdout.key_env for suite in suites.values() if suite.holdout and suite.holdout.key_env]
    for name, suite in suites.items():
        with hide_keys(keys):  # a command that exports cases may import what an earlier candidate wrote
            sides = read_sides(repository, tree, suite)
        _check_side(suite, sides.visible)
        exam[name] = sides._replace(sealed=_load_sealed_file(repository, tree, suite))
    return exam


def _load_sealed_file(repository: Repository, tree: str, suite: Suite) -> SealedFile | None:
    if suite.holdout and suite.holdout.key_env:
        return load_sealed_file(repository, tree, suite.holdout.source)
    return None


def read_sides(repository: Repository, tree: str, suite: Suite) -> Sides:
    """Return a suite's cases on each side of its split, unchecked, for a caller that lists every bad case."""
    cases = read_cases(repository, tree, suite)
    if not suite.split:
        return Sides(cases, [])
    return divide(cases, load_split(repository, tree, suite.split), printable(suite.split))


def read_cases(repository: Repository, tree: str, suite: Suite) -> list[Case]:
    """Return a suite's cases before they are split or checked. This is the first step of `load_exam`."""
    cases = read_source(repository, tree, suite)
    if suite.qrels:
        return apply_qrels(cases, _load_qrels(repository, tree, suite.qrels))
    return cases


def load_holdout(suite: Suite, sides: Sides) -> Holdout:
    """Return the checked cases of a suite's split or sealed holdout. No error names a case."""
    held_out = _check_holdout(suite, _read_holdout(suite, sides), sides.visible)
    if not held_out:
        raise GateError("holdout-too-small", "The split holds no case out.", "Move some into the holdout.")
    shared = {case.id for case in held_out} & {case.id for case in sides.visible}
    if shared:
        raise GateError(
            "invalid-split",
            f"The holdout shares {counted(len(shared), 'id')} with the visible cases.",
            SEAL_AGAIN if sides.sealed else "",
        )
    _require_group_fields(suite, held_out, sides.visible)
    clusters = cluster_cases(sides.visible + held_out, suite.cluster)
    require_whole_clusters(clusters, {case.id for case in held_out})
    # A task is its files, so tasks with one prompt are not the same case.
    cases = held_out if suite.has_tasks() else _drop_repeats(held_out, sides.visible)
    if not cases:
        raise GateError(
            "holdout-too-small",
            f"All {len(held_out):,} of the holdout's cases repeat a visible input, so none of them counts.",
            "Hold out inputs that the visible cases do not have.",
        )
    return Holdout(cases, repeats=len(held_out) - len(cases))


def _require_group_fields(suite: Suite, holdout: list[Case], visible: list[Case]) -> None:
    """Raise if only the visible cases have a field that `cluster` or `each` names."""
    for field in list_group_fields(suite.cluster, suite.metrics.values()):
        is_visible, is_held_out = (
            any(read_field(case.fields, field) for case in side) for side in (visible, holdout)
        )
        if is_visible and not is_held_out:
            raise GateError(
                "missing-field",
                f'No case of the holdout has the field "{printable(field, 80)}".',
                "Add it, as the visible cases have it.",
            )


def _drop_repeats(held_out: list[Case], visible: list[Case]) -> list[Case]:
    """Return the cases whose input is not a visible one: a table of the visible answers would pass the others."""
    seen = {case.format_input() for case in visible if case.fields.get("input") is not None}
    return [case for case in held_out if case.format_input() not in seen]


def check_committed_exam(repository: Repository, tree: str, config: Config) -> None:
    """Raise what a run would raise for the cases that are in the tree. It runs, downloads and decrypts nothing."""
    for name, suite in config.suites.items():
        if not isinstance(suite.cases, Command):
            sides = load_exam(repository, tree, {name: suite})[name]
            if sides.sealed:
                _refuse_visible_copies(sides.sealed, sides.visible)
            elif suite.split and config.confirm and suite.gates():
                load_holdout(suite, sides)
            else:
                _check_holdout(suite, sides.holdout, sides.visible)
            continue
        _load_sealed_file(repository, tree, suite)
        if suite.qrels:
            _load_qrels(repository, tree, suite.qrels)
        if suite.split:
            load_split(repository, tree, suite.split)


def _refuse_visible_copies(sealed: SealedFile, visible: list[Case]) -> None:
    """Raise if a sealed case is still visible, as after an interrupted seal. No confirmation could run."""
    copies = set(sealed.marks).intersection(mark_cases(visible))
    if copies:
        message = f"The cases file still has {counted(len(copies), 'sealed case')}."
        raise GateError("invalid-split", message, SEAL_AGAIN)


def _read_holdout(suite: Suite, sides: Sides) -> list[Case]:
    """Return the held-out cases, from the split, the sealed file or the place outside the repository."""
    if not suite.holdout:
        return sides.holdout
    if sides.sealed:
        content = open_sealed_file(sides.sealed, suite.holdout)
        with _withhold_details(suite):
            return list_sealed_cases(content, with_qrels=bool(suite.qrels))
    data = fetch_outside_holdout(suite.holdout)
    with _withhold_details(suite):
        return parse_cases(data, "The holdout")


def _check_holdout(suite: Suite, holdout: list[Case], visible: list[Case]) -> list[Case]:
    _require_labels(suite, holdout, visible)
    with _withhold_details(suite):
        _check_side(suite, holdout)
    return holdout


@contextlib.contextmanager
def _withhold_details(suite: Suite) -> Iterator[None]:
    try:
        yield
    except GateError as error:  # its message may name a case
        advice = "Try it as the cases of a suite, on your own machine, to see which."
        if suite.holdout and suite.holdout.key_env:
            advice = "With the key, `gatebot cases validate --holdout-ids` says which."
        raise GateError(error.code, "The holdout has a case that cannot be used, or none.", advice) from None


def _require_labels(suite: Suite, holdout: list[Case], visible: list[Case]) -> None:
    """Raise if the holdout lacks the labels that every visible case is graded by."""
    is_labelled = bool(suite.grader) and all("expected" in case.fields for case in visible)
    if not (holdout and is_labelled) or any("expected" in case.fields for case in holdout):
        return
    advice = "Label the holdout's cases as the visible ones are."
    if suite.qrels and suite.holdout and suite.holdout.key_env:
        advice = "Run `gatebot split seal` again, which moves their `qrels` into the sealed file."
    elif suite.qrels:
        advice = (
            "`qrels` judge the visible cases only, so give each case of a sealed holdout its own `expected`."
        )
    raise GateError(
        "invalid-cases", "No case of the holdout has an `expected`, so it cannot be graded.", advice
    )


def _check_side(suite: Suite, cases: list[Case]) -> None:
    check_cases(suite, cases)
    unreviewed = [case.id for case in cases if needs_review(suite, case)]
    if unreviewed:
        raise GateError(
            "invalid-cases",
            f"These tasks are marked as needing review: {first_few(unreviewed)}.",
            'Review each, and drop its "needs_review".',
        )


def needs_review(suite: Suite, case: Case) -> bool:
    """Say whether the case is a drafted task that nobody has reviewed yet."""
    return suite.has_tasks() and bool(case.fields["needs_review"])


def _load_qrels(repository: Repository, tree: str, path: str) -> dict[str, dict[str, float]]:
    data = repository.read(tree, path)
    if data is None:
        raise GateError("no-cases", f"The qrels {printable(path)} are not in the commit.", "Commit them.")
    return parse_qrels(data, printable(path))
