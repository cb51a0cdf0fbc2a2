"""The run folder: the only way in which the stages talk to one another."""

import json
import re
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from gatebot.errors import GateError
from gatebot.files import read_bytes, read_untrusted, write_atomically
from gatebot.judge.replay import Slot
from gatebot.judge.verdict import judge
from gatebot.model.base import Reason, digest_bytes, digest_json
from gatebot.model.confirmation import Confirmation
from gatebot.model.parse import parse_document
from gatebot.model.plan import Plan
from gatebot.model.results import Round
from gatebot.model.verdict import Verdict
from gatebot.model.workers import Cancellation
from gatebot.text import printable

ROUND_PATH = re.compile(r"([^/]+)/shard-([1-9][0-9]*)/round-([1-9][0-9]*)\.json")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.plan_path = path / "plan.json"
        self.results_path = path / "results"
        self.logs_path = path / "logs"
        self.workers_path = path / "workers"
        self.cancellation_path = path / "cancelled.json"
        self.confirmation_path = path / "confirmation.json"
        self.verdict_path = path / "verdict.json"
        self.comment_path = path / "comment.md"

    def require_unused(self) -> None:
        ours = (
            self.plan_path,
            self.results_path,
            self.logs_path,
            self.confirmation_path,
            self.cancellation_path,
            self.verdict_path,
        )
        if found := next((path for path in ours if path.exists()), None):
            raise GateError(
                "run-exists",
                f"{self.path} already holds {found.name}, and a run is never overwritten.",
                "Choose another --out, or continue that run with `gatebot run`.",
            )

    def write_plan(self, plan: Plan) -> None:
        write_atomically(self.plan_path, plan.to_json())

    def read_plan(self) -> Plan:
        return parse_document(Plan, self._plan, str(self.plan_path))

    def plan_digest(self) -> str:
        return self._plan_digest

    @cached_property
    def _plan(self) -> bytes:
        """Read once, so that the plan that is used is the plan that was digested."""
        if not self.plan_path.exists():
            raise GateError("no-run", f"{self.path} has no plan.json.", "Make one with `gatebot plan`.")
        return read_bytes(self.plan_path)

    @cached_property
    def _plan_digest(self) -> str:
        return digest_bytes(self._plan)

    def write_round(self, result: Round) -> None:
        path = self._round_path(Slot(result.suite, result.shard, result.round))
        if path.exists():
            raise GateError(
                "foreign-results", f"{path} appeared while its round was running.", "Start a new run."
            )
        digest = digest_json(result.model_dump(mode="json", exclude={"digest"}))
        document = result.replace(digest=digest).model_dump_json()
        write_atomically(path, document + "\n")

    def read_round(self, slot: Slot) -> Round | None:
        path = self._round_path(slot)
        if not path.exists():
            return None
        data = read_untrusted(path, str(path))
        result = parse_document(Round, data, str(path))
        if (result.plan, result.suite, result.shard, result.round) != (self.plan_digest(), *slot):
            raise GateError(
                "foreign-results", f"{path} belongs to another plan, shard or round.", "Start a new run."
            )
        # Of the file as stored, so that a later model with more fields arrives at the same digest.
        stored = json.loads(data, parse_int=float)
        if stored.pop("digest", None) != digest_json(stored):
            raise GateError(
                "altered-results", f"{path} was changed after it was written.", "Start a new run."
            )
        return result

    def slots(self) -> list[Slot]:
        """The places that hold a result. A file anywhere else, such as a second copy of a shard, is refused."""
        plan = self.read_plan()
        shards = {suite: len(plan.shards(suite)) for suite in plan.suites()}
        slots = []
        for path in sorted(self.results_path.rglob("[!.]*")):  # a name with a dot is an unfinished write
            if path.is_dir():
                continue
            found = ROUND_PATH.fullmatch(path.relative_to(self.results_path).as_posix())
            if not found or int(found[2]) > shards.get(found[1], 0):
                raise GateError(
                    "foreign-results",
                    f"{printable(str(path))} has no place in the plan.",
                    "Remove it, or start anew.",
                )
            slots.append(Slot(found[1], int(found[2]), int(found[3])))
        return slots

    def _round_path(self, slot: Slot) -> Path:
        return self.results_path / slot.suite / f"shard-{slot.shard}" / f"round-{slot.round}.json"

    def write_confirmation(self, confirmation: Confirmation) -> None:
        write_atomically(self.confirmation_path, confirmation.to_json())

    def read_confirmation(self) -> Confirmation | None:
        path = self.confirmation_path
        found = parse_document(Confirmation, read_bytes(path), str(path)) if path.exists() else None
        if found and found.plan != self.plan_digest():
            raise GateError("foreign-results", f"{path} belongs to another plan.", "Start a new run.")
        return found

    def cancel(self) -> None:
        self.read_plan()
        if not self.cancelled():
            write_atomically(self.cancellation_path, Cancellation(at=datetime.now(UTC)).to_json())
        self.verdict_path.unlink(missing_ok=True)
        self.comment_path.unlink(missing_ok=True)

    def cancelled(self) -> bool:
        return self.cancellation_path.exists()

    def require_not_cancelled(self) -> None:
        if self.cancelled():
            raise GateError("cancelled", "The run was cancelled.", "Plan a new one.")

    def judged(self) -> Verdict:
        """The verdict that the plan and the stored results give now."""
        plan, confirmation, objections = self.read_plan(), None, []
        try:
            self.require_not_cancelled()
            self.slots()
            confirmation = self.read_confirmation()
        except GateError as error:
            objections.append(Reason.of(error))
        return judge(plan, self.plan_digest(), self.read_round, confirmation, objections)

    def write_verdict(self, verdict: Verdict) -> None:
        self.comment_path.unlink(missing_ok=True)  # it described the verdict that this one replaces
        write_atomically(self.verdict_path, verdict.to_json())

    def read_verdict(self) -> Verdict:
        if not self.verdict_path.exists():
            raise GateError("no-run", f"{self.path} has no verdict.json.", "Make one with `gatebot judge`.")
        verdict = parse_document(Verdict, read_bytes(self.verdict_path), str(self.verdict_path))
        if verdict.digests.plan != self.plan_digest():
            raise GateError(
                "foreign-results", f"{self.verdict_path} belongs to another plan.", "Judge it again."
            )
        return verdict
