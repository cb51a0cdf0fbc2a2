"""The run folder: the only way in which the stages talk to one another."""

import json
import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from gatebot.errors import FileError, GateError
from gatebot.files import read_bytes, read_untrusted, write_atomically
from gatebot.judge.replay import Replay, Slot
from gatebot.judge.verdict import compute_verdict
from gatebot.model.base import ARMS, Reason, digest_bytes, digest_json
from gatebot.model.confirmation import Confirmation
from gatebot.model.gateway import Account, Spend
from gatebot.model.parse import parse_document
from gatebot.model.plan import Plan
from gatebot.model.results import Pass, Round
from gatebot.model.stopped import StoppedRound
from gatebot.model.verdict import Verdict
from gatebot.model.workers import Cancellation
from gatebot.text import printable

ROUND_PATH = re.compile(r"([^/]+)/shard-([1-9][0-9]*)/round-([1-9][0-9]*)\.json")
START_ANEW = "Start a new run."


def describe_cancellation() -> GateError:
    return GateError("cancelled", "The run was cancelled.", "Plan a new one.")


def _name_round(slot: Slot) -> str:
    return f"{slot.suite}/shard-{slot.shard}/round-{slot.round}.json"


class RunFolder:
    """Reads and writes the files of one run, and refuses any that belong to another."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.plan_path = path / "plan.json"
        self.results_path = path / "results"
        self.stopped_path = path / "stopped"
        self.spend_path = path / "spend"
        self.logs_path = path / "logs"
        self.workers_path = path / "workers"
        self.cancellation_path = path / "cancelled.json"
        self.confirmation_path = path / "confirmation.json"
        self.verdict_path = path / "verdict.json"
        self.comment_path = path / "comment.md"
        self.page_path = path / "report.html"

    def require_unused(self) -> None:
        """Raise if the folder has the files of a run."""
        for path in (
            self.plan_path,
            self.results_path,
            self.stopped_path,
            self.spend_path,
            self.logs_path,
            self.confirmation_path,
            self.cancellation_path,
            self.verdict_path,
        ):
            if path.exists():
                raise GateError(
                    "run-exists",
                    f"{self.path} already holds {path.name}, and a run is never overwritten.",
                    "Choose another --out, or continue that run with `gatebot run`.",
                )

    def write_plan(self, plan: Plan) -> None:
        write_atomically(self.plan_path, plan.to_json())

    def read_plan(self) -> Plan:
        return parse_document(Plan, self._plan_bytes, str(self.plan_path))

    def plan_digest(self) -> str:
        return self._plan_digest

    @cached_property
    def _plan_bytes(self) -> bytes:
        """The plan's file. It is read once, so that the plan that is used is the plan that was digested."""
        if not self.plan_path.exists():
            raise GateError("no-run", f"{self.path} has no plan.json.", "Make one with `gatebot plan`.")
        return read_bytes(self.plan_path)

    @cached_property
    def _plan_digest(self) -> str:
        return digest_bytes(self._plan_bytes)

    def write_round(self, slot: Slot, passes: Mapping[str, Pass], sandboxed: bool) -> None:
        """Store one round, with a digest by which a later change is noticed."""
        path = self._round_path(slot)
        if path.exists():
            raise FileError("foreign-results", str(path), "appeared while its round was running", START_ANEW)
        result = Round(
            plan=self.plan_digest(),
            **slot._asdict(),
            sandboxed=sandboxed,
            base=passes["base"],
            candidate=passes["candidate"],
            anchors={arm: result for arm, result in passes.items() if arm not in ARMS},
        )
        digest = digest_json(result.model_dump(mode="json", exclude={"digest"}))
        write_atomically(path, result.replace(digest=digest).model_dump_json() + "\n")

    def read_round(self, slot: Slot) -> Round | None:
        """Return a stored round, or None if it has not run. Raise if it was moved or changed."""
        path = self._round_path(slot)
        if not path.exists():
            return None
        name = str(path)
        data = read_untrusted(path, name)
        result = parse_document(Round, data, name)
        if result.plan != self.plan_digest() or Slot(result.suite, result.shard, result.round) != slot:
            raise FileError("foreign-results", name, "belongs to another plan, shard or round", START_ANEW)
        # Digest the file as stored, so that a later model with more fields arrives at the same digest.
        stored = json.loads(data, parse_int=float)
        stated_digest = stored.pop("digest", None)
        if stated_digest != digest_json(stored):
            raise FileError("altered-results", name, "was changed after it was written", START_ANEW)
        return result

    def list_slots(self) -> list[Slot]:
        """List the stored rounds. Raise for a file anywhere else, such as a second copy of a shard."""
        plan = self.read_plan()
        shards = {suite: len(plan.shards(suite)) for suite in plan.suites()}
        slots = []
        for path in sorted(self.results_path.rglob("[!.]*")):  # a name with a dot is an unfinished write
            if path.is_dir():
                continue
            found = ROUND_PATH.fullmatch(path.relative_to(self.results_path).as_posix())
            if not found or int(found[2]) > shards.get(found[1], 0):
                advice = "Remove it, or start anew."
                raise FileError("foreign-results", printable(str(path)), "has no place in the plan", advice)
            slots.append(Slot(found[1], int(found[2]), int(found[3])))
        return slots

    def _round_path(self, slot: Slot) -> Path:
        return self.results_path / _name_round(slot)

    def write_stopped_round(self, slot: Slot, stopped: StoppedRound) -> None:
        write_atomically(self.stopped_path / _name_round(slot), stopped.model_dump_json() + "\n")

    def read_stopped_round(self, slot: Slot) -> StoppedRound | None:
        """Return what was kept of a round, or None if no outage has stopped it."""
        path = self.stopped_path / _name_round(slot)
        return self._parse_stopped_round(path) if path.exists() else None

    def locate_stopped_replies(self, slot: Slot) -> Path:
        """Return the file for the replies that a round had from models before an outage."""
        return (self.stopped_path / _name_round(slot)).with_suffix(".replies")

    def list_stopped_rounds(self, shard: int) -> list[StoppedRound]:
        return [
            self._parse_stopped_round(path)
            for path in self.stopped_path.glob(f"*/shard-{shard}/round-*.json")
        ]

    def _parse_stopped_round(self, path: Path) -> StoppedRound:
        stopped = parse_document(StoppedRound, read_bytes(path), str(path))
        if stopped.plan != self.plan_digest():
            raise FileError("foreign-results", str(path), "belongs to another plan", START_ANEW)
        return stopped

    def _find_outages(self, plan: Plan) -> list[Reason]:
        """Return what stopped the round that the judge lacks, if an outage did."""
        if not self.stopped_path.exists():
            return []
        for slot in Replay.of_plan(plan, self.read_round).advance():
            stopped = self.read_stopped_round(slot)
            if stopped and stopped.cause:
                return [stopped.cause]
        return []

    def write_account(self, name: str, spend: Mapping[str, Spend]) -> None:
        """Store what a shard or the confirmation has spent so far, by gateway.

        It is done for every call, so it is one write in place: an account only grows, and so does its text.
        """
        self.spend_path.mkdir(exist_ok=True)
        descriptor = os.open(self.spend_path / f"{name}.json", os.O_WRONLY | os.O_CREAT, 0o666)
        with os.fdopen(descriptor, "wb") as file:
            file.write(Account(spend=dict(spend)).model_dump_json().encode())

    def read_accounts(self) -> dict[str, dict[str, Spend]]:
        """Return what each shard and the confirmation have spent, by gateway."""
        accounts = {}
        for path in sorted(self.spend_path.glob("*.json")):
            data = read_bytes(path)
            if data:  # another worker may just have made it
                accounts[path.stem] = parse_document(Account, data, str(path)).spend
        return accounts

    def write_confirmation(self, confirmation: Confirmation) -> None:
        write_atomically(self.confirmation_path, confirmation.to_json())
        self.clear_if_cancelled()

    def read_confirmation(self) -> Confirmation | None:
        path = self.confirmation_path
        if not path.exists():
            return None
        confirmation = parse_document(Confirmation, read_bytes(path), str(path))
        if confirmation.plan != self.plan_digest():
            raise FileError("foreign-results", str(path), "belongs to another plan", START_ANEW)
        return confirmation

    def cancel(self) -> None:
        """Mark the run as cancelled for good, and remove whatever says that it passed."""
        self.read_plan()  # raises unless this is a run folder
        if not self.is_cancelled():
            write_atomically(self.cancellation_path, Cancellation(at=datetime.now(UTC)).to_json())
        self.clear_if_cancelled()

    def clear_if_cancelled(self) -> None:
        """Remove a cancelled run's answers. Call it after writing one too: the cancellation may have just come."""
        if self.is_cancelled():
            for path in (self.verdict_path, self.comment_path, self.page_path, self.confirmation_path):
                path.unlink(missing_ok=True)

    def is_cancelled(self) -> bool:
        return self.cancellation_path.exists()

    def require_not_cancelled(self) -> None:
        if self.is_cancelled():
            raise describe_cancellation()

    def compute_verdict(self) -> Verdict:
        """Ask the judge what the plan and the stored results show now."""
        plan = self.read_plan()
        confirmation = None
        accounts = {}
        problems = []
        try:
            self.require_not_cancelled()
            self.list_slots()
            confirmation = self.read_confirmation()
            accounts = self.read_accounts()
            problems += self._find_outages(plan)
        except GateError as error:
            problems.append(Reason.of(error))
        return compute_verdict(
            plan, self.plan_digest(), self.read_round, confirmation, problems, accounts.values()
        )

    def write_verdict(self, verdict: Verdict) -> None:
        self.comment_path.unlink(missing_ok=True)  # it described the verdict that this one replaces
        write_atomically(self.verdict_path, verdict.to_json())
        if verdict.status == "pass":
            self.clear_if_cancelled()
            self.require_not_cancelled()

    def read_verdict(self) -> Verdict:
        name = str(self.verdict_path)
        if not self.verdict_path.exists():
            raise GateError("no-run", f"{self.path} has no verdict.json.", "Make one with `gatebot judge`.")
        verdict = parse_document(Verdict, read_bytes(self.verdict_path), name)
        if verdict.digests.plan != self.plan_digest():
            raise FileError("foreign-results", name, "belongs to another plan", "Judge it again.")
        return verdict
