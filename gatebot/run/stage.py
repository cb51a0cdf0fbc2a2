"""Stage 2: run the rounds that a run folder still lacks."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.judge.replay import LOOKS, Replay
from gatebot.run.experiment import Experiment
from gatebot.run.planned import load_planned_cases, load_planned_conditions, make_planned_arms
from gatebot.run.quick_discard import will_block
from gatebot.run.round_loop import RoundLoop, open_round_loop
from gatebot.run.shard_locks import ShardLocks
from gatebot.run_folder import RunFolder
from gatebot.text import counted

Progress = Callable[[str, int, int], None]  # what is starting, the rounds done, and the most there could be


@dataclass(frozen=True)
class Share:
    """The part of a run that one worker takes on."""

    shard: int | None = None  # None: all
    look: int | None = None  # None: to the end
    jobs: int = 1
    use_cache: bool = True


def run_rounds(repository: Repository, folder: RunFolder, progress: Progress, share: Share) -> int:
    """Go on from the stored rounds, and return how many more were run."""
    folder.require_not_cancelled()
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
        progress(activity, sum(each.rounds for each in suites), sum(each.terms.max_rounds for each in suites))

    locks = ShardLocks(folder)
    with locks.own(ours):
        if not any(replay.pending_rounds(only_shard, look)):
            return 0
        with locks.keep_alive() as halt:
            conditions = load_planned_conditions(repository, plan, folder.path)
            conditions = replace(conditions, use_cache=share.use_cache)
            cases = load_planned_cases(repository, plan)
            experiment = Experiment(
                make_planned_arms(repository, plan),
                cases,
                plan.seed,
                folder.logs_path,
                announce,
                resume_in=folder,
            )
            with open_round_loop(conditions, min(share.jobs, len(ours)), halt) as loop:
                if not (share.shard or share.look):  # only a worker with the whole run can see that it blocks
                    experiment = _allow_recall(loop, experiment, replay)
                return loop.run(experiment, replay, locks, only_shard, look)


def _allow_recall(loop: RoundLoop, experiment: Experiment, replay: Replay) -> Experiment:
    """Return the experiment with remembered passes in place of runs, but only if they show that it blocks."""
    if experiment.resume_in and experiment.resume_in.stopped_path.exists():
        return replace(experiment, recall="none")  # it goes on from what it kept
    recalling = replace(experiment, recall="repeated")
    return recalling if will_block(loop, recalling, replay) else replace(experiment, recall="none")
