"""Running passes and rounds in one workspace, on arms that are exported and set up once."""

import contextlib
import hashlib
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gatebot.arm.arm_pass import ArmPass, ReplicaSource
from gatebot.arm.shared_installs import find_python_search_path, refuse_installs_from
from gatebot.arm.trees import ArmSpec, ArmTrees
from gatebot.arm.workspace import Workspace, open_workspace
from gatebot.errors import Failed
from gatebot.git import Repository
from gatebot.graders.scoring import score_pass
from gatebot.graders.table import find_grader
from gatebot.judge.replay import Slot
from gatebot.model.base import Reason
from gatebot.model.case import Case
from gatebot.model.plan import MAX_SEED
from gatebot.model.results import Pass
from gatebot.protect.policy import Policy
from gatebot.sandbox.log import SecretMasker, record_log
from gatebot.sandbox.process import Halt
from gatebot.sandbox.shell_command import TimeLimit
from gatebot.sandbox.variables import read_named_variables
from gatebot.snapshot.configured import prepare_snapshot_folder
from gatebot.text import Announce


@dataclass(frozen=True)
class Conditions:
    """What stays the same for every arm and every pass of a run."""

    repository: Repository
    exam_commit: str  # where the configuration and the exam come from
    policy: Policy
    base: ArmSpec  # graders run in its tree
    snapshots: Mapping[str, str]  # the digest of each replica's snapshot
    folder: Path  # the run's own files, which no arm may see
    withheld: Collection[str] = ()  # variables that are not passed through, whatever `env` says


@dataclass(frozen=True)
class Experiment:
    """Which arms to run on which cases."""

    arms: Sequence[ArmSpec]  # the first is the one that the others are compared with
    cases: Mapping[str, Sequence[Case]]  # for each suite to run; empty where the first pass names them
    seed: int
    logs: Path
    announce: Announce
    log_prefix: str = ""  # a folder in `logs`, where several experiments share it


class RoundChance(NamedTuple):
    """All that is random in a round. It follows from the experiment's seed alone."""

    first_arm: int  # the arms take their turns from this one on, modulo their number
    seed: int


def draw_round(seed: int, suite: str, number: int) -> RoundChance:
    bits = hashlib.sha256(f"{seed}/{suite}/{number}".encode()).digest()
    return RoundChance(bits[0] + 1, int.from_bytes(bits[1:5]) & MAX_SEED)


@contextlib.contextmanager
def open_runner(conditions: Conditions, announce: Announce, halt: Halt) -> Iterator["Runner"]:
    config = conditions.policy.config
    with open_workspace(
        conditions.repository, conditions.exam_commit, config, conditions.folder, announce, halt
    ) as workspace:
        yield Runner(conditions, workspace)


class Runner:
    """Runs passes in one workspace. It keeps each arm and snapshot that it has prepared, for later experiments."""

    def __init__(self, conditions: Conditions, workspace: Workspace) -> None:
        self.sandboxed = workspace.sandbox.confines
        self._conditions = conditions
        self._config = conditions.policy.config
        self._workspace = workspace
        self._trees = ArmTrees(
            conditions.repository, conditions.exam_commit, conditions.policy, conditions.base, workspace
        )
        self._python_path: list[Path] = []
        self._replicas: dict[str, ReplicaSource] = {}
        self._setup_failures: dict[ArmSpec, Reason | None] = {}
        self._lock = threading.RLock()  # shards run in threads, and each thing is prepared once

    def prepare(self, experiment: Experiment) -> None:
        """Check the environment, export the arms and verify the snapshots, cheapest first."""
        env = dict(self._workspace.toolchain)
        for suite in experiment.cases:
            env |= self._read_suite_env(suite)
        self._python_path = find_python_search_path(env)
        refuse_installs_from(self._conditions.repository.root.resolve(), self._python_path, editable_too=True)
        experiment.announce("exporting the arms")
        for arm in experiment.arms:
            self._trees.export(arm)
        for suite in experiment.cases:
            self._verify_snapshot(suite, experiment.announce)

    def run_round(
        self, experiment: Experiment, slot: Slot, cases: Sequence[Case], shard: int | None
    ) -> dict[str, Pass]:
        """Run one pass of each arm, and return them by the arm's name. `shard` is None if there is only one."""
        arms = list(experiment.arms)
        reference = arms[0]
        passes = {arm.name: Pass() for arm in arms}
        # All are set up before any runs, so that their passes follow one another closely.
        failure = self.set_up(experiment, reference, shard)
        if failure:
            return passes | {reference.name: Pass(failure=failure)}
        for arm in arms:
            self.set_up(experiment, arm, shard)
        first = draw_round(experiment.seed, slot.suite, slot.round).first_arm % len(arms)
        for arm in arms[first:] + arms[:first]:
            passes[arm.name] = self._run_pass(experiment, arm, slot, cases, shard)
            # After another arm fails the reference still runs, to show whose doing it was; not the reverse.
            if arm is reference and passes[arm.name].failure:
                break
        return passes

    def set_up(self, experiment: Experiment, arm: ArmSpec, shard: int | None = None) -> Reason | None:
        """Run `setup` in the base and then in the arm, once each. Return why that failed, if it did."""
        if not self._config.setup:
            return None
        with self._lock:
            for each in (self._conditions.base, arm):
                if each not in self._setup_failures:
                    self._setup_failures[each] = self._try_setup(experiment, each, shard)
                if self._setup_failures[each]:
                    return self._setup_failures[each]
        return None

    @contextlib.contextmanager
    def open_pass(
        self, experiment: Experiment, arm: ArmSpec, slot: Slot, shard: int | None = None
    ) -> Iterator[ArmPass]:
        """Open the logs of one pass, and yield all that it works with."""
        suite = self._config.suites[slot.suite]
        passed = self._read_suite_env(slot.suite)
        seed = draw_round(experiment.seed, slot.suite, slot.round).seed
        replica = self._verify_snapshot(slot.suite, experiment.announce)
        stem = f"{experiment.log_prefix}{_log_folder(shard)}{slot.suite}/round-{slot.round}-{arm.name}"
        logs = experiment.logs
        masks = SecretMasker(passed.values())
        has_service = bool(replica and replica.settings.start)
        with (
            record_log(logs, f"{stem}.log", masks) as log,
            record_log(logs, f"{stem}-service.log", masks, wanted=has_service) as service_log,
            record_log(logs, f"{stem}-grader.log", masks, wanted=find_grader(suite).writes_log) as grader_log,
        ):
            yield ArmPass(
                suite=suite,
                arm=arm,
                trees=self._trees,
                workspace=self._workspace,
                replica=replica,
                env={**passed, "GATEBOT_ROUND": str(slot.round), "GATEBOT_SEED": str(seed)},
                masks=masks,
                limit=TimeLimit("timeout", suite.timeout),
                log=log,
                service_log=service_log,
                grader_log=grader_log,
            )

    def _run_pass(
        self, experiment: Experiment, arm: ArmSpec, slot: Slot, cases: Sequence[Case], shard: int | None
    ) -> Pass:
        failure = self.set_up(experiment, arm, shard)
        if failure:
            return Pass(failure=failure)
        where = f"{slot.suite}, shard {shard}" if shard else slot.suite
        experiment.announce(f"{where}, round {slot.round}, {arm.name}")
        try:
            with self.open_pass(experiment, arm, slot, shard) as arm_pass:
                return score_pass(arm_pass, cases)
        except Failed as failed:
            return Pass(failure=Reason.of(failed))

    def _try_setup(self, experiment: Experiment, arm: ArmSpec, shard: int | None) -> Reason | None:
        experiment.announce(f"setting up the {arm.name}")
        try:
            self._trees.set_up(arm, experiment.logs, f"{_log_folder(shard)}setup-{arm.name}.log")
        except Failed as failed:
            return Reason.of(failed)
        # A copy installed outside the tree would be overwritten by the next arm's.
        refuse_installs_from(self._workspace.inside("tree"), self._python_path, editable_too=False)
        return None

    def _read_suite_env(self, suite: str) -> dict[str, str]:
        names = [name for name in self._config.suites[suite].env if name not in self._conditions.withheld]
        return read_named_variables(names, f"suites.{suite}.env")

    def _verify_snapshot(self, suite: str, announce: Announce) -> ReplicaSource | None:
        """Return what the suite's replicas are made from, fetching and verifying it the first time."""
        name = self._config.suites[suite].replica
        if name is None:
            return None
        with self._lock:
            if name not in self._replicas:
                announce(f"verifying the snapshot of {name}")
                repository = self._conditions.repository
                settings = self._config.replicas[name]
                digest = self._conditions.snapshots[name]
                spare = self._workspace.new_folder()
                folder = prepare_snapshot_folder(
                    repository, self._conditions.exam_commit, settings, digest, spare, announce
                )
                self._replicas[name] = ReplicaSource(settings, folder, digest)
            return self._replicas[name]


def _log_folder(shard: int | None) -> str:
    return f"shard-{shard}/" if shard else ""
