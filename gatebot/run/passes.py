"""One pass: an arm answers the cases, and the base's code grades the answers."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gatebot.arm.arm_pass import Sitting
from gatebot.arm.bench import Bench
from gatebot.arm.exchange import Exchange, blaming_the_arm
from gatebot.arm.trees import Arms
from gatebot.arm.workspace import Installation
from gatebot.errors import GateError
from gatebot.formats.rows import Row, collect
from gatebot.graders.checks import Tasks
from gatebot.graders.table import exempt_cases, grader_of, self_reported_metrics
from gatebot.jsonl import write_objects
from gatebot.model.base import Arm, seconds
from gatebot.model.case import Case
from gatebot.model.results import Pass
from gatebot.model.values import Command
from gatebot.sandbox.box import Mount
from gatebot.sandbox.log import Log, Masks, recorded
from gatebot.sandbox.step import Step, TimeLimit


@dataclass(frozen=True)
class SuiteRunner:
    bench: Bench
    cases: dict[str, Case]
    env: Mapping[str, str]
    logs: Path
    tasks: Tasks | None = None

    def run_pass(
        self,
        arms: Arms,
        arm: Arm,
        ids: Sequence[str] | None,
        env: Mapping[str, str],
        stem: str,
        condition: Mapping[str, str],
    ) -> Pass:
        """Raises `Failed` if the pass as a whole is of no use. `stem` names its logs. No grader sees `condition`."""
        suite, masks, env = self.bench.suite, Masks(self.env.values()), {**self.env, **env}
        cases = [self.cases[case] for case in ids or self.cases]
        commanded = isinstance(suite.grader, Command)
        with (
            recorded(self.logs, f"{stem}.log", masks) as log,
            recorded(self.logs, f"{stem}-service.log", masks, wanted=self.bench.has_service) as service_log,
            recorded(
                self.logs, f"{stem}-grader.log", masks, wanted=commanded or bool(self.tasks)
            ) as grader_log,
        ):
            sitting = Sitting(
                self.bench,
                arms[arm],
                {**env, **condition},
                TimeLimit("timeout", suite.timeout),
                log,
                service_log,
            )
            rows = [
                row
                for batch in sitting.batches(cases)
                for row in self._answer(sitting, batch, arms, env, grader_log)
            ]
            answered = [row for row in rows if row.error is None]
            if isinstance(suite.grader, Command) and answered:
                place = arms.grader(isolated=suite.grader.isolated)
                self._grade(suite.grader.run, place, env, answered, grader_log)

        with blaming_the_arm():
            if (grader := grader_of(suite)) and grader.grade:
                deadline = time.monotonic() + seconds(suite.timeout)
                for row in answered:
                    grader.grade(self.cases[row.id], row, suite.scored_metrics())
                    if time.monotonic() > deadline:  # many regexes, each just within its own limit
                        message = f"grading its answers took more than the `timeout` of {suite.timeout}."
                        raise GateError(
                            "timeout", message, "Simplify the cases' patterns, or shorten the answers."
                        )
            for row in rows:
                row.error = row.error and masks.apply(row.error)
            source = "the service's replies" if suite.request else "the output of `run`"
            result = collect(rows, suite.metrics, "the output of `grader`" if commanded else source)
        return result.replace(
            exempt=exempt_cases(suite, cases), self_reported=self_reported_metrics(suite, cases)
        )

    def _answer(
        self, sitting: Sitting, cases: Sequence[Case], arms: Arms, env: Mapping[str, str], log: Log
    ) -> list[Row]:
        if self.bench.suite.grader == "effects":
            from gatebot.graders.effects_client import try_client  # httpx is slow to import

            return try_client(sitting, arms.grader(isolated=False), env, cases[0])
        if not self.tasks:
            return sitting.answer([case.question() for case in cases], {})
        with self.tasks.laid_out(cases) as desk:
            rows = sitting.answer(
                [self.tasks.question(case) for case in cases], {"tasks": Mount(desk, "keep")}
            )
            desk.chmod(0o700)
            for row in rows:
                if row.error is None:
                    self.tasks.check(self.bench, arms["base"].home, desk, self.cases[row.id], row, env, log)
        return rows

    def _grade(
        self, command: str, grader: Installation, env: Mapping[str, str], rows: list[Row], log: Log
    ) -> None:
        """The grader sees only the cases that were answered, so it cannot score one that was not."""
        given = {
            "GATEBOT_CASES": write_objects(self.cases[row.id].fields for row in rows),
            "GATEBOT_OUTPUTS": write_objects(
                {key: value for key, value in row.fields.items() if key != "scores"} | {"id": row.id}
                for row in rows
            ),
        }
        workspace = self.bench.workspace
        with workspace.temporary_folder() as io:
            exchange = Exchange(io, given, "jsonl")
            limit = TimeLimit("timeout", self.bench.suite.timeout)
            with self.bench.box(grader.mounts(keep=False) | {"io": Mount(io, "keep")}, env) as box:
                Step("grader", command, limit, exchange.variables(workspace.inside("io"))).run(box, log)
            marks = {row.id: row for row in exchange.rows("grader", self.cases, log)}
        for row in rows:
            mark = marks.get(row.id) or Row(row.id, 0, error="the grader gave it no row")
            row.scores, row.error, row.line = mark.scores, mark.error, mark.line
            row.dry_run |= mark.dry_run
            row.confirmed &= mark.confirmed
