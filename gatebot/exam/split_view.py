"""Words what the `gatebot split` commands print. Each function returns the text, and the fields for `--json`."""

from pathlib import Path
from typing import Any

from gatebot.exam.rotation import Rotation, SplitState
from gatebot.exam.split import compute_split_fingerprint, list_ids
from gatebot.model.config import SPLIT_HISTORY
from gatebot.text import counted, first_few, printable

MAX_VISIBLE_IDS = 20  # in the text; `--json` has them all


def describe_split(file: Path, state: SplitState, *, holdout_ids: bool) -> tuple[str, dict[str, Any]]:
    """Describe a split for `split show`. The holdout's ids appear only with `holdout_ids`."""
    lines, fields = _summarise(file, state)
    visible = list_ids(state.split, "visible")
    fields["visible_ids"] = visible
    lines.append(f"  Visible: {first_few(visible, MAX_VISIBLE_IDS) or 'none'}")
    if holdout_ids:
        holdout = list_ids(state.split, "holdout")
        fields["holdout_ids"] = holdout
        lines.append(f"  Holdout: {first_few(holdout, len(holdout)) or 'none'}")
    if state.find_interrupted():
        lines.append("  Its last rotation was interrupted. Repeat that command to finish it.")
    return "\n".join(lines), fields


def describe_rotation(
    file: Path, state: SplitState, swapped: int, recovered: Rotation | None
) -> tuple[str, dict[str, Any]]:
    """Describe what `split rotate` did. `recovered` is the interrupted rotation that it finished, if any."""
    summary, fields = _summarise(file, state)
    lines = []
    if recovered:
        lines.append(f"Finished the interrupted rotation of {printable(recovered.date)}.")
    moved = {side: len(cases) for side, cases in state.history[-1].moved_from.items()}
    if set(moved.values()) == {swapped}:
        lines.append(f"Swapped {counted(swapped, 'case')} from each side.")
    else:
        lines.append(
            f"Swapped whole clusters: {moved['visible']:,} visible cases for {moved['holdout']:,} held out."
        )
    lines += summary
    lines.append(f"Commit it with {SPLIT_HISTORY}. A suite that has a calibration needs a new one.")
    return "\n".join(lines), fields | {"swapped": swapped, "recovered": bool(recovered)}


def _summarise(file: Path, state: SplitState) -> tuple[list[str], dict[str, Any]]:
    fields: dict[str, Any] = {
        "file": printable(str(file)),
        "fingerprint": compute_split_fingerprint(state.split),
        "visible": len(list_ids(state.split, "visible")),
        "holdout": len(list_ids(state.split, "holdout")),
        "rotations": len(state.history),
        "once_visible": state.count_once_visible(),
        "interrupted": bool(state.find_interrupted()),
    }
    templates = [
        "Split {file}: {visible:,} visible, {holdout:,} in the holdout",
        "  Fingerprint: {fingerprint}",
        "  Rotations: {rotations:,}. Holdout cases that were ever visible: {once_visible:,}",
    ]
    return [template.format_map(fields) for template in templates], fields
