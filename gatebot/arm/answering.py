"""Having an arm answer cases, by its `run` command or by requests to its service."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from gatebot.arm.arm_pass import ArmPass
from gatebot.arm.exchange import Exchange
from gatebot.formats.metrics import CASE
from gatebot.formats.rows import Row
from gatebot.jsonl import write_objects
from gatebot.model.case import Question
from gatebot.model.metrics import INSTRUCTIONS, LATENCY, RESTART_IDENTITY
from gatebot.sandbox.meter_client import MeteredCommand, find_valgrind, open_meter
from gatebot.sandbox.mounts import Mount
from gatebot.sandbox.shell_command import name_phase

if TYPE_CHECKING:
    from gatebot.replica.service import Service

# The mounts through which `run` gets its files, at first, after a restart, and while it warms a service up.
FIRST_EXCHANGE = "io"
SECOND_EXCHANGE = "io-after"
WARMUP_EXCHANGE = "io-warmup"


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
        for name in [*names, WARMUP_EXCHANGE] if suite.warmup else names:
            folder = stack.enter_context(arm_pass.workspace.temporary_folder())
            exchanges[name] = Exchange(folder, given, suite.format, only_outputs=suite.grades_a_tools_file())
            mounts[name] = Mount(folder, "keep")
        metered = None
        if arm_pass.measured:
            valgrind = (
                find_valgrind(arm_pass.workspace.toolchain) if INSTRUCTIONS in arm_pass.measured else ""
            )
            command = arm_pass.make_run_command(exchanges[FIRST_EXCHANGE], FIRST_EXCHANGE)
            metered = stack.enter_context(open_meter(command, valgrind))
        if arm_pass.has_service:
            statuses = _run_beside_service(arm_pass, exchanges, mounts, metered)
        else:
            statuses = {FIRST_EXCHANGE: _run_alone(arm_pass, exchanges[FIRST_EXCHANGE], mounts, metered)}
        usage = metered.read_usage()._asdict() if metered else {}
        if suite.is_only_measured() and not exchanges[FIRST_EXCHANGE].has_results():
            answers = [[Row(CASE)]]
        else:
            answers = [
                exchanges[name].read_rows("run", known, arm_pass.log, statuses[name]) for name in names
            ]
    rows = _compare_across_restart(*answers) if suite.restart else answers[0]
    for row in rows:
        row.add_measured({metric: usage[metric] for metric in arm_pass.measured})
    return [row for row in rows if not ids or row.id in ids]


def _run_alone(
    arm_pass: ArmPass, exchange: Exchange, mounts: Mapping[str, Mount], metered: MeteredCommand | None
) -> int:
    """Run `run` in a sandbox of its own, and return its exit status."""
    with (
        exchange.capture_printed(arm_pass.log),
        arm_pass.open_sandbox(mounts, arm_pass.arm_env) as sandbox,
        arm_pass.limit.running(),
    ):
        if not metered:
            return arm_pass.make_run_command(exchange, FIRST_EXCHANGE).run(sandbox, arm_pass.log)
        metered.release()
        launch = arm_pass.workspace.sandbox.shield_command(sandbox).with_descriptor(metered.descriptor)
        return metered.command.run(launch, arm_pass.log)


def _run_beside_service(
    arm_pass: ArmPass,
    exchanges: Mapping[str, Exchange],
    mounts: Mapping[str, Mount],
    metered: MeteredCommand | None,
) -> dict[str, int]:
    """Run `run` to warm the service up, then for its answers, then after any restart. Return each exit status."""
    statuses = {}
    with arm_pass.start_service(mounts, arm_pass.arm_env, metered) as service:

        def run(name: str) -> int:
            with exchanges[name].capture_printed(arm_pass.log), arm_pass.limit.running():
                return service.run(arm_pass.make_run_command(exchanges[name], name), arm_pass.log)

        for _ in range(arm_pass.suite.warmup):
            with name_phase("while warming up"):
                run(WARMUP_EXCHANGE)
        if metered:
            with exchanges[FIRST_EXCHANGE].capture_printed(arm_pass.log), arm_pass.limit.running():
                metered.release()
                statuses[FIRST_EXCHANGE] = service.wait(metered.command, arm_pass.log)
        else:
            statuses[FIRST_EXCHANGE] = run(FIRST_EXCHANGE)
        if arm_pass.suite.restart:
            arm_pass.restart_service(service)
            statuses[SECOND_EXCHANGE] = run(SECOND_EXCHANGE)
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

    for _ in range(arm_pass.suite.warmup + 1):  # only the last replies count
        with arm_pass.limit.running():
            replies = send_cases(service, arm_pass.suite, questions, arm_pass.limit)
        if replies[-1].abandoned:
            break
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
        row.add_measured({RESTART_IDENTITY: float(same)})
    return after


def _comparable_answer(row: Row) -> object:
    """Return the output as text, in which the order of keys counts and 1 is not true, or else the scores."""
    return json.dumps(row.fields["output"]) if "output" in row.fields else row.scores
