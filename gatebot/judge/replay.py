"""Stepping a trial through stored rounds, and naming the rounds that it still lacks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, Self

from gatebot.errors import GateError
from gatebot.judge.shards import join_passes
from gatebot.judge.suite_trial import SuiteTrial
from gatebot.judge.terms import Terms, build_plan_terms
from gatebot.judge.trial import Trial, find_look
from gatebot.model.plan import Plan
from gatebot.model.results import Pass

LOOKS = 3


class Slot(NamedTuple):
    """The place of one stored round. Shards and rounds count from 1."""

    suite: str
    shard: int
    round: int


class StoredRound(Protocol):
    """One shard's round, from a run folder or from memory."""

    @property
    def passes(self) -> Mapping[str, Pass]:
        """Each arm's pass, by the arm's name."""

    @property
    def sandboxed(self) -> bool: ...

    @property
    def digest(self) -> str | None: ...


Stored = Callable[[Slot], StoredRound | None]


class Replay:
    """Feeds stored rounds to a trial. Running and judging both use it, so they agree on which rounds count."""

    def __init__(self, terms: Sequence[Terms], shards: Mapping[str, list[list[str]]], stored: Stored) -> None:
        self.trial = Trial(list(terms))
        self.shards = shards  # for each suite, the ids of each shard
        self.rounds: list[StoredRound] = []  # those that the trial has taken
        self._stored = stored

    @classmethod
    def of_plan(cls, plan: Plan, stored: Stored) -> Self:
        return cls(build_plan_terms(plan), {suite: plan.shards(suite) for suite in plan.suites()}, stored)

    @property
    def digests(self) -> list[str | None]:
        return [each.digest for each in self.rounds]

    @property
    def sandboxed(self) -> bool:
        return all(each.sandboxed for each in self.rounds)

    def is_sharded(self) -> bool:
        return any(len(shards) > 1 for shards in self.shards.values())

    def advance(self) -> list[Slot]:
        """Take every round that is whole. Return what the next one lacks: nothing, once the answer is settled."""
        while suite := self.trial.next_suite():
            name = suite.terms.suite
            slots = [Slot(name, shard, suite.rounds + 1) for shard in range(1, len(self.shards[name]) + 1)]
            found = {slot: self._stored(slot) for slot in slots}
            parts = {slot: part for slot, part in found.items() if part}
            if len(parts) < len(slots):
                return [slot for slot in slots if slot not in parts]
            passes = self._join_shards(parts)
            self.trial.add_round(suite, passes)
            self.rounds += parts.values()
        return []

    def pending_rounds(self, shard: int | None = None, look: int = LOOKS) -> Iterator[list[Slot]]:
        """Yield the rounds that are yet to run, up to `look`, in groups that can run at once.

        The caller stores each group before it asks for the next.
        """
        if shard is not None:
            yield from ([slot] for slot in self._list_pending_in_shard(shard, look))
            return
        while (slots := self.advance()) and self.find_look(slots[0]) <= look:
            yield slots

    def find_look(self, slot: Slot) -> int:
        """Return the look, from 1, that a round leads up to."""
        terms = next(suite.terms for suite in self.trial.suites if suite.terms.suite == slot.suite)
        return find_look(terms, slot.round)

    def _list_pending_in_shard(self, shard: int, look: int) -> Iterator[Slot]:
        """Yield one shard's rounds in the judge's order. A shard cannot see the others, so it cannot stop early."""
        if not self.advance():
            return
        slots = []
        for suite, last in self._find_suites_that_may_run().items():
            if shard <= len(self.shards[suite.terms.suite]):
                slots += [
                    Slot(suite.terms.suite, shard, number) for number in range(suite.rounds + 1, last + 1)
                ]
        for slot in sorted(slots, key=self.find_look):
            if self.find_look(slot) > look:
                return
            if not self._stored(slot):
                yield slot
            result = self._stored(slot)  # the caller may have run it by now
            if result and any(each.failure for each in result.passes.values()):
                return  # the judge will get no further than a failure

    def _find_suites_that_may_run(self) -> dict[SuiteTrial, int]:
        """Return the suites that the judge could ask for before a shard hears from it again, each with its last round.

        A target that has passed is read again while its suite runs on. If its pass falls, the others count again.
        """
        suites = self.trial.find_unfinished_suites()
        targets = self.trial.targets
        running = {suite.terms.suite for suite in suites if suite.terms.rule > 1}
        if len(targets) < 2 or not any(target.terms.suite in running for target in targets):
            return suites
        unsettled = [
            target for target in targets if None in (target.passed("improve"), target.passed("hold"))
        ]
        for suite in self.trial.suites:
            if any(target in suite.metrics for target in unsettled):
                suites[suite] = suite.terms.max_rounds
        return suites

    def _join_shards(self, parts: Mapping[Slot, StoredRound]) -> dict[str, Pass]:
        """Return each arm's pass as a single machine would have given it."""
        by_arm: dict[str, list[Pass]] = {}
        for slot, part in parts.items():
            planned = set(self.shards[slot.suite][slot.shard - 1])
            for arm, result in part.passes.items():
                if planned and not planned.issuperset(result.ids):
                    raise GateError(
                        "foreign-results",
                        f"Shard {slot.shard} of {slot.suite} has results for cases that are not its own.",
                        "Start a new run.",
                    )
                by_arm.setdefault(arm, []).append(result)
        return {arm: join_passes(passes) for arm, passes in by_arm.items()}
