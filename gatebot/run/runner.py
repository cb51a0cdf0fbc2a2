"""Passes and rounds, on arms that are exported and set up once."""

import contextlib
import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gatebot.arm.bench import Bench, Frozen
from gatebot.arm.shared_installs import refuse_installs_from, search_path
from gatebot.arm.trees import Arms, trees_of
from gatebot.arm.workspace import Workspace, open_workspace
from gatebot.errors import Failed
from gatebot.graders.checks import Tasks
from gatebot.model.base import ARMS, Arm, Reason
from gatebot.model.plan import MAX_SEED
from gatebot.model.results import Pass
from gatebot.run.materials import Materials
from gatebot.run.passes import SuiteRunner
from gatebot.sandbox.environment import passed_through
from gatebot.sandbox.process import Halt
from gatebot.snapshot.configured import snapshot_folder

Announce = Callable[[str], None]


class Draw(NamedTuple):
    """The chance in a round, which follows from the plan's seed alone."""

    order: tuple[Arm, ...]
    seed: int


def draw(plan_seed: int, suite: str, number: int) -> Draw:
    bits = hashlib.sha256(f"{plan_seed}/{suite}/{number}".encode()).digest()
    return Draw(ARMS if bits[0] % 2 else ARMS[::-1], int.from_bytes(bits[1:5]) & MAX_SEED)


@contextlib.contextmanager
def open_runner(
    materials: Materials, logs: Path, announce: Announce, halt: Halt | None = None
) -> Iterator["Runner"]:
    """The folder that holds `logs` is hidden from the arms."""
    with open_workspace(
        materials.repository,
        materials.plan.examiner(),
        materials.policy.config,
        logs.parent,
        announce,
        halt or Halt(),
    ) as workspace:
        yield Runner(materials, workspace, logs, announce)


class Runner:
    def __init__(self, materials: Materials, workspace: Workspace, logs: Path, announce: Announce) -> None:
        repository, plan, config = materials.repository, materials.plan, materials.policy.config
        self.sandboxed = workspace.sandbox.confines
        # For an ablation: variables for the candidate alone, and where that condition's logs go.
        self.condition: Mapping[str, str] = {}
        self.log_folder = ""
        self._materials, self._logs, self._announce = materials, logs, announce
        self._setups: dict[Arm, Reason | None] = {}
        self._setting_up = threading.Lock()

        # The cheap checks come first.
        suites = {name: config.suites[name] for name in materials.cases}
        wanted = {
            name: [v for v in suite.env if v not in materials.withheld] for name, suite in suites.items()
        }
        env = {name: passed_through(names, f"suites.{name}.env") for name, names in wanted.items()}
        passed = {name: value for each in env.values() for name, value in each.items()}
        self._python_path = search_path({**workspace.toolchain, **passed})
        refuse_installs_from(repository.root.resolve(), self._python_path, editable_too=True)
        announce("exporting both arms")
        self._arms = Arms(
            repository, materials.policy, trees_of(repository, plan, materials.policy), workspace
        )
        replicas = {}
        for name in dict.fromkeys(suite.replica for suite in suites.values() if suite.replica):
            announce(f"verifying the snapshot of {name}")
            settings, digest = config.replicas[name], plan.snapshots[name]
            folder = snapshot_folder(
                repository, plan.examiner(), settings, digest, workspace.new_folder(), announce
            )
            replicas[name] = Frozen(settings, folder, digest)
        self._suites = {
            name: SuiteRunner(
                Bench(workspace, suite, replicas.get(suite.replica or "")),
                {case.id: case for case in materials.cases[name]},
                env[name],
                logs,
                Tasks(repository, plan.examiner(), str(suite.cases), workspace)
                if suite.grader == "checks"
                else None,
            )
            for name, suite in suites.items()
        }

    def run_round(
        self, suite: str, number: int, ids: Sequence[str] | None = None, shard: int | None = None
    ) -> tuple[Pass, Pass]:
        """The base's pass and the candidate's, over `ids` or all cases."""
        # Both are set up before either runs, so that the two passes follow one another closely.
        if not self._set_up("base", shard):
            self._set_up("candidate", shard)
        passes: dict[Arm, Pass] = {}
        for arm in ARMS if self._setups["base"] else draw(self._materials.plan.seed, suite, number).order:
            passes[arm] = self.run_pass(suite, arm, number, ids, shard)
            # After the candidate fails the base still runs, to show whose fault it was; not the reverse.
            if arm == "base" and passes[arm].failure:
                break
        return passes["base"], passes.get("candidate", Pass())

    def run_pass(
        self, suite: str, arm: Arm, number: int, ids: Sequence[str] | None = None, shard: int | None = None
    ) -> Pass:
        if failure := self._set_up("base", shard) or self._set_up(arm, shard):
            return Pass(failure=failure)
        self._announce(f"{suite}, {f'shard {shard}, ' if shard else ''}round {number}, {arm}")
        seed = draw(self._materials.plan.seed, suite, number).seed
        env = {"GATEBOT_ROUND": str(number), "GATEBOT_SEED": str(seed)}
        log = f"{self.log_folder}{_folder(shard)}{suite}/round-{number}-{arm}"
        try:
            return self._suites[suite].run_pass(
                self._arms, arm, ids, env, log, self.condition if arm == "candidate" else {}
            )
        except Failed as failed:
            return Pass(failure=Reason.of(failed))

    def _set_up(self, arm: Arm, shard: int | None) -> Reason | None:
        """Why the arm's setup failed, if it did. It is tried once."""
        with self._setting_up:
            if arm not in self._setups:
                try:
                    if self._materials.policy.config.setup:
                        self._announce(f"setting up the {arm}")
                        self._arms.set_up(
                            arm, self._logs, f"{_folder(shard)}setup-{arm}.log", self._python_path
                        )
                    self._setups[arm] = None
                except Failed as failed:
                    self._setups[arm] = Reason.of(failed)
            return self._setups[arm]


def _folder(shard: int | None) -> str:
    return f"shard-{shard}/" if shard else ""
