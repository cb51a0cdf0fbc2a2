"""One pass of one arm: its sandboxes, each on a fresh replica, and the commands that run in them."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gatebot.arm.exchange import Exchange
from gatebot.arm.trees import ArmSpec, ArmTrees
from gatebot.arm.workspace import Workspace
from gatebot.errors import Failed
from gatebot.formats import READERS
from gatebot.formats.rows import Row
from gatebot.gateway.sharing import Role
from gatebot.model.case import Case
from gatebot.model.replica import Replica
from gatebot.model.suite import Suite
from gatebot.sandbox.log import Log, SecretMasker
from gatebot.sandbox.meter_client import MeteredCommand
from gatebot.sandbox.mounts import Mount
from gatebot.sandbox.process import Launch
from gatebot.sandbox.shell_command import ShellCommand, TimeLimit, name_phase

if TYPE_CHECKING:
    from gatebot.gateway.access import GatewayAccess
    from gatebot.replica.service import Service


class ReplicaSource(NamedTuple):
    """A replica's settings, and the verified snapshot that each instance of it starts from."""

    settings: Replica
    folder: Path
    digest: str


@dataclass(frozen=True)
class ArmPass:
    """All that one pass works with. A grader is handed this, to have the arm answer and to run commands of its own."""

    suite: Suite
    arm: ArmSpec
    trees: ArmTrees
    workspace: Workspace
    replica: ReplicaSource | None
    env: Mapping[str, str]  # what every arm and the grader get in this round
    masks: SecretMasker  # hides the secrets among those variables
    limit: TimeLimit  # for the whole pass, less the time that its service takes to start
    log: Log
    service_log: Log
    grader_log: Log
    gateways: "GatewayAccess | None" = None
    measured: Collection[str] = ()  # the metrics for which `run` gets a meter
    reference: Sequence[Row] = ()  # the base's answers in this round, for a grader that compares arms

    @property
    def arm_env(self) -> dict[str, str]:
        env = {**self.env, **self.arm.env}
        if self.suite.usage_metrics():
            # Python's own random hashing would give the arms different amounts of work.
            env.setdefault("PYTHONHASHSEED", env["GATEBOT_SEED"])
        return env

    @property
    def has_service(self) -> bool:
        return bool(self.replica and self.replica.settings.start)

    def arm_mounts(self) -> dict[str, Mount]:
        """Return the arm's tree and HOME. What a pass writes to them is discarded."""
        return self.trees.export(self.arm).mounts(keep=False)

    @property
    def starts_for_each_case(self) -> bool:
        resets_by_case = self.replica and self.replica.settings.reset == "case"
        timed_by_case = self.suite.run and self.suite.case_timeout
        return bool(resets_by_case or timed_by_case)

    def split_into_batches(self, cases: Sequence[Case]) -> list[Sequence[Case]]:
        """Group the cases that share one start of the command and one replica."""
        if self.starts_for_each_case:
            return [[case] for case in cases]
        return [cases]

    @contextlib.contextmanager
    def open_sandbox(
        self, mounts: Mapping[str, Mount], env: Mapping[str, str], role: Role = "arm"
    ) -> Iterator[Launch]:
        """Open a sandbox with these mounts and, if the suite has one, a fresh replica."""
        mounts = dict(mounts)
        env = dict(env)
        if self.replica:
            writable = self.replica.settings.writable
            mounts["replica"] = Mount(self.replica.folder, "discard" if writable else "refuse")
            env["GATEBOT_REPLICA"] = str(self.workspace.inside("replica"))
            env["GATEBOT_SNAPSHOT"] = self.replica.digest
        with self.open_sandbox_without_replica(mounts, env, role) as sandbox:
            yield sandbox

    @contextlib.contextmanager
    def open_sandbox_without_replica(
        self, mounts: Mapping[str, Mount], env: Mapping[str, str], role: Role = "arm"
    ) -> Iterator[Launch]:
        """Open a sandbox with these mounts and the suite's gateways. `role` says whose its calls to a model are."""
        with contextlib.ExitStack() as stack:
            sandbox = stack.enter_context(
                self.workspace.open_sandbox(mounts, env, network=self.suite.network)
            )
            if self.gateways:
                own_network = self.workspace.sandbox.confines and not self.suite.network
                sandbox = stack.enter_context(self.gateways.connect(sandbox, role, own_network=own_network))
            yield sandbox

    @contextlib.contextmanager
    def start_service(
        self, mounts: Mapping[str, Mount], env: Mapping[str, str], metered: MeteredCommand | None = None
    ) -> Iterator["Service"]:
        """Start the replica's service in a sandbox of its own, and wait until it is ready.

        The meter of a `metered` command starts first, while nothing of the arm's can tamper with it.
        """
        from gatebot.replica.service import choose_service_variables  # httpx is slow to import

        assert self.replica
        env = {**env, **choose_service_variables(self.workspace.inside("run"))}
        with self.open_sandbox(mounts, env) as sandbox:
            launch = sandbox.with_descriptor(metered.descriptor) if metered else sandbox
            with self.supervise(launch, self.service_log) as service:
                if self.suite.crashes():
                    service.control.send_request("shield")
                if metered:
                    service.spawn(metered.command, self.log, metered.descriptor)
                    metered.wait_until_ready()
                service.start(self.replica.settings)
                yield service

    @contextlib.contextmanager
    def supervise(self, sandbox: Launch, log: Log) -> Iterator["Service"]:
        """Start a supervisor in an open sandbox, so that several commands can run there."""
        from gatebot.replica.service import start_supervisor  # httpx is slow to import

        private_pids = self.workspace.sandbox.private_pids
        with (
            self.workspace.temporary_folder() as outside,
            start_supervisor(sandbox, outside / "relay", log, self.log, private_pids=private_pids) as service,
        ):
            yield service

    def restart_service(self, service: "Service") -> None:
        """End the service and start it again in the same sandbox, and so on the same replica."""
        assert self.replica
        service.control.send_request("end", self.suite.restart != "stop")
        with name_phase("after the restart"):
            service.start(self.replica.settings)

    def make_run_command(self, exchange: Exchange, mount: str) -> ShellCommand:
        """Return the suite's `run` command, under whichever of its two time limits is nearer."""
        limits = [self.limit]
        if self.suite.case_timeout:
            limits.append(TimeLimit("case_timeout", self.suite.case_timeout))
        nearest = min(limits, key=lambda limit: limit.left)
        variables = exchange.variables(self.workspace.inside(mount))
        # Runners differ: mocha exits with the number of failed tests. The results must then explain the status.
        tolerated = range(1, 256) if READERS[self.suite.format].fails_with_cases else ()
        return ShellCommand("run", self.suite.run or "", nearest, variables, tolerated)

    def catch_case_timeout(self, ids: Sequence[str], answer: Callable[[], list[Row]]) -> list[Row]:
        """Call `answer`. Running out of a case's time is that case's error; running out of the pass's is raised."""
        try:
            return answer()
        except Failed as failure:
            if failure.code != "timeout" or self.limit.left <= 0 or not self.suite.case_timeout:
                raise
            return [Row(case, error="no answer within `case_timeout`") for case in ids]
