"""Gathers a panel: a number of cases that is declared before they exist, so that nobody can have fitted them."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from gatebot.curation.checkout import PANEL, Checkout
from gatebot.curation.provenance import find_origins
from gatebot.curation.records import CLOCK_SKEW, format_case_line
from gatebot.curation.validation import examine_cases
from gatebot.errors import Blocked, GateError
from gatebot.exam.cases import compute_population
from gatebot.exam.loader import needs_review
from gatebot.exam.rotation import lock_folder
from gatebot.exam.sources import read_source
from gatebot.exam.split import Sides
from gatebot.files import decode, read_bytes, remove_tree, write_atomically
from gatebot.git.export import list_files_beneath, write_files
from gatebot.model.base import digest_json
from gatebot.model.case import Case
from gatebot.model.curation import Panel
from gatebot.model.parse import parse_document
from gatebot.snapshot.atomic_folder import create_folder_atomically
from gatebot.snapshot.configured import compute_snapshot_digest
from gatebot.text import Announce

PANEL_FILE = "panel.json"


class PanelProgress(NamedTuple):
    """A panel, and how many cases it has admitted and left out so far."""

    panel: Panel
    admitted: int
    left_out: dict[str, int]  # by cause


def read_panel(checkout: Checkout) -> Panel | None:
    """Return the suite's panel, if one has been declared."""
    path = checkout.beside_cases(PANEL) / PANEL_FILE
    if not path.exists():
        return None
    name = checkout.format_path(path)
    return parse_document(Panel, decode(read_bytes(path), name).encode(), name)


def locate_members(checkout: Checkout) -> Path:
    """Return the file or folder in which a frozen panel keeps its cases."""
    name = "tasks" if checkout.suite.has_tasks() else "cases.jsonl"
    return checkout.beside_cases(PANEL) / name


def advance_panel(
    checkout: Checkout, size: int | None, cut: datetime | None, announce: Announce
) -> PanelProgress:
    """Declare the panel if there is none, and freeze it if it is full."""
    folder = checkout.beside_cases(PANEL)
    checkout.require_hidden(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with lock_folder(folder.parent):
        panel = read_panel(checkout)
        if panel is None:
            panel = _declare_panel(checkout, size, cut)
            write_atomically(folder / PANEL_FILE, panel.to_json())
        elif size not in (None, panel.size) or cut not in (None, panel.cut):
            raise GateError(
                "usage",
                f"{checkout.format_path(folder)} was declared with another size or cut, and neither can change.",
                "Drop --size and --at. To start another panel, move this one's folder.",
            )
        if panel.population:
            _require_same_members(checkout, panel.population)
            return PanelProgress(panel, panel.size, {})

        _require_same_snapshot(checkout, panel)
        members, left_out = _choose_members(checkout, panel, announce)
        if len(members) == panel.size:
            _write_members(checkout, members)
            panel = panel.replace(
                frozen_at=datetime.now(UTC), population=digest_json(compute_population(members))
            )
            write_atomically(folder / PANEL_FILE, panel.to_json())
    return PanelProgress(panel, len(members), left_out)


def _declare_panel(checkout: Checkout, size: int | None, cut: datetime | None) -> Panel:
    if size is None:
        raise GateError("usage", "No cut has been recorded yet.", "Declare the number of cases with --size.")
    now = datetime.now(UTC)
    snapshot = _find_snapshot_digest(checkout)
    return Panel(suite=checkout.name, size=size, declared_at=now, cut=cut or now, snapshot=snapshot)


def _find_snapshot_digest(checkout: Checkout) -> str | None:
    replica = checkout.config.replicas.get(checkout.suite.replica or "")
    return compute_snapshot_digest(checkout.repository, checkout.tree, replica) if replica else None


def _require_same_members(checkout: Checkout, population: str) -> None:
    path = locate_members(checkout)
    members = []
    if path.exists():
        as_a_suite = checkout.suite.replace(cases=str(path.relative_to(checkout.root)))
        members = read_source(checkout.repository, checkout.tree, as_a_suite)
    if digest_json(compute_population(members)) != population:
        raise Blocked(
            "population-changed",
            f"{checkout.format_path(path)} no longer holds the cases that were frozen.",
            "Restore it from git.",
        )


def _require_same_snapshot(checkout: Checkout, panel: Panel) -> None:
    if _find_snapshot_digest(checkout) != panel.snapshot:
        raise Blocked(
            "snapshot-changed",
            "The suite's snapshot is not the one at the cut, so it may hold the answers to later cases.",
            f"Restore {panel.snapshot or 'a suite without a replica'}, or start another panel.",
        )


def _choose_members(
    checkout: Checkout, panel: Panel, announce: Announce
) -> tuple[list[Case], dict[str, int]]:
    """Return the earliest valid cases after the cut, and the number of others by why they were left out.

    The earliest are taken so that waiting for a better-looking panel gains nothing.
    """
    eligible, left_out = _list_eligible_cases(checkout, panel.cut)
    members: list[Case] = []
    with contextlib.closing(examine_cases(checkout, eligible, announce)) as results:
        for case, reasons in results:
            if reasons:
                left_out["invalid"] += 1
                continue
            members.append(case)
            if len(members) == panel.size:
                break
    left_out["surplus"] = len(eligible) - left_out["invalid"] - len(members)
    return members, {cause: number for cause, number in left_out.items() if number}


def _list_eligible_cases(checkout: Checkout, cut: datetime) -> tuple[list[Case], Counter[str]]:
    """Return the visible, reviewed cases from after the cut, oldest first, and the number of others by cause."""
    visible, holdout, _ = _load_sides(checkout)
    origins = find_origins(checkout, visible)
    created_at = {case_id: origin.created_at for case_id, origin in origins.items() if origin.created_at}
    latest_allowed = datetime.now(UTC) + CLOCK_SKEW  # a date in the future would be after every cut
    left_out = Counter(held_out=len(holdout))
    eligible = []
    for case in visible:
        if case.id not in created_at or created_at[case.id] > latest_allowed:
            left_out["undated"] += 1
        elif created_at[case.id] <= cut:
            left_out["before_the_cut"] += 1
        elif needs_review(checkout.suite, case):
            left_out["unreviewed"] += 1
        else:
            eligible.append(case)
    eligible.sort(key=lambda case: (created_at[case.id], case.id))
    return eligible, left_out


def _load_sides(checkout: Checkout) -> Sides:
    try:
        return checkout.load_sides()
    except GateError as error:
        if error.code != "no-cases":
            raise
        return Sides([], [])  # a panel may be declared before the suite's first case


def _write_members(checkout: Checkout, members: Sequence[Case]) -> None:
    """Copy the cases to where a suite can name them, and where later judgments do not change them."""
    target = locate_members(checkout)
    if not checkout.suite.has_tasks():
        write_atomically(target, b"".join(format_case_line(case) for case in members))
        return
    remove_tree(target)  # what an interrupted freeze left
    with create_folder_atomically(target) as draft:
        for case in members:
            source = case.fields["folder"]
            task = draft / Path(source).name
            task.mkdir()
            write_files(list_files_beneath(checkout.repository, checkout.tree, source), task)
