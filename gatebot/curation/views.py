"""Words what the `gatebot cases` commands print."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gatebot.model.base import Reason
from gatebot.model.curation import Panel
from gatebot.text import counted, first_few, printable

if TYPE_CHECKING:  # so that no command imports what only the others need
    from gatebot.curation.consensus import Disagreement
    from gatebot.curation.counts import CaseCounts
    from gatebot.curation.intake import IntakeResult, RecordsByJudge
    from gatebot.curation.mining.miner import TaskMiner
    from gatebot.curation.panel import PanelProgress
    from gatebot.curation.removal import Removal


def describe_intake(records: "RecordsByJudge", result: "IntakeResult") -> str:
    """Return the text of `cases add`."""
    total = len(records.listed) + len(records.ignored)
    lines = [f"Read {counted(total, 'record')}: {result.new_records:,} new."]
    if records.ignored:
        ignored = counted(len(records.ignored), "record")
        judges = sorted({record.provenance.judge for record in records.ignored})
        lines.append(f"Ignored {ignored} from judges who are not listed: {first_few(judges)}.")
    lines.append(
        f"Cases: {result.added:,} added, {result.updated:,} updated, {result.withdrawn:,} withdrawn."
    )
    if result.unmatched:
        rejections = counted(result.unmatched, "rejection")
        lines.append(f"No case matches {rejections}. To withdraw one, give the same --alias.")
    if result.no_consensus:
        cases = counted(result.no_consensus, "case")
        lines.append(f"Left out {cases} on which too few listed judges agree under one rubric.")
    lines += [_describe_disagreement(disagreement) for disagreement in result.disagreements]
    return "\n".join(lines + _list_next_steps(result))


def _describe_disagreement(disagreement: "Disagreement") -> str:
    positions: list[str] = []
    for judges in disagreement.accepted:
        labels = " with other labels" if positions else ""
        positions.append(f"{first_few(judges)} accepted it{labels}")
    if disagreement.rejected:
        positions.append(f"{first_few(disagreement.rejected)} rejected it")
    outcome = "admitted" if disagreement.admitted else "left out"
    return f"Judges disagree on {disagreement.record}: {'; '.join(positions)}. It is {outcome}."


def describe_removal(source: str, removal: "Removal", *, sealed: bool) -> str:
    """Return the text of `cases remove`."""
    lines = [
        f"Removed {counted(removal.records, 'record')} from {printable(source, 80)}.",
        f"Cases: {removal.withdrawn:,} withdrawn, {removal.kept:,} kept without it.",
    ]
    if removal.in_panel:
        lines.append(f"The frozen panel still has a copy of {counted(removal.in_panel, 'withdrawn case')}.")
    if sealed:
        lines.append("The sealed holdout was not read, and keeps any case that it has from this source.")
    if removal.history:
        lines.append(
            "git's history still holds every input, label and review that was committed: "
            f"{counted(len(removal.history), 'commit')} changed these files, from {removal.history[-1][:12]} on. "
            "To erase them, rewrite that history in every clone."
        )
    else:
        lines.append("git's history in this clone holds no version of these files.")
    return "\n".join(lines + _list_next_steps(removal))


def _list_next_steps(result: "IntakeResult | Removal") -> list[str]:
    lines = []
    if result.absent_judges:
        judges = counted(len(result.absent_judges), "listed judge")
        lines.append(
            f"No record is from {judges}: {first_few(result.absent_judges)}. Check the spelling before you commit."
        )
    if result.missing:
        cases = counted(result.missing, "case")
        lines.append(f"The judgments admit {cases} that the file lacks. Add the accepted records again.")
    lines.append(f"Commit {', '.join(result.written)}." if result.written else "No file changed.")
    return lines


def describe_validation(total: int, invalid: int, unreviewed: int, *, sealed: bool) -> str:
    """Return the text of `cases validate`."""
    sentences = [f"{total - invalid:,} of {counted(total, 'case')} valid."]
    if sealed:
        sentences.append("The sealed holdout was not read.")
    if unreviewed:
        sentences.append(f'The gate refuses the {counted(unreviewed, "task")} still marked "needs_review".')
    return " ".join(sentences)


def describe_panel_progress(progress: "PanelProgress", folder: str, members: str) -> tuple[str, list[Reason]]:
    """Return the text of `cases freeze` and, until the panel is full, the reason that says so."""
    panel = progress.panel
    lines = [_describe_panel(panel)]
    if progress.left_out:
        lines.append(f"Left out: {_format_causes(progress.left_out)}.")
    if panel.population:
        lines.append(f'Commit {folder}. To run it, give a suite `cases = "{members}"`.')
        return "\n".join(lines), []
    incomplete = Reason(
        code="panel-incomplete",
        message=f"The panel has {progress.admitted:,} of its {counted(panel.size, 'case')}.",
        advice=f"Commit {folder}, and run this again when more have arrived.",
    )
    return "\n".join(lines), [incomplete]


def describe_counts(suite: str, counts: "CaseCounts", panel: Panel | None) -> str:
    """Return the text of `cases show`."""
    if counts.holdout is None:
        holdout = "and a sealed holdout that is not counted"
    else:
        holdout = f"{counts.holdout:,} in the holdout"
    lines = [f"Suite {suite}: {counted(counts.total, 'case')}, {counts.visible:,} visible, {holdout}"]
    for source, number in counts.by_source.items():
        lines.append(f"  From {printable(source, 80)}: {number:,}")
    lines.append(f"  Of unknown provenance: {counts.total - counts.with_origin:,}")
    lines.append(f"Provenance coverage: at least {100 * counts.with_origin // counts.total}%")
    lines.append(f"Grounded in a citation: {counts.grounded:,} ({100 * counts.grounded // counts.total}%)")
    if panel:
        lines.append(_describe_panel(panel))
    return "\n".join(lines)


def build_counts_json(suite: str, counts: "CaseCounts", panel: Panel | None) -> dict[str, Any]:
    """Return the fields of `cases show --json`."""
    return {
        "suite": suite,
        "cases": counts.total,
        "split": {"visible": counts.visible, "holdout": counts.holdout},
        "sources": counts.by_source,
        "provenance": {
            "known": counts.with_origin,
            "unknown": counts.total - counts.with_origin,
            "coverage_at_least": counts.with_origin / counts.total,
        },
        "grounded": {"cases": counts.grounded, "share": counts.grounded / counts.total},
        "panel": panel.model_dump(mode="json") if panel else None,
    }


def describe_mining(miner: "TaskMiner", found: str, out: Path) -> str:
    """Return the text of `cases mine`. `found` counts what was looked at, such as "3 episodes"."""
    lines = [f"Found {found}. Wrote {counted(miner.written, 'task')}."]
    if miner.skipped:
        lines.append(f"Skipped: {_format_causes(miner.skipped)}.")
    if miner.shallow:
        lines.append("This clone is shallow, so older history was not read.")
    if miner.written:
        folder = printable(shlex.quote(str(out)))
        lines.append(f"Review each, and try them with `gatebot cases validate {folder}`.")
    return "\n".join(lines)


def _describe_panel(panel: Panel) -> str:
    state = f"frozen as {panel.population}" if panel.population else "not frozen yet"
    late = f" (declared later, at {panel.declared_at:%FT%TZ})" if panel.declared_at > panel.cut else ""
    return f"Panel: {counted(panel.size, 'case')} after {panel.cut:%FT%TZ}{late}, {state}."


def _format_causes(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {cause.replace('_', ' ')}" for cause, number in sorted(counts.items()))
