"""Running real passes of the library's three branches, and keeping each round so that a run can be resumed."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import click
from pydantic import TypeAdapter

from benchmarks.speed.library import BENCHMARKS
from gatebot.arm.trees import ArmSpec
from gatebot.exam.loader import load_exam
from gatebot.files import write_atomically
from gatebot.git import Repository
from gatebot.judge.replay import Replay, Slot
from gatebot.judge.shards import join_passes
from gatebot.judge.terms import build_watching_terms
from gatebot.model.plan import deal_into_shards
from gatebot.model.results import Pass
from gatebot.model.suite import Suite
from gatebot.run.experiment import Experiment
from gatebot.run.one_commit import load_policy_with_suites, make_conditions
from gatebot.run.round_loop import RoundInMemory, open_round_loop

Passes = Mapping[str, Pass]  # of one round, by arm
STORED = TypeAdapter(dict[str, Pass])
NO_OP = "candidate"  # the round loop needs an arm of this name
FASTER = "faster"


class RoundFiles:
    """Keeps each round in a file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, slot: Slot, passes: Passes, sandboxed: bool) -> None:
        for arm, result in passes.items():
            if result.failure or result.errors or set(result.scores["same"]) != {1}:
                raise RuntimeError(f"The {arm} arm failed or answered otherwise: {result}")
        write_atomically(self._locate(slot), STORED.dump_json(dict(passes)))

    def read(self, slot: Slot) -> RoundInMemory | None:
        path = self._locate(slot)
        return RoundInMemory(STORED.validate_json(path.read_bytes()), True) if path.exists() else None

    def _locate(self, slot: Slot) -> Path:
        return self.folder / f"{slot.suite}-{slot.round}-{slot.shard}.json"


def record(folder: Path, name: str, rounds: int) -> tuple[Suite, list[Passes]]:
    """Run the rounds of a suite that `folder` lacks. Return the suite and all its rounds."""
    repository = Repository.open(folder / "repo")
    commit = repository.resolve("main")
    policy = load_policy_with_suites(repository, commit)
    suite = policy.config.suites[name]
    conditions = make_conditions(repository, commit, policy, [name], folder / "logs")
    arms = [
        conditions.base,
        ArmSpec(NO_OP, repository.resolve("no-op")),
        ArmSpec(FASTER, repository.resolve("faster")),
    ]
    cases = {name: load_exam(repository, commit, {name: suite})[name].visible}
    experiment = Experiment(arms, cases, 1, folder / "logs", lambda line: click.echo(line, err=True))
    terms = replace(build_watching_terms(name, suite, BENCHMARKS), looks={rounds: 1.0})
    files = RoundFiles(folder)
    replay = Replay([terms], {name: deal_into_shards(BENCHMARKS, suite.shards)}, files.read)
    with keep_a_core_busy(), open_round_loop(replace(conditions, use_cache=False), suite.shards) as loop:
        loop.run(experiment, replay, files)

    joined = []
    for first in range(0, len(replay.rounds), suite.shards):
        parts = replay.rounds[first : first + suite.shards]
        joined.append({arm.name: join_passes([part.passes[arm.name] for part in parts]) for arm in arms})
    return suite, joined


@contextlib.contextmanager
def keep_a_core_busy() -> Iterator[None]:
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**6))"
    with subprocess.Popen([sys.executable, "-c", spin]) as busy:
        try:
            yield
        finally:
            busy.kill()
