"""Finding out, before a run, whether remembered passes already show that it will block."""

from dataclasses import replace

from gatebot.judge.replay import Replay, Slot
from gatebot.judge.terms import Terms
from gatebot.run.experiment import Experiment
from gatebot.run.pass_cache import REPEATS
from gatebot.run.round_loop import MemoryStore, RoundInMemory, RoundLoop


def will_block(loop: RoundLoop, experiment: Experiment, replay: Replay) -> bool:
    """Say whether the suites without run noise block the run by themselves.

    It runs the passes that are not remembered. The run itself takes those over, so none is paid for twice.
    """
    terms = [suite.terms for suite in replay.trial.suites]
    remembered = [
        each for each in terms if loop.has_repeated(experiment, each.suite, replay.shards[each.suite])
    ]
    if not remembered:
        return False
    store = MemoryStore()
    first_rounds = [_watch_first_rounds(each) for each in remembered]
    loop.run(experiment, Replay(first_rounds, replay.shards, store.rounds.get), store)
    if not all(_is_like_first_round(store, slot) for slot in store.rounds):
        return False

    def repeat_first_round(slot: Slot) -> RoundInMemory | None:
        return store.rounds.get(slot._replace(round=1))

    # The replay stops at the first suite that has not run, so those come last.
    others = [each for each in terms if each not in remembered]
    forecast = Replay([*remembered, *others], replay.shards, repeat_first_round)
    forecast.advance()
    return forecast.trial.cannot_pass()


def _watch_first_rounds(terms: Terms) -> Terms:
    watched = {name: metric.replace(goal="watch") for name, metric in terms.metrics.items()}
    return replace(terms, metrics=watched, looks={min(REPEATS, terms.max_rounds): 1.0}, whole=True)


def _is_like_first_round(store: MemoryStore, slot: Slot) -> bool:
    first = store.rounds[slot._replace(round=1)].passes
    return all(result.has_same_scores(first[arm]) for arm, result in store.rounds[slot].passes.items())
