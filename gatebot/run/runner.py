"""Running passes and rounds in one workspace, on arms that are exported and set up once."""

import contextlib
import os
import threading
from collections.abc import Iterator, Sequence
from functools import partial

from gatebot.arm.arm_pass import ArmPass, ReplicaSource
from gatebot.arm.dependencies import DependencyCache
from gatebot.arm.installer import ArmInstaller, InstallOutput
from gatebot.arm.machine import fingerprint_machine
from gatebot.arm.shared_installs import find_python_search_path, refuse_installs_from
from gatebot.arm.trees import ArmSpec, ArmTrees
from gatebot.arm.workspace import Workspace, open_workspace
from gatebot.cache import locate_cache_folder
from gatebot.errors import Failed
from gatebot.gateway.sharing import RoundReplies
from gatebot.graders.table import find_grader
from gatebot.judge.replay import Slot
from gatebot.model.base import Reason
from gatebot.model.case import Case
from gatebot.model.results import Pass
from gatebot.run.experiment import Conditions, Experiment, draw_round
from gatebot.run.gateways import SuiteGateways
from gatebot.run.recall import PassMemory
from gatebot.run.resuming import RoundProgress, open_resumable_replies
from gatebot.run.round_passes import RoundPasses
from gatebot.sandbox.disk import name_full_disk
from gatebot.sandbox.log import SecretMasker, record_log
from gatebot.sandbox.process import Halt
from gatebot.sandbox.shell_command import TimeLimit
from gatebot.sandbox.variables import read_named_variables
from gatebot.snapshot.configured import prepare_snapshot_folder
from gatebot.text import Announce


@contextlib.contextmanager
def open_runner(conditions: Conditions, announce: Announce, halt: Halt) -> Iterator["Runner"]:
    config = conditions.policy.config
    private = [path for path in (conditions.folder, conditions.holdout_logs) if path]
    with open_workspace(
        conditions.repository, conditions.exam_commit, config, private, announce, halt
    ) as workspace:
        runner = Runner(conditions, workspace)
        with contextlib.closing(runner.gateways):
            yield runner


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
        self.gateways = SuiteGateways(self._config)
        self._replicas: dict[str, ReplicaSource] = {}
        self._measured: dict[str, list[str]] = {}  # by suite: what gatebot measures of `run`
        self._lock = threading.Lock()  # shards run in threads, and each snapshot is verified once

        env = dict(workspace.toolchain)
        for suite in self._config.suites.values():
            env |= {name: os.environ[name] for name in suite.env if name in os.environ}
        self._python_path = find_python_search_path(env)
        machine = fingerprint_machine(self._config, workspace, self._python_path)
        self.memory = PassMemory(conditions, machine)
        # Without a sandbox, an arm could write to the cache, and a build has this run's paths in it.
        is_kept = conditions.use_cache and self.sandboxed
        built = DependencyCache(locate_cache_folder() / "dependencies" if is_kept else workspace.new_folder())
        self.installer = ArmInstaller(self._config, self._trees, workspace, built, self._python_path, machine)

    def prepare(self, experiment: Experiment) -> None:
        """Check the environment and verify the snapshots, before anything is spent on an arm."""
        for suite in experiment.cases:
            self._read_suite_env(suite)
            self.gateways.prepare(suite)
        refuse_installs_from(self._conditions.repository.root.resolve(), self._python_path, editable_too=True)
        for suite in experiment.cases:
            self._verify_snapshot(suite, experiment.announce)

    def run_round(
        self,
        experiment: Experiment,
        slot: Slot,
        cases: Sequence[Case],
        shard: int | None,
        progress: RoundProgress,
    ) -> dict[str, Pass]:
        """Return one pass of each arm, by the arm's name. `shard` is None if there is only one.

        It goes on from `progress` and adds to it, so that an `Outage` loses nothing that was finished.
        """
        progress.sandboxed &= self.sandboxed
        # A holdout's replies must stay in memory, and its experiment never has a folder to resume in.
        folder = experiment.resume_in if self._config.suites[slot.suite].gateways else None
        with name_full_disk(self._workspace.scratch.parent), open_resumable_replies(folder, slot) as replies:
            progress.replies = replies
            return self._run_missing_passes(experiment, slot, cases, shard, progress)

    def _run_missing_passes(
        self,
        experiment: Experiment,
        slot: Slot,
        cases: Sequence[Case],
        shard: int | None,
        progress: RoundProgress,
    ) -> dict[str, Pass]:
        arms = [arm for arm in experiment.arms if arm.suites is None or slot.suite in arm.suites]
        arms = [arm for arm in arms if slot.round == 1 or not arm.runs_once]
        reference = arms[0]
        known = {
            arm.name: progress.passes.get(arm.name) or self.memory.recall(experiment, arm, slot, cases)
            for arm in arms
        }
        passes = {name: result or Pass() for name, result in known.items()}
        to_run = [arm for arm in arms if not known[arm.name]]
        to_answer = [arm for arm in to_run if arm.name not in progress.answers]

        # All are installed before any runs, so that their passes follow one another closely.
        output = InstallOutput(experiment.logs, _log_folder(shard), experiment.announce)
        failures = self._install_arms(to_answer, reference, output)
        passes |= {name: Pass(failure=failure) for name, failure in failures.items()}
        suite = self._config.suites[slot.suite]
        if to_run and find_grader(suite).needs_base and reference.name not in failures:
            self.installer.require_base(output)

        where = f"{slot.suite}, shard {shard}" if shard else slot.suite
        open_pass = partial(self.open_pass, slot=slot, shard=shard, replies=progress.replies)
        running = RoundPasses(open_pass, experiment, suite, cases, progress, f"{where}, round {slot.round}")
        if to_run and not passes[reference.name].failure:
            try:
                running.measured = self._choose_measured(running, slot.suite, output)
            except Failed as failed:
                passes[reference.name] = Pass(failure=Reason.of(failed))

        compares_arms = suite.grader_spec().compares_arms
        first = draw_round(experiment.seed, slot.suite, slot.round).first_arm % len(arms)
        for arm in arms[first:] + arms[:first]:
            # After another arm fails the reference still runs, to show whose doing it was; not the reverse.
            if passes[reference.name].failure:
                break
            if known[arm.name] or arm.name in failures:
                continue
            result = running.answer(arm) if compares_arms else running.run(arm)
            if result:
                passes[arm.name] = result
                progress.finish(arm.name, result)
                self.memory.remember(experiment, arm, slot, cases, result)
        if compares_arms and not passes[reference.name].failure:
            passes |= running.grade_against_first(arms)
        return passes

    def _choose_measured(self, running: RoundPasses, name: str, output: InstallOutput) -> list[str]:
        """Return what to measure of a suite's `run`: each such metric that the reference does not report itself.

        No other arm has a say, or it could put its own figure in place of the meter's.
        """
        named = running.suite.usage_metrics()
        if not (named and running.suite.grader_spec().allows_other_metrics):
            return named
        if name not in self._measured:
            reference = running.experiment.arms[0]
            failure = self.installer.install(reference, output)  # it may have answered before an outage
            if failure:
                raise Failed(failure.code, failure.message, failure.advice)
            reported = running.list_reported_metrics(reference)
            self._measured[name] = [metric for metric in named if metric not in reported]
        return self._measured[name]

    @contextlib.contextmanager
    def open_pass(
        self,
        experiment: Experiment,
        arm: ArmSpec,
        slot: Slot,
        shard: int | None = None,
        *,
        has_answered: bool = False,
        replies: RoundReplies | None = None,
    ) -> Iterator[ArmPass]:
        """Open the logs of one pass, and yield all that it works with.

        An arm that `has_answered` will not run, and keeps the logs that it has.
        `replies` are those that the round has had from models so far.
        """
        suite = self._config.suites[slot.suite]
        passed = self._read_suite_env(slot.suite)
        seed = draw_round(experiment.seed, slot.suite, slot.round).seed
        replica = self._verify_snapshot(slot.suite, experiment.announce)
        stem = f"{experiment.log_prefix}{_log_folder(shard)}{slot.suite}/round-{slot.round}-{arm.name}"
        logs = experiment.logs
        masks = SecretMasker(passed.values())
        starts_service = bool(replica and replica.settings.start) and not has_answered
        with (
            record_log(logs, f"{stem}.log", masks, wanted=not has_answered) as log,
            record_log(logs, f"{stem}-service.log", masks, wanted=starts_service) as service_log,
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
                gateways=self.gateways.grant_access(slot, replies or RoundReplies(), experiment.budget),
            )

    def _install_arms(
        self, arms: list[ArmSpec], reference: ArmSpec, output: InstallOutput
    ) -> dict[str, Reason]:
        """Return why each arm that failed did so. If the reference fails, the others are not worth installing."""
        for arm in arms:  # first, since a tree that cannot be exported stops the whole run
            self._trees.export(arm)
        failures = {}
        for arm in arms:
            failure = self.installer.install(arm, output)
            if failure:
                failures[arm.name] = failure
            if failure and arm is reference:
                break
        return failures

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
