"""How far a run has come, by shard."""

from typing import Literal, NamedTuple

from gatebot.judge.replay import Replay
from gatebot.run.shard_locks import ShardLocks
from gatebot.run_folder import RunFolder

State = Literal["queued", "running", "partial", "completed", "failed", "cancelled"]


class ShardStatus(NamedTuple):
    shard: int
    state: State
    rounds: int  # stored, over all suites
    cause: str | None = None


class Wave(NamedTuple):
    """The shards that have work to do before the judge can take its next look."""

    look: int
    shards: list[int]


def next_wave(folder: RunFolder) -> Wave | None:
    """None once the gate's answer is settled."""
    plan = folder.read_plan()
    replay = Replay(plan, folder.read_round)
    if not (lacking := replay.advance()):
        return None
    look = replay.look(lacking[0])
    return Wave(look, [shard for shard in plan.shard_numbers() if any(replay.outlook(shard, look))])


def shard_statuses(folder: RunFolder) -> list[ShardStatus]:
    plan, claims, slots = folder.read_plan(), ShardLocks(folder), folder.slots()
    replay = Replay(plan, folder.read_round)
    replay.advance()
    statuses = []
    for shard in plan.shard_numbers():
        rounds = [result for slot in slots if slot.shard == shard and (result := folder.read_round(slot))]
        running, claim = claims.owner(shard), claims.read(shard)
        failures = [each.failure for result in rounds for each in (result.base, result.candidate)]
        failure = next(filter(None, [*failures, claim.failure if claim else None]), None)
        state: State
        if folder.cancelled():
            state = "cancelled"
        elif running:
            state = "running"
        elif failure:
            state = "failed"
        elif any(replay.outlook(shard)):
            state = "partial" if rounds else "queued"
        else:
            state = "completed"
        statuses.append(ShardStatus(shard, state, len(rounds), failure.message if failure else None))
    return statuses


def overall(statuses: list[ShardStatus]) -> State:
    states = {status.state for status in statuses} or {"completed"}
    urgent: tuple[State, ...] = ("cancelled", "running", "failed")
    return next(
        (state for state in urgent if state in states), states.pop() if len(states) == 1 else "partial"
    )
