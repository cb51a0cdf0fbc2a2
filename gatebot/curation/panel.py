"""A prospective panel: a number of cases, declared first and gathered afterwards, that nobody can have fitted."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from gatebot.curation.checkout import PANEL, Checkout
from gatebot.curation.provenance import origins_of
from gatebot.curation.records import CLOCK_SKEW, line_of
from gatebot.curation.trials import Announce
from gatebot.curation.validation import examined, needs_review
from gatebot.errors import Blocked, GateError
from gatebot.exam.cases import load_cases, population_of
from gatebot.exam.rotation import locked
from gatebot.exam.split import Sides
from gatebot.files import decode, read_bytes, remove_tree, write_atomically
from gatebot.git.export import files_beneath, write_files
from gatebot.model.base import digest_json
from gatebot.model.case import Case
from gatebot.model.curation import Panel
from gatebot.model.parse import parse_document
from gatebot.snapshot.configured import digest_of
from gatebot.snapshot.atomic_folder import create_folder_atomically

FILE = "panel.json"


class Progress(NamedTuple):
    panel: Panel
    admitted: int
    left_out: dict[str, int]  # by cause


def read_panel(checkout: Checkout) -> Panel | None:
    path = checkout.beside_cases(PANEL) / FILE
    name = checkout.shown(path)
    return parse_document(Panel, decode(read_bytes(path), name).encode(), name) if path.exists() else None


def members_path(checkout: Checkout) -> Path:
    return checkout.beside_cases(PANEL) / ("tasks" if checkout.suite.grader == "checks" else "cases.jsonl")


def advance(checkout: Checkout, size: int | None, cut: datetime | None, announce: Announce) -> Progress:
    """Record the cut if there is none, and freeze the panel if it is full."""
    folder = checkout.beside_cases(PANEL)
    checkout.require_hidden(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locked(folder.parent):
        if not (panel := read_panel(checkout)):
            panel = _declared(checkout, size, cut)
            write_atomically(folder / FILE, panel.to_json())
        elif size not in (None, panel.size) or cut not in (None, panel.cut):
            raise GateError(
                "usage",
                f"{checkout.shown(folder)} was declared with another size or cut, and neither can change.",
                "Drop --size and --at. To start another panel, move this one's folder.",
            )
        if panel.population:
            _require_intact(checkout, panel.population)
            return Progress(panel, panel.size, {})
        progress = _gathered(checkout, panel, announce)
        if progress.panel != panel:
            write_atomically(folder / FILE, progress.panel.to_json())
    return progress


def _require_intact(checkout: Checkout, population: str) -> None:
    path = members_path(checkout)
    inner = str(path.relative_to(checkout.root))
    members = load_cases(checkout.repository, checkout.tree, inner) if path.exists() else []
    if digest_json(population_of(members)) != population:
        raise Blocked(
            "population-changed",
            f"{checkout.shown(path)} no longer holds the cases that were frozen.",
            "Restore it from git.",
        )


def _declared(checkout: Checkout, size: int | None, cut: datetime | None) -> Panel:
    now = datetime.now(UTC)
    if size is None:
        raise GateError("usage", "No cut has been recorded yet.", "Declare the number of cases with --size.")
    return Panel(
        suite=checkout.name, size=size, declared_at=now, cut=cut or now, snapshot=_snapshot(checkout)
    )


def _snapshot(checkout: Checkout) -> str | None:
    replica = checkout.config.replicas.get(checkout.suite.replica or "")
    return digest_of(checkout.repository, checkout.tree, replica) if replica else None


def _gathered(checkout: Checkout, panel: Panel, announce: Announce) -> Progress:
    if _snapshot(checkout) != panel.snapshot:
        raise Blocked(
            "snapshot-changed",
            "The suite's snapshot is not the one at the cut, so it may hold the answers to later cases.",
            f"Restore {panel.snapshot or 'a suite without a replica'}, or start another panel.",
        )
    visible, holdout = _sides(checkout)
    created = {case: o.created_at for case, o in origins_of(checkout, visible).items() if o.created_at}
    left_out, later, latest = Counter(held_out=len(holdout)), [], datetime.now(UTC) + CLOCK_SKEW
    for case in visible:
        if case.id not in created or created[case.id] > latest:  # a date to come is after every cut
            left_out["undated"] += 1
        elif created[case.id] <= panel.cut:
            left_out["before_the_cut"] += 1
        elif needs_review(checkout, case):
            left_out["unreviewed"] += 1
        else:
            later.append(case)
    # The earliest ones, so that waiting for a better-looking panel gains nothing.
    later.sort(key=lambda case: (created[case.id], case.id))
    members: list[Case] = []
    with contextlib.closing(examined(checkout, later, announce)) as results:
        for case, faults in results:
            if faults:
                left_out["invalid"] += 1
                continue
            members.append(case)
            if len(members) == panel.size:
                break
    left_out["surplus"] = len(later) - left_out["invalid"] - len(members)
    if len(members) == panel.size:
        _copy(checkout, members)
        panel = panel.replace(frozen_at=datetime.now(UTC), population=digest_json(population_of(members)))
    return Progress(panel, len(members), dict(+left_out))


def _sides(checkout: Checkout) -> Sides:
    try:
        return checkout.sides()
    except GateError as error:
        if error.code != "no-cases":
            raise
        return Sides([], [])  # a panel may be declared before the suite's first case


def _copy(checkout: Checkout, members: Sequence[Case]) -> None:
    """As cases that a suite can name, out of the reach of later judgments."""
    target = members_path(checkout)
    if checkout.suite.grader != "checks":
        write_atomically(target, b"".join(map(line_of, members)))
        return
    remove_tree(target)  # what an interrupted freeze left
    with create_folder_atomically(target) as draft:
        for case in members:
            (task := draft / Path(case.fields["folder"]).name).mkdir()
            write_files(files_beneath(checkout.repository, checkout.tree, case.fields["folder"]), task)
