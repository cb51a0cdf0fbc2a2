"""The one round loop: ask the judge which rounds it lacks, run them, and store each as it finishes."""

import contextlib
import importlib
import queue
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from typing import NamedTuple, Protocol

from gatebot.arm.trees import ArmSpec
from gatebot.errors import Outage
from gatebot.judge.replay import LOOKS, Replay, Slot
from gatebot.judge.terms import Terms
from gatebot.model.case import Case
from gatebot.model.groups import cluster_cases
from gatebot.model.plan import deal_into_shards
from gatebot.model.results import Pass
from gatebot.run.experiment import Conditions, Experiment
from gatebot.run.kept_outputs import keep_differing_outputs
from gatebot.run.resuming import RoundProgress, discard_progress, load_progress, save_progress
from gatebot.run.runner import Runner, open_runner
from gatebot.run_folder import describe_cancellation
from gatebot.sandbox.process import Halt


class RoundStore(Protocol):
    """Where the loop puts each round. The judge reads it back from there."""

    def write(self, slot: Slot, passes: Mapping[str, Pass], sandboxed: bool) -> None: ...


class RoundInMemory(NamedTuple):
    passes: Mapping[str, Pass]
    sandboxed: bool
    digest: None = None


class MemoryStore:
    """Keeps rounds only for as long as the process runs."""

    def __init__(self) -> None:
        self.rounds: dict[Slot, RoundInMemory] = {}

    def write(self, slot: Slot, passes: Mapping[str, Pass], sandboxed: bool) -> None:
        self.rounds[slot] = RoundInMemory(passes, sandboxed)


@contextlib.contextmanager
def open_round_loop(conditions: Conditions, jobs: int = 1, halt: Halt | None = None) -> Iterator["RoundLoop"]:
    """Yield a loop that runs up to `jobs` shards at once. On the way out, end its passes and clear up."""
    halt = halt or Halt()
    with contextlib.ExitStack() as runners:
        threads = ThreadPoolExecutor(jobs)
        try:
            yield RoundLoop(conditions, jobs, threads, runners, halt)
        finally:
            halt.trigger()  # first, so that no thread is left waiting
            threads.shutdown(cancel_futures=True)


class RoundLoop:
    """Runs experiments under one set of conditions. Later ones reuse the arms that earlier ones set up."""

    def __init__(
        self,
        conditions: Conditions,
        jobs: int,
        threads: ThreadPoolExecutor,
        cleanup: contextlib.ExitStack,
        halt: Halt,
    ) -> None:
        self.conditions = conditions
        self._halt = halt
        self._jobs = jobs
        self._threads = threads
        self._cleanup = cleanup
        self._runners: list[Runner] = []
        self._idle: queue.SimpleQueue[Runner] = queue.SimpleQueue()

    def run(
        self,
        experiment: Experiment,
        replay: Replay,
        store: RoundStore,
        shard: int | None = None,
        look: int = LOOKS,
    ) -> int:
        """Run the rounds that `replay` lacks, of one shard or all, up to `look`. Return how many that was."""
        ran = 0
        for slots in replay.pending_rounds(shard, look):
            if not ran:
                self._prepare(experiment)
            futures = [
                self._threads.submit(self._run_round, experiment, replay, store, slot) for slot in slots
            ]
            self._load_judge_meanwhile(slots)
            _wait_for_rounds(futures)
            ran += len(slots)
        return ran

    def run_in_memory(self, experiment: Experiment, terms: Sequence[Terms]) -> Replay:
        """Run until the terms are settled, in the shards that the gate would use, and keep no file but the logs."""
        suites = self.conditions.policy.config.suites
        shards = {}
        for each in terms:
            clusters = cluster_cases(experiment.cases[each.suite], each.cluster)
            shards[each.suite] = deal_into_shards(each.ids or [], suites[each.suite].shards, clusters)
        store = MemoryStore()
        replay = Replay(terms, shards, store.rounds.get)
        self.run(experiment, replay, store)
        return replay

    def has_repeated(self, experiment: Experiment, suite: str, shards: list[list[str]]) -> bool:
        """Say whether the first arm is remembered to give the same scores every time, in each of these shards."""
        self._prepare(experiment)
        memory = self._runners[0].memory
        arm = experiment.arms[0]
        return all(memory.find_repeated(arm, suite, _select_cases(experiment, suite, ids)) for ids in shards)

    def remove_arm(self, arm: ArmSpec) -> None:
        """Free the disk space of an arm that will not run again."""
        for runner in self._runners:
            runner.installer.remove(arm)

    def _prepare(self, experiment: Experiment) -> None:
        while self._idle.qsize() < self._jobs:
            # Without a sandbox, a runner has one place to work in, and so one job.
            if not (self._runners and self._runners[0].sandboxed):
                runner = open_runner(self.conditions, experiment.announce, self._halt)
                self._runners.append(self._cleanup.enter_context(runner))
            self._idle.put(self._runners[-1])
        for each in self._runners:
            each.prepare(experiment)

    def _load_judge_meanwhile(self, slots: Sequence[Slot]) -> None:
        """Import what the judge will need while the passes run, unless that could disturb a timing."""
        suites = self.conditions.policy.config.suites
        if all(suites[slot.suite].may_be_remembered() for slot in slots):
            importlib.import_module("scipy.special")

    def _run_round(self, experiment: Experiment, replay: Replay, store: RoundStore, slot: Slot) -> None:
        cases = _select_cases(experiment, slot.suite, replay.shards[slot.suite][slot.shard - 1])
        shard = slot.shard if replay.is_sharded() else None
        folder = experiment.resume_in
        progress = load_progress(folder, slot) if folder else RoundProgress()
        runner = self._idle.get()
        try:
            passes = runner.run_round(experiment, slot, cases, shard, progress)
        except Outage as outage:
            self._require_not_halted()
            if folder:
                raise save_progress(folder, slot, progress, outage) from outage
            raise
        finally:
            self._idle.put(runner)
        self._require_not_halted()
        store.write(slot, keep_differing_outputs(passes, len(replay.shards[slot.suite])), progress.sandboxed)
        if folder:
            discard_progress(folder, slot)

    def _require_not_halted(self) -> None:
        if self._halt.triggered:  # the passes were killed, and say nothing about their arms
            raise describe_cancellation()


def _wait_for_rounds(futures: list[Future[None]]) -> None:
    """Raise the first error. After an outage the rounds under way are finished, so that none has to run twice."""
    try:
        for future in as_completed(futures):
            future.result()
    except Outage:
        wait([future for future in futures if not future.cancel()])
        raise


def _select_cases(experiment: Experiment, suite: str, ids: list[str]) -> list[Case]:
    wanted = set(ids)
    return [case for case in experiment.cases[suite] if case.id in wanted]
