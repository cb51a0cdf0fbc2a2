"""Ways to get from a night of ideas to the default branch."""

from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.nights.judging import Judge
from benchmarks.nights.night import Night, Version
from gatebot.model.confirmation import Confirm, HoldoutGain

UNGATED = "Ungated"
GATE_EACH = "Gate each idea"
ALL_KNOWING = "Knowing the truth"
TRY_THEN_GATE = "`try`, then `gate`"


class Morning(NamedTuple):
    """What a night left on the default branch."""

    true_gain: float
    claimed_gain: float
    has_merged: bool
    passes: int
    covered: Sequence[bool] = ()  # for each merge, whether its interval holds its true gain


class Merge(NamedTuple):
    base: Version
    candidate: Version
    claim: HoldoutGain


def run_ungated(night: Night, _: Judge) -> Morning:
    """Run each idea once, keep it if it beats the best visible score so far, and merge the result."""
    head = night.start
    first = best = float(night.run_visible(head).mean())
    for idea in night.ideas:
        step = idea(head)
        score = float(night.run_visible(step).mean())
        if score > best:
            head, best = step, score
    return Morning(night.compute_true_gain(night.start, head), best - first, best > first, night.passes)


def gate_each_idea(night: Night, judge: Judge) -> Morning:
    """Submit each idea as a pull request. As the ledger would, give no tree a second try, and keep to the budget."""
    base = night.start
    attempts_left = Confirm().budget
    judged = set()
    merges = []
    for idea in night.ideas:
        candidate = idea(base)
        pair = (base.settings, candidate.settings)
        if pair in judged or not attempts_left:
            continue
        judged.add(pair)
        result = judge.gate(night, base, candidate)
        attempts_left -= result.has_spent_attempt
        if result.gain:
            merges.append(Merge(base, candidate, result.gain))
            base = candidate
    return _sum_up(night, merges)


def try_then_gate(night: Night, judge: Judge) -> Morning:
    """Keep on a branch what `try` keeps, and submit the branch once."""
    head = night.start
    for idea in night.ideas:
        step = idea(head)
        if judge.keeps(night, head, step):
            head = step
    gain = judge.gate(night, night.start, head).gain
    return _sum_up(night, [Merge(night.start, head, gain)] if gain else [])


def keep_true_gains(night: Night, _: Judge) -> Morning:
    """Keep each idea that helps on the unseen queries. No loop can do that: it shows what there was to gain."""
    head = night.start
    for idea in night.ideas:
        step = idea(head)
        if night.compute_true_gain(head, step) > 0:
            head = step
    gain = night.compute_true_gain(night.start, head)
    return Morning(gain, gain, gain > 0, night.passes)


def _sum_up(night: Night, merges: list[Merge]) -> Morning:
    gains = [night.compute_true_gain(merge.base, merge.candidate) for merge in merges]
    claims = [merge.claim for merge in merges]
    covered = [claim.low <= gain <= claim.high for claim, gain in zip(claims, gains, strict=True)]
    return Morning(sum(gains), sum(claim.delta for claim in claims), bool(merges), night.passes, covered)


POLICIES = {
    UNGATED: run_ungated,
    GATE_EACH: gate_each_idea,
    TRY_THEN_GATE: try_then_gate,
    ALL_KNOWING: keep_true_gains,
}
