"""Running one case of the `effects` grader: the arm's client, a faulty proxy, and a service from the base."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import httpx

from gatebot.arm.arm_pass import ArmPass
from gatebot.arm.exchange import Exchange
from gatebot.errors import Failed
from gatebot.formats.rows import Row
from gatebot.graders.effects_scores import EffectLabels, ExpectedItems, measure, read_claim
from gatebot.graders.fault_proxy import (
    FAULTS_NEEDING_DECOY,
    REQUEST_TIMEOUT_SECONDS,
    FaultInjector,
    ServiceInstance,
    serve_proxy,
)
from gatebot.graders.labels import Unusable
from gatebot.jsonl import write_objects
from gatebot.model.case import Case
from gatebot.replica.service import Service, choose_service_variables
from gatebot.sandbox.mounts import Mount
from gatebot.sandbox.shell_command import name_phase
from gatebot.text import printable


class BaseService:
    """A running instance of the base's service, and what it has stored."""

    def __init__(self, service: Service, client: httpx.Client, expected: ExpectedItems) -> None:
        self.backing = ServiceInstance(client, self._count_matches)
        self._log = service.log
        self._client = client
        self._expected = expected

    def list_records(self) -> list[Any]:
        route = self._expected.read
        try:
            records = self._client.get(route, timeout=REQUEST_TIMEOUT_SECONDS).raise_for_status().json()
        except (httpx.HTTPError, ValueError):
            records = None
        if not isinstance(records, list):
            raise Failed(
                "service-failed",
                f"the base's service did not answer GET {printable(route, 80)} with a JSON list."
                f"{self._log.quote_last_line()}",
                self._log.describe_location(),
            )
        return records

    def _count_matches(self) -> int:
        return sum(copies.found for copies in self._expected.count_copies(self.list_records()))


def run_effects_case(arm_pass: ArmPass, case: Case) -> list[Row]:
    """Run the arm's client under the case's fault. Return its row, with what was measured of it."""
    labels = EffectLabels.read(case)
    with contextlib.ExitStack() as stack:
        service = stack.enter_context(_start_base_service(arm_pass, labels.expected))
        if labels.expected.are_among(service.list_records()):
            raise Failed(
                "invalid-cases",
                f"the service holds the items of case {printable(case.id, 80)} before the client runs.",
                "Expect something that the snapshot lacks.",
            )
        decoy = None
        if labels.fault in FAULTS_NEEDING_DECOY:
            decoy = stack.enter_context(_start_base_service(arm_pass, labels.expected)).backing
        faults = FaultInjector(labels.fault, service.backing, decoy)
        at_claim: list[Any] = []

        def note_records() -> None:
            at_claim.extend(service.list_records())

        rows = arm_pass.catch_case_timeout(
            [case.id], lambda: _run_client(arm_pass, case, faults, note_records)
        )
        for row in rows:
            if faults.missed_write:
                row.error = "its write worked only on one instance of the service, so it met no fault"
            if row.error is not None:
                continue
            try:
                claim = read_claim(row.fields.get("output"))
            except Unusable as problem:
                row.error = str(problem)
            else:
                row.measured = measure(labels, claim, at_claim, service.list_records())
    return rows


@contextlib.contextmanager
def _start_base_service(arm_pass: ArmPass, expected: ExpectedItems) -> Iterator[BaseService]:
    mounts = arm_pass.trees.export_for_grader(isolated=False).mounts(keep=False)
    with (
        arm_pass.workspace.open_another() as workspace,
        replace(arm_pass, workspace=workspace).start_service(mounts, arm_pass.env) as service,
        service.client() as client,
    ):
        yield BaseService(service, client, expected)


def _run_client(
    arm_pass: ArmPass, case: Case, faults: FaultInjector, on_claim: Callable[[], None]
) -> list[Row]:
    """Run the client in a sandbox that has the proxy where a service would be, and no replica."""
    workspace = arm_pass.workspace
    log = arm_pass.log
    with contextlib.ExitStack() as stack:
        folders = {name: stack.enter_context(workspace.temporary_folder()) for name in ("io", "later", "run")}
        stack.enter_context(serve_proxy(folders["run"] / "service.sock", faults))
        mounts = arm_pass.arm_mounts() | {name: Mount(folder, "keep") for name, folder in folders.items()}
        with_the_case = Exchange(folders["io"], {"GATEBOT_CASES": write_objects([case.question()])}, "jsonl")
        with_no_case = Exchange(folders["later"], {"GATEBOT_CASES": b""}, "jsonl")
        env = {**arm_pass.arm_env, **choose_service_variables(workspace.inside("run"))}
        with (
            arm_pass.open_sandbox_without_replica(mounts, env) as sandbox,
            arm_pass.supervise(sandbox, log) as supervisor,
            arm_pass.limit.running(),
        ):
            supervisor.control.send_request("bridge")
            supervisor.run(arm_pass.make_run_command(with_the_case, "io"), log)
            if not workspace.sandbox.confines:  # then the folder has been moved into place
                with_the_case.folder = workspace.inside("io")
            # Read the claim now, or the second run could take it back.
            rows = with_the_case.read_rows("run", {case.id}, log)
            on_claim()
            # A client is started again some time later, and may then deliver what it queued.
            faults.recover()
            with name_phase("when it was started again with no cases"):
                supervisor.run(arm_pass.make_run_command(with_no_case, "later"), log)
        return rows
