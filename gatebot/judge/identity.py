"""Check that two passes speak of the same cases, measured in the same way."""

from collections.abc import Collection, Mapping

from gatebot.errors import GateError
from gatebot.model.results import Pass
from gatebot.text import counted, first_few, printable


def find_renames(
    base_full_ids: Mapping[str, str], full_ids: Mapping[str, str], numbered: bool
) -> dict[str, str]:
    """Return the base's id for each case that has another in this pass. Both arguments map ids to full ids.

    An id may depend on the rest of its file: a name grows when a namesake appears, and a position shifts.
    """
    base_id_by_full_id = {full_id: case for case, full_id in base_full_ids.items()}
    matched = {base_id_by_full_id[full_id] for full_id in full_ids.values() if full_id in base_id_by_full_id}
    renames = {}
    for case, full_id in full_ids.items():
        if full_id in base_id_by_full_id:
            renames[case] = base_id_by_full_id[full_id]
        elif case in matched or (numbered and base_full_ids):
            renames[case] = full_id  # its id is another case's in the base
    return {case: renamed for case, renamed in renames.items() if renamed != case}


def adopt_base_ids(result: Pass, base: Pass) -> Pass:
    """Return the pass with each case under the id that the base's first pass gave it."""
    renames = find_renames(base.full_ids, result.full_ids, result.numbered)
    if not renames:
        return result
    ids = [renames.get(case, case) for case in result.ids]
    if len(set(ids)) < len(ids):
        raise GateError(
            "repeated-case", "two of its cases stand for one of the base's.", "Give each its own name."
        )
    return result.replace(
        ids=ids,
        errors={renames.get(case, case): message for case, message in result.errors.items()},
        failed=[renames.get(case, case) for case in result.failed],
    )


def require_same_unit(base_unit: str, unit: str) -> None:
    """Raise if the tool measured in another way than it did for the base."""
    if unit != base_unit:
        ours, theirs = (printable(each, 80) or "the tool's usual figure" for each in (unit, base_unit))
        raise GateError(
            "unit-mismatch",
            f"The candidate's results are {ours}, and the base's are {theirs}.",
            "Run the tool with the same settings for both.",
        )


def refuse_new_failures(candidate: Pass, base: Pass, population: Collection[str]) -> None:
    """Raise if a case that only the candidate has failed. Runners report a broken hook as one more test."""
    if not candidate.failed:
        return
    known = {*population, *base.failed}
    new = [case for case in candidate.failed if case not in known]
    if new:
        raise GateError(
            "new-failure",
            f"it has {counted(len(new), 'failed case')} that the base does not have: {first_few(new, 3)}.",
            "Fix it. A test runner also reports a failed hook, or a file that does not load, in this way.",
        )
