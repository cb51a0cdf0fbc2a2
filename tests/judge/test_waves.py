"""A workflow has one wave of shards for each look, so three waves must give the judge every round that it asks for."""

import pytest

from gatebot.judge.replay import LOOKS, Replay
from gatebot.judge.schedule import schedule_looks
from gatebot.judge.terms import Terms
from gatebot.model.metrics import Metric
from gatebot.model.results import Pass
from gatebot.run.round_loop import MemoryStore

IDS = [f"q{i}" for i in range(20)]
SHARDS = [IDS[:10], IDS[10:]]
TARGET = Metric(goal="improve", margin=1.0)
GUARD = Metric(goal="hold", margin=0.05)


def run_waves(falls_at):
    """`first` passes at round 3, and falls while its suite runs on for a noisy guard. `second` is then needed."""

    def score(metric, number):
        wobble = (-1) ** number
        return {
            "first": 0.1 if number < falls_at else -0.5,
            "guard": 0.1 * wobble,
            "second": 0.1 + 0.09 * wobble,
        }[metric]

    suites = {"a": {"first": TARGET, "guard": GUARD}, "b": {"second": TARGET}}
    terms = [Terms(name, each, IDS, schedule_looks(15), 0.05, 0.05, "base") for name, each in suites.items()]
    store = MemoryStore()

    def replay(rounds):
        return Replay(terms, dict.fromkeys(suites, SHARDS), rounds.get)

    for look in range(1, LOOKS + 1):
        earlier = dict(store.rounds)
        for shard, ids in enumerate(SHARDS, 1):
            for (slot,) in replay(earlier).pending_rounds(shard, look):
                base = {metric: [0.0] * len(ids) for metric in suites[slot.suite]}
                candidate = {metric: [score(metric, slot.round)] * len(ids) for metric in base}
                passes = {"base": Pass(ids=ids, scores=base), "candidate": Pass(ids=ids, scores=candidate)}
                store.write(slot, passes, sandboxed=True)
    return replay(store.rounds)


@pytest.mark.parametrize("falls_at", [5, 10])
def test_the_waves_have_the_rounds_of_a_target_that_is_needed_again(falls_at):
    judged = run_waves(falls_at)
    assert judged.advance() == []
    assert judged.trial.suites[1].rounds > 3
