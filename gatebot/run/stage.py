"""Stage 2: run the rounds that a run folder still lacks."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.judge.progress import describe_estimate
from gatebot.judge.replay import LOOKS, Replay
from gatebot.run.experiment import Experiment
from gatebot.run.planned import load_planned_cases, load_planned_conditions, make_planned_arms
from gatebot.run.quick_discard import will_block
from gatebot.run.round_loop import RoundLoop, open_round_loop
from gatebot.run.shard_locks import ShardLocks
from gatebot.run.spending import load_budget
from gatebot.run_folder import RunFolder
from gatebot.sandbox.process import Halt
from gatebot.sandbox.scratch import open_scratch
from gatebot.text import counted

Progress = Callable[[str, int, int], None]  # what is starting, the rounds done, and the most there could be


@dataclass(frozen=True)
class Share:
    """The part of a run that one worker takes on."""

    shard: int | None = None  # None: all
    look: int | None = None  # None: to the end
    jobs: int = 1
    use_cache: bool = True

    def is_whole(self) -> bool:
        return not (self.shard or self.look)


@dataclass
class Worker:
    """Has the claims and the round loop that screening and confirmation share, so that each arm is set up once."""

    repository: Repository
    folder: RunFolder
    share: Share
    locks: ShardLocks
    halt: Halt  # triggered if the run is cancelled
    cleanup: contextlib.ExitStack

    @cached_property
    def loop(self) -> RoundLoop:
        """The loop under the plan's conditions. It is opened only if something has to run."""
        plan = self.folder.read_plan()
        conditions = load_planned_conditions(self.repository, plan, self.folder.path)
        conditions = replace(conditions, use_cache=self.share.use_cache)
        if plan.confirm():
            conditions = replace(conditions, holdout_logs=self.cleanup.enter_context(open_scratch()))
        shards = 1 if self.share.shard else max(1, len(plan.shard_numbers()))
        return self.cleanup.enter_context(
            open_round_loop(conditions, min(self.share.jobs, shards), self.halt)
        )


@contextlib.contextmanager
def open_worker(repository: Repository, folder: RunFolder, share: Share) -> Iterator[Worker]:
    """Yield a worker that obeys a cancellation. On the way out, end its passes and clear up."""
    folder.require_not_cancelled()
    locks = ShardLocks(folder)
    with locks.keep_alive() as halt, contextlib.ExitStack() as cleanup:
        yield Worker(repository, folder, share, locks, halt, cleanup)


def run_rounds(worker: Worker, progress: Progress) -> int:
    """Go on from the stored rounds, and return how many more were run."""
    folder = worker.folder
    share = worker.share
    plan = folder.read_plan()
    numbers = plan.shard_numbers()
    if not numbers:
        return 0
    if share.shard not in (None, *numbers):
        raise GateError(
            "usage", f"There is no shard {share.shard}: the plan has {counted(len(numbers), 'shard')}."
        )
    folder.list_slots()  # refuses stray files before any work is spent
    ours = [share.shard] if share.shard else numbers
    only_shard = None if ours == numbers else share.shard
    look = share.look or LOOKS
    replay = Replay.of_plan(plan, folder.read_round)

    def announce(activity: str) -> None:
        suites = replay.trial.suites
        estimate = describe_estimate(replay.trial)
        progress(
            f"{activity}; {estimate}" if estimate else activity,
            sum(each.rounds for each in suites),
            sum(each.terms.max_rounds for each in suites),
        )

    with worker.locks.own(ours):
        if not any(replay.pending_rounds(only_shard, look)):
            return 0
        loop = worker.loop
        cases = load_planned_cases(worker.repository, plan)
        arms = make_planned_arms(worker.repository, plan)
        budget = load_budget(folder, only_shard)
        experiment = Experiment(
            arms,
            cases,
            plan.seed,
            folder.logs_path,
            announce,
            resume_in=folder,
            budget=budget,
            keeps_outputs=True,
        )
        # Only a worker with the whole run can see that it blocks, and a waiver would make that block a pass.
        if share.is_whole() and not plan.waiver:
            experiment = _allow_recall(loop, experiment, replay, is_step=bool(plan.parent))
        return loop.run(experiment, replay, worker.locks, only_shard, look)


def _allow_recall(loop: RoundLoop, experiment: Experiment, replay: Replay, *, is_step: bool) -> Experiment:
    """Return the experiment with remembered passes in place of runs, but only if they show that it blocks."""
    if experiment.resume_in and experiment.resume_in.stopped_path.exists():
        return replace(experiment, recall="none")  # it goes on from what it kept
    to_block = replace(experiment, recall="any" if is_step else "repeated")
    if will_block(loop, to_block, replay):
        return to_block
    # A step claims nothing, so it may be kept on remembered passes, once it has shown that it brings no noise.
    return replace(experiment, recall="repeated" if is_step else "none")
