"""Running the rounds that the judge still needs, and storing each as it finishes."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass

from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.judge.replay import LOOKS, Replay, Slot
from gatebot.model.results import Round
from gatebot.run.materials import Materials, planned_materials
from gatebot.run.runner import Runner, open_runner
from gatebot.run.shard_locks import ShardLocks
from gatebot.run_folder import RunFolder
from gatebot.sandbox.process import Halt
from gatebot.text import counted

Progress = Callable[[str, int, int], None]  # what is starting, the rounds done, and the most there could be
WATCH_SECONDS = 0.25


@dataclass(frozen=True)
class Share:
    """The part of a run that one worker takes on."""

    shard: int | None = None  # None: all
    look: int | None = None  # None: to the end
    jobs: int = 1


def run_rounds(repository: Repository, folder: RunFolder, progress: Progress, share: Share) -> int:
    """Go on from the stored rounds, and return how many more were run."""
    folder.require_not_cancelled()
    numbers = folder.read_plan().shard_numbers()
    if not numbers:
        return 0
    if share.shard not in (None, *numbers):
        raise GateError(
            "usage", f"There is no shard {share.shard}: the plan has {counted(len(numbers), 'shard')}."
        )
    folder.slots()  # refuses strays before any work is spent
    ours = [share.shard] if share.shard else numbers
    claims = ShardLocks(folder)
    with claims.owning(ours), contextlib.ExitStack() as stack:
        crew = _Crew(repository, folder, claims, progress, stack, min(share.jobs, len(ours)))
        replay, look = crew.replay, share.look or LOOKS
        if ours == numbers:  # with every shard in sight, the run can stop at any round
            while (slots := replay.advance()) and replay.look(slots[0]) <= look:
                crew.run(slots)
        else:
            replay.advance()
            for slot in replay.outlook(ours[0], look):
                crew.run([slot])
    return crew.ran


class _Crew:
    """Runners, made when there is first work for them, and the threads that drive them."""

    def __init__(
        self,
        repository: Repository,
        folder: RunFolder,
        claims: ShardLocks,
        progress: Progress,
        stack: contextlib.ExitStack,
        jobs: int,
    ) -> None:
        self._repository, self._folder, self._claims, self._progress = repository, folder, claims, progress
        self._stack, self._jobs = stack, jobs
        self._plan = folder.read_plan()
        self.replay = Replay(self._plan, folder.read_round)
        self.ran = 0
        self._sharded = len(self._plan.shard_numbers()) > 1
        self._halt = Halt()
        self._idle: queue.SimpleQueue[Runner] = queue.SimpleQueue()
        self._pool: ThreadPoolExecutor | None = None
        stack.enter_context(self._watching())

    def run(self, slots: list[Slot]) -> None:
        self._pool = self._pool or self._hire()
        for future in as_completed([self._pool.submit(self._run_one, slot) for slot in slots]):
            future.result()
            self.ran += 1

    def _hire(self) -> ThreadPoolExecutor:
        materials = planned_materials(self._repository, self._plan)
        first = self._open(materials)
        # Without a sandbox, a runner has one place to work in, and so one job.
        for job in range(self._jobs):
            self._idle.put(first if first.sandboxed or not job else self._open(materials))
        pool = ThreadPoolExecutor(self._jobs)
        self._stack.callback(pool.shutdown, cancel_futures=True)
        self._stack.callback(self._halt.trigger)  # first on the way out, so that no thread is left waiting
        return pool

    def _open(self, materials: Materials) -> Runner:
        return self._stack.enter_context(
            open_runner(materials, self._folder.logs_path, self._announce, self._halt)
        )

    def _run_one(self, slot: Slot) -> None:
        runner = self._idle.get()
        try:
            ids = self.replay.shards[slot.suite][slot.shard - 1]
            base, candidate = runner.run_round(
                slot.suite, slot.round, ids, slot.shard if self._sharded else None
            )
        finally:
            self._idle.put(runner)
        self._folder.require_not_cancelled()
        if self._halt.triggered:  # the passes were killed, and say nothing about their arms
            return
        place = slot._asdict()
        self._claims.commit(
            Round(
                plan=self._folder.plan_digest(),
                **place,
                sandboxed=runner.sandboxed,
                base=base,
                candidate=candidate,
            )
        )

    def _announce(self, activity: str) -> None:
        suites = self.replay.trial.suites
        self._progress(activity, sum(s.rounds for s in suites), sum(s.terms.max_rounds for s in suites))

    @contextlib.contextmanager
    def _watching(self) -> Iterator[None]:
        """Keep the claims alive, and end the passes if the run is cancelled."""
        done = threading.Event()

        def watch() -> None:
            while not done.wait(WATCH_SECONDS):
                self._claims.touch()
                if self._folder.cancelled():
                    self._halt.trigger()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()
