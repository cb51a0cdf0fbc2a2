"""One arm answering a suite's cases, by its own command or through its service."""

import contextlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gatebot.arm.bench import Bench
from gatebot.arm.exchange import Exchange
from gatebot.arm.workspace import Installation
from gatebot.errors import Failed
from gatebot.formats import READERS
from gatebot.formats.rows import Row
from gatebot.jsonl import write_objects
from gatebot.model.case import Case, Question
from gatebot.model.metrics import LATENCY, RESTART_IDENTITY
from gatebot.sandbox.box import Mount
from gatebot.sandbox.log import Log
from gatebot.sandbox.step import Step, TimeLimit

if TYPE_CHECKING:
    from gatebot.replica.service import Service


@dataclass(frozen=True)
class Sitting:
    bench: Bench
    installation: Installation
    env: Mapping[str, str]
    limit: TimeLimit  # for the whole pass, less the time that its service takes to start
    log: Log
    service_log: Log

    def batches(self, cases: Sequence[Case]) -> list[Sequence[Case]]:
        """The cases that share a command and a replica. A command can only be timed by case if it has just one."""
        suite, replica = self.bench.suite, self.bench.replica
        alone = (replica and replica.settings.reset == "case") or (suite.run and suite.case_timeout)
        return [[case] for case in cases] if alone else [cases]

    def answer(self, questions: Sequence[Question], more: Mapping[str, Mount]) -> list[Row]:
        mounts = {**self.installation.mounts(keep=False), **more}
        if self.bench.suite.request:
            return self._request(questions, mounts)
        return self.timed_by_case([each["id"] for each in questions], lambda: self._run(questions, mounts))

    def step(self, exchange: Exchange, mount: str) -> Step:
        """The suite's command, under whichever of its two time limits is nearer."""
        suite = self.bench.suite
        own = [TimeLimit("case_timeout", suite.case_timeout)] if suite.case_timeout else []
        limit = min([self.limit, *own], key=lambda each: each.left)
        variables = exchange.variables(self.bench.workspace.inside(mount))
        return Step("run", suite.run or "", limit, variables, READERS[suite.format].exit_codes)

    def timed_by_case(self, ids: Sequence[str], answer: Callable[[], list[Row]]) -> list[Row]:
        """Running out of a case's time is that case's error. Running out of the pass's fails the pass."""
        try:
            return answer()
        except Failed as failure:
            if failure.code != "timeout" or self.limit.left <= 0 or not self.bench.suite.case_timeout:
                raise
            return [Row(case, 0, error="no answer within `case_timeout`") for case in ids]

    def _run(self, questions: Sequence[Question], mounts: Mapping[str, Mount]) -> list[Row]:
        suite, ids = self.bench.suite, {each["id"] for each in questions}
        given = {"GATEBOT_CASES": write_objects(questions)} if ids else {}
        with contextlib.ExitStack() as stack:
            exchanges = {
                name: Exchange(
                    stack.enter_context(self.bench.workspace.temporary_folder()), given, suite.format
                )
                for name in (("io", "io-after") if suite.restart else ("io",))
            }
            self._execute(
                exchanges,
                {**mounts, **{name: Mount(each.folder, "keep") for name, each in exchanges.items()}},
            )
            # A TREC run holds every topic, judged or not.
            known = None if suite.format == "trec" else ids or None
            rows = [each.rows("run", known, self.log) for each in exchanges.values()]
        return [row for row in _across_restart(*rows) if not ids or row.id in ids]

    def _execute(self, exchanges: Mapping[str, Exchange], mounts: Mapping[str, Mount]) -> None:
        if not self.bench.has_service:
            with self.bench.box(mounts, self.env) as box, self.limit.running():
                self.step(exchanges["io"], "io").run(box, self.log)
            return
        with self.bench.service(mounts, self.env, self.service_log, self.log) as service:
            for name, exchange in exchanges.items():
                if name != "io":
                    self.bench.restart(service)
                with self.limit.running():
                    service.run(self.step(exchange, name), self.log)

    def _request(self, questions: Sequence[Question], mounts: Mapping[str, Mount]) -> list[Row]:
        from gatebot.replica.requests import ask_in_turn  # httpx is slow to import

        def ask(service: "Service", some: Sequence[Question]) -> list[Row]:
            with self.limit.running():
                replies = ask_in_turn(service, self.bench.suite, some, self.limit)
            return [
                Row(
                    reply.id,
                    line,
                    scores=_reported(reply.output),
                    fields={"output": reply.output},
                    error=reply.error,
                    measured={LATENCY: reply.milliseconds},
                )
                for line, reply in enumerate(replies, len(rows) + 1)
            ]

        rows: list[Row] = []
        # After a case runs out of time the rest get a new service, or they would queue behind it.
        while rest := questions[len(rows) :]:
            with self.bench.service(mounts, self.env, self.service_log) as service:
                before, after = ask(service, rest), None
                if self.bench.suite.restart:
                    self.bench.restart(service)
                    after = ask(service, rest[: len(before)])
            rows += _across_restart(before, after)
        return rows


def _across_restart(before: list[Row], after: list[Row] | None = None) -> list[Row]:
    """The later answers are the ones that count, each with whether it was the same before."""
    earlier = {row.id: row for row in before if row.error is None}
    for row in after or []:
        if row.error is None and "output" not in row.fields and not row.scores:
            row.error = 'it has no "output" to compare across the restart'
        same = row.id in earlier and _said(earlier[row.id]) == _said(row)
        row.measured = {**(row.measured or {}), RESTART_IDENTITY: float(same)}
    return before if after is None else after


def _said(row: Row) -> object:
    """As text, in which the order of keys counts, and 1 is not true."""
    return json.dumps(row.fields["output"]) if "output" in row.fields else row.scores


def _reported(output: object) -> dict[str, object]:
    scores = output.get("scores") if isinstance(output, dict) else None
    return scores if isinstance(scores, dict) else {}
