"""A grader that is a command of the base's, run in a sandbox of its own after the arm has finished."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from gatebot.arm.arm_pass import ArmPass
from gatebot.arm.exchange import Exchange
from gatebot.errors import Failed, GraderOutage
from gatebot.formats.repeats import average_case
from gatebot.formats.rows import CaseTexts, Row
from gatebot.graders.protocol import Grader
from gatebot.jsonl import write_objects
from gatebot.model.case import Case
from gatebot.model.values import GraderCommand
from gatebot.sandbox.mounts import Mount
from gatebot.sandbox.shell_command import ShellCommand, TimeLimit


class CommandGrader(Grader):
    writes_log = True
    scores_source = "the output of `grader`"

    def __init__(self, settings: GraderCommand) -> None:
        self.needs_base = not settings.isolated
        self._settings = settings

    def grade(self, arm_pass: ArmPass, cases: Mapping[str, Case], rows: list[Row]) -> None:
        """Grade each row. Where a tool repeated a case, the command runs again, and the mean counts."""
        repeated = [row for row in rows if row.later_outputs]
        repeats = {
            row.id: [Row(row.id, fields={"output": each}) for each in row.later_outputs] for row in repeated
        }
        for batch in zip_longest(*repeats.values()):
            self._grade_once(arm_pass, cases, [row for row in batch if row])
        self._grade_once(arm_pass, cases, rows)  # last, so that an outage leaves the rows ungraded
        for row in repeated:
            graded = [row, *repeats[row.id]]
            mean = average_case(graded, len(graded))
            row.scores = mean.scores
            row.error = mean.error
            row.dry_run = any(each.dry_run for each in graded)
            row.confirmed = all(each.confirmed for each in graded)

    def _grade_once(self, arm_pass: ArmPass, cases: Mapping[str, Case], rows: list[Row]) -> None:
        try:
            graded = {row.id: row for row in self._run(arm_pass, cases, rows)}
        except Failed as failed:
            message = f"The grader failed on the answers of the {arm_pass.arm.name}: {failed.message}"
            advice = f"{failed.advice} If it fails on them every time, correct it in the base.".strip()
            raise GraderOutage(failed.code, message, advice) from failed
        for row in rows:
            result = graded.get(row.id) or Row(row.id, error="the grader gave it no row")
            row.scores = result.scores
            row.error = result.error
            row.line = result.line
            row.texts = CaseTexts(None, None, row.fields.get("output"), result.fields.get("explanation"))
            row.dry_run |= result.dry_run
            row.confirmed &= result.confirmed

    def _run(self, arm_pass: ArmPass, cases: Mapping[str, Case], rows: list[Row]) -> list[Row]:
        """Run the command. It sees only the cases that were answered, so it cannot score one that was not."""
        given = {
            "GATEBOT_CASES": write_objects(cases[row.id].fields for row in rows),
            "GATEBOT_OUTPUTS": write_objects(_without_scores(row) for row in rows),
        }
        workspace = arm_pass.workspace
        installation = arm_pass.trees.export_for_grader(isolated=self._settings.isolated)
        with workspace.temporary_folder() as folder:
            exchange = Exchange(folder, given, "jsonl")
            limit = TimeLimit("timeout", arm_pass.suite.timeout)
            command = ShellCommand(
                "grader", self._settings.run, limit, exchange.variables(workspace.inside("io"))
            )
            mounts = {**installation.mounts(keep=False), "io": Mount(folder, "keep")}
            with arm_pass.open_sandbox(mounts, arm_pass.env, "grader") as sandbox:
                command.run(sandbox, arm_pass.grader_log)
            return exchange.read_rows("grader", cases, arm_pass.grader_log)


def _without_scores(row: Row) -> dict[str, Any]:
    """Return the row as the arm wrote it, less any scores that it gave itself."""
    fields = {key: value for key, value in row.fields.items() if key != "scores"}
    return fields | {"id": row.id}
