"""How far a run has come, by shard."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from gatebot.judge.replay import Replay
from gatebot.judge.workflow_verdict import lacks_results
from gatebot.model.base import Reason
from gatebot.model.results import Round
from gatebot.model.workers import Claim
from gatebot.run.shard_locks import CONFIRMATION, ShardLocks
from gatebot.run_folder import RunFolder

RunState = Literal["queued", "running", "partial", "completed", "failed", "cancelled"]
MOST_URGENT_FIRST: tuple[RunState, ...] = ("cancelled", "running", "failed")


class ShardStatus(NamedTuple):
    shard: int
    state: RunState
    rounds: int  # stored, over all suites
    cause: str | None = None


class ConfirmationStatus(NamedTuple):
    """How far the confirmation has come. It has no count of rounds, which would say how close it is."""

    state: RunState
    cause: str | None = None


class Wave(NamedTuple):
    """The shards that have work to do before the judge can take its next look."""

    look: int
    shards: list[int]


def find_next_wave(folder: RunFolder) -> Wave | None:
    """Return the next wave, or None once the gate's answer is settled."""
    plan = folder.read_plan()
    replay = Replay.of_plan(plan, folder.read_round)
    lacking = replay.advance()
    if not lacking:
        return None
    look = replay.find_look(lacking[0])
    return Wave(look, [shard for shard in plan.shard_numbers() if any(replay.pending_rounds(shard, look))])


def read_shard_statuses(folder: RunFolder) -> list[ShardStatus]:
    plan = folder.read_plan()
    locks = ShardLocks(folder)
    slots = folder.list_slots()
    replay = Replay.of_plan(plan, folder.read_round)
    statuses = []
    for shard in plan.shard_numbers():
        stored = [folder.read_round(slot) for slot in slots if slot.shard == shard]
        rounds = [each for each in stored if each]
        is_running = locks.find_owner(shard) is not None
        failure = _find_failure(rounds, locks.read_claim(shard))
        state: RunState
        if folder.is_cancelled():
            state = "cancelled"
        elif is_running:
            state = "running"
        elif failure:
            state = "failed"
        elif any(replay.pending_rounds(shard)):
            state = "partial" if rounds else "queued"
        else:
            state = "completed"
        statuses.append(ShardStatus(shard, state, len(rounds), failure.message if failure else None))
    return statuses


def _find_failure(rounds: list[Round], claim: Claim | None) -> Reason | None:
    for result in rounds:
        for each in result.passes.values():
            if each.failure:
                return each.failure
    return claim.failure if claim else None


def read_confirmation_status(folder: RunFolder) -> ConfirmationStatus | None:
    """Return the confirmation's status, or None if the plan has none or the screening has ruled it out."""
    if not folder.read_plan().confirm():
        return None
    if folder.is_cancelled():
        return ConfirmationStatus("cancelled")
    locks = ShardLocks(folder)
    if locks.find_owner(CONFIRMATION):
        return ConfirmationStatus("running")
    claim = locks.read_claim(CONFIRMATION)
    if claim and claim.failure:
        return ConfirmationStatus("failed", claim.failure.message)
    verdict = folder.compute_verdict()
    if lacks_results(verdict):
        return ConfirmationStatus("queued")
    if not verdict.confirmation:
        return None
    if verdict.status == "error":
        return ConfirmationStatus("failed", verdict.reasons[0].message)
    return ConfirmationStatus("completed")


def summarise_states(statuses: Sequence[ShardStatus | ConfirmationStatus | None]) -> RunState:
    """Return the state of the run as a whole."""
    states = {status.state for status in statuses if status} or {"completed"}
    for state in MOST_URGENT_FIRST:
        if state in states:
            return state
    return states.pop() if len(states) == 1 else "partial"
