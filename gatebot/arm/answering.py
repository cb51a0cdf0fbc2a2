"""Having an arm answer cases, by its `run` command or by requests to its service."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from gatebot.arm.arm_pass import ArmPass
from gatebot.arm.exchange import Exchange
from gatebot.formats.rows import Row
from gatebot.jsonl import write_objects
from gatebot.model.case import Question
from gatebot.model.metrics import LATENCY, RESTART_IDENTITY
from gatebot.sandbox.mounts import Mount

if TYPE_CHECKING:
    from gatebot.replica.service import Service

# The mounts through which `run` gets its files, at first and after a restart.
FIRST_EXCHANGE = "io"
SECOND_EXCHANGE = "io-after"


def answer_questions(
    arm_pass: ArmPass, questions: Sequence[Question], more_mounts: Mapping[str, Mount]
) -> list[Row]:
    """Return the arm's rows for one batch. With no questions, its command names the cases."""
    mounts = {**arm_pass.arm_mounts(), **more_mounts}
    if arm_pass.suite.request:
        return _answer_by_requests(arm_pass, questions, mounts)
    ids = [question["id"] for question in questions]
    return arm_pass.catch_case_timeout(ids, lambda: _answer_by_command(arm_pass, questions, mounts))


def _answer_by_command(
    arm_pass: ArmPass, questions: Sequence[Question], mounts: Mapping[str, Mount]
) -> list[Row]:
    suite = arm_pass.suite
    ids = {question["id"] for question in questions}
    given = {"GATEBOT_CASES": write_objects(questions)} if ids else {}
    # A TREC run lists every topic, judged or not.
    known = ids if ids and suite.format != "trec" else None
    names = [FIRST_EXCHANGE, SECOND_EXCHANGE] if suite.restart else [FIRST_EXCHANGE]
    mounts = dict(mounts)
    exchanges = {}
    with contextlib.ExitStack() as stack:
        for name in names:
            folder = stack.enter_context(arm_pass.workspace.temporary_folder())
            exchanges[name] = Exchange(folder, given, suite.format)
            mounts[name] = Mount(folder, "keep")
        statuses = _run_commands(arm_pass, exchanges, mounts)
        answers = [exchanges[name].read_rows("run", known, arm_pass.log, statuses[name]) for name in names]
    rows = _compare_across_restart(*answers) if suite.restart else answers[0]
    return [row for row in rows if not ids or row.id in ids]


def _run_commands(
    arm_pass: ArmPass, exchanges: Mapping[str, Exchange], mounts: Mapping[str, Mount]
) -> dict[str, int]:
    """Run `run` once for each exchange, beside the service if there is one. Return each exit status."""
    if not arm_pass.has_service:
        with arm_pass.open_sandbox(mounts, arm_pass.arm_env) as sandbox, arm_pass.limit.running():
            command = arm_pass.make_run_command(exchanges[FIRST_EXCHANGE], FIRST_EXCHANGE)
            return {FIRST_EXCHANGE: command.run(sandbox, arm_pass.log)}
    statuses = {}
    with arm_pass.start_service(mounts, arm_pass.arm_env) as service:
        for name, exchange in exchanges.items():
            if name == SECOND_EXCHANGE:
                arm_pass.restart_service(service)
            with arm_pass.limit.running():
                statuses[name] = service.run(arm_pass.make_run_command(exchange, name), arm_pass.log)
    return statuses


def _answer_by_requests(
    arm_pass: ArmPass, questions: Sequence[Question], mounts: Mapping[str, Mount]
) -> list[Row]:
    rows: list[Row] = []
    # After a case runs out of time the rest get a new service, or they would queue behind it.
    while len(rows) < len(questions):
        rest = questions[len(rows) :]
        first_line = len(rows) + 1
        with arm_pass.start_service(mounts, arm_pass.arm_env) as service:
            answered = _send_requests(arm_pass, service, rest, first_line)
            if arm_pass.suite.restart:
                arm_pass.restart_service(service)
                again = _send_requests(arm_pass, service, rest[: len(answered)], first_line)
                answered = _compare_across_restart(answered, again)
        rows += answered
    return rows


def _send_requests(
    arm_pass: ArmPass, service: "Service", questions: Sequence[Question], first_line: int
) -> list[Row]:
    from gatebot.replica.service_requests import send_cases  # httpx is slow to import

    with arm_pass.limit.running():
        replies = send_cases(service, arm_pass.suite, questions, arm_pass.limit)
    if arm_pass.gateways and any(reply.abandoned for reply in replies):
        arm_pass.gateways.note_timeout()
    return [
        Row(
            reply.id,
            line,
            scores=_find_reported_scores(reply.output),
            fields={"output": reply.output},
            error=reply.error,
            measured={LATENCY: reply.milliseconds},
        )
        for line, reply in enumerate(replies, first_line)
    ]


def _find_reported_scores(output: object) -> dict[str, object]:
    scores = output.get("scores") if isinstance(output, dict) else None
    return scores if isinstance(scores, dict) else {}


def _compare_across_restart(before: list[Row], after: list[Row]) -> list[Row]:
    """Return the later rows, which are the ones that count, each with whether it was the same before."""
    earlier = {row.id: _comparable_answer(row) for row in before if row.error is None}
    for row in after:
        if row.error is None and "output" not in row.fields and not row.scores:
            row.error = 'it has no "output" to compare across the restart'
        same = earlier.get(row.id) == _comparable_answer(row)
        row.measured = {**(row.measured or {}), RESTART_IDENTITY: float(same)}
    return after


def _comparable_answer(row: Row) -> object:
    """Return the output as text, in which the order of keys counts and 1 is not true, or else the scores."""
    return json.dumps(row.fields["output"]) if "output" in row.fields else row.scores
