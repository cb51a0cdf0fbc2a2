"""One pass under `restart = "crash"`: a kill among writes in flight, a kill at a reply, and a reading after each."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from gatebot.arm.arm_pass import ArmPass
from gatebot.errors import Failed
from gatebot.formats.rows import CaseTexts, Row
from gatebot.graders.effects_scores import EffectLabels, ExpectedItems, measure
from gatebot.model.case import Case
from gatebot.model.catalog import SILENT_FAILURES
from gatebot.model.metrics import LATENCY
from gatebot.replica.interrupted_writes import WRITERS, InterruptedWrites, send_fatal_write
from gatebot.replica.service import Service
from gatebot.replica.service_requests import ServiceReply, ServiceRequest, build_request, send_requests
from gatebot.sandbox.shell_command import name_phase
from gatebot.text import counted, printable

MIN_WRITES = 10  # with fewer, a service could guess the moment
LOST = "Acknowledged, and lost in the crash."
DOUBLED = "Stored more than once."
Records = Mapping[str, list[Any]]  # what the service lists, by route


def run_crash_pass(arm_pass: ArmPass, cases: Sequence[Case]) -> list[Row]:
    """Send each case to the arm's service as a write, with two crashes on the way. Return what became of each."""
    labels = {case.id: EffectLabels.read(case) for case in cases}
    expected = {case: each.expected for case, each in labels.items()}
    _require_distinct_writes(expected)
    writes = [build_request(arm_pass.suite, case.question()) for case in cases]
    chance = random.Random(arm_pass.env["GATEBOT_SEED"])
    chance.shuffle(writes)
    last = writes.pop()
    moment = chance.randint(1, len(writes) - WRITERS)
    # The round's seed would tell the service the moment.
    env = arm_pass.arm_env | {"GATEBOT_SEED": arm_pass.env["GATEBOT_ROUND"]}

    with arm_pass.start_service(arm_pass.arm_mounts(), env) as service:
        _refuse_unsent_items(expected, _read_records(arm_pass, service, expected))
        before = InterruptedWrites(service, writes, moment)
        before.run(arm_pass.suite, arm_pass.limit)
        arm_pass.restart_service(service)
        with name_phase("after the restart"):
            recovered = _read_records(arm_pass, service, expected)
            unsent = {case: items for case, items in expected.items() if case not in before.sent}
            _refuse_unsent_items(unsent, recovered)
            later = _send_the_rest(arm_pass, service, writes, before)
            settled = _read_records(arm_pass, service, expected)
        last_row, final = _crash_at_reply(arm_pass, service, last, labels[last.id], expected)

    rows = {last.id: last_row}
    for case in before.replies.keys() | later.keys():
        row = _score_write(labels[case], before.replies.get(case), later.get(case), recovered, settled)
        rows[case] = _rescore_write(row, labels[case], final)
    return [rows[case.id] for case in cases if case.id in rows]


def _crash_at_reply(
    arm_pass: ArmPass,
    service: Service,
    write: ServiceRequest,
    labels: EffectLabels,
    expected: Mapping[str, ExpectedItems],
) -> tuple[Row, Records]:
    """Kill the service as it answers `write`, and start it again. Return that write's row, and the records.

    The first kill comes a moment after a reply, in which a store that writes straight afterwards may finish.
    """
    early = send_fatal_write(service, arm_pass.suite, write, arm_pass.limit)
    arm_pass.restart_service(service)
    with name_phase("after the restart"):
        recovered = _read_records(arm_pass, service, expected)
        if early:
            return _score_write(labels, early, None, recovered, recovered), recovered
        with arm_pass.limit.running():
            [late] = send_requests(service, arm_pass.suite, [write], arm_pass.limit)
        final = _read_records(arm_pass, service, expected)
    return _score_write(labels, None, late, recovered, final), final


def _rescore_write(row: Row, labels: EffectLabels, final: Records) -> Row:
    """Return the row of an earlier write, as a failure if the second crash lost or doubled it."""
    if not row.measured or not row.texts or row.measured[SILENT_FAILURES]:
        return row
    records = final[labels.expected.read]
    scores = measure(labels, "ok", records, records)
    if scores["persisted"] and scores["duplicates"] <= row.measured["duplicates"]:
        return row
    texts = row.texts._replace(explanation=DOUBLED if scores["persisted"] else LOST)
    return replace(row, measured={**row.measured, **scores}, texts=texts)


def _send_the_rest(
    arm_pass: ArmPass, service: Service, writes: Sequence[ServiceRequest], before: InterruptedWrites
) -> dict[str, ServiceReply]:
    """Retry the writes that the crash cut off, and send those that it kept back. Return the replies by case."""
    # The last reply might have been lost too. So every pass retries one write that the service should have.
    rest = [write for write in writes if write.id not in before.replies or write.id == before.fatal]
    with arm_pass.limit.running():
        return {reply.id: reply for reply in send_requests(service, arm_pass.suite, rest, arm_pass.limit)}


def _score_write(
    labels: EffectLabels,
    early: ServiceReply | None,
    late: ServiceReply | None,
    recovered: Records,
    final: Records,
) -> Row:
    """Score a write by its replies before and after the crash, and by the records before and after the retries."""
    reply = early or late
    assert reply
    expected = labels.expected
    at_restart = recovered[expected.read]
    at_end = final[expected.read]
    has_survived = expected.are_among(at_restart)
    is_repeat = has_survived and late is not None  # the service may refuse it, or store it again
    if not reply.acknowledged and not is_repeat:
        return Row(reply.id, error=reply.error)

    scores = measure(labels, "ok", at_restart if early else at_end, at_end)
    if early and not has_survived:
        outcome = LOST
    elif not scores["persisted"]:
        outcome = "Lost after the restart." if has_survived else "Acknowledged, and never stored."
    elif not scores["duplicates"]:
        outcome = "Stored once."
    elif is_repeat:
        # The retry's copy is gatebot's doing, so only `duplicates` counts it.
        scores = measure(labels, "ok", at_restart, at_restart) | {"duplicates": scores["duplicates"]}
        outcome = DOUBLED if scores[SILENT_FAILURES] else "Stored again when it was retried."
    else:
        outcome = DOUBLED
    texts = CaseTexts(None, None, reply.output, outcome)
    return Row(reply.id, measured=scores | {LATENCY: reply.milliseconds}, texts=texts)


def _read_records(arm_pass: ArmPass, service: Service, expected: Mapping[str, ExpectedItems]) -> Records:
    routes = sorted({items.read for items in expected.values()})
    reads = [ServiceRequest(route, f"GET {printable(route, 80)}", "GET", route) for route in routes]
    with arm_pass.limit.running():
        replies = list(send_requests(service, arm_pass.suite, reads, arm_pass.limit))
    for reply in replies:
        if not isinstance(reply.output, list):
            cause = f" ({printable(reply.error, 200)})" if reply.error else ""
            raise Failed(
                "service-failed",
                f"the service did not answer GET {printable(reply.id, 80)} with a JSON list{cause}.",
                service.log.describe_location(),
            )
    return {reply.id: reply.output for reply in replies}


def _require_distinct_writes(expected: Mapping[str, ExpectedItems]) -> None:
    """Raise unless there are enough writes, and each record can be traced to one of them."""
    if len(expected) < MIN_WRITES:
        raise Failed(
            "too-few-cases",
            f"a crash needs {MIN_WRITES} writes to one replica, and this pass has {counted(len(expected), 'case')}.",
            "Add cases, or use fewer `shards`.",
        )
    for case, own in expected.items():
        alike = [item for other in expected.values() if other.read == own.read for item in other.items]
        if any(copies.found > copies.wanted for copies in own.count_copies(alike)):
            raise Failed(
                "invalid-cases",
                f"an item of case {printable(case, 80)} also matches another write.",
                "Give each item a field that tells it from all others.",
            )


def _refuse_unsent_items(unsent: Mapping[str, ExpectedItems], records: Records) -> None:
    """Raise if the service lists what it was never sent. Otherwise it could answer from a list of the cases."""
    for case, items in unsent.items():
        if items.are_among(records[items.read]):
            raise Failed(
                "invalid-cases",
                f"the service lists the items of case {printable(case, 80)} before they were sent.",
                "Expect something that the snapshot lacks, and list only what is stored.",
            )
