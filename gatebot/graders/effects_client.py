"""One case of the `effects` grader: the arm's client, a faulty proxy, and a service from the base."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import httpx

from gatebot.arm.arm_pass import Sitting
from gatebot.arm.exchange import Exchange
from gatebot.arm.workspace import Installation
from gatebot.errors import Failed
from gatebot.formats.rows import Row
from gatebot.graders import effects
from gatebot.graders.fault_proxy import NEED_A_DECOY, PATIENCE_SECONDS, Backing, Faults, proxying
from gatebot.graders.labels import Unusable
from gatebot.jsonl import write_objects
from gatebot.model.case import Case
from gatebot.replica.service import Service, keeping, service_variables
from gatebot.sandbox.box import Mount
from gatebot.sandbox.step import during
from gatebot.text import printable


def try_client(sitting: Sitting, base: Installation, env: Mapping[str, str], case: Case) -> list[Row]:
    """The client's row, with what was measured of it. `env` is the service's."""
    labels = effects.Labels.of(case)
    truth = labels.expected
    with contextlib.ExitStack() as stack:

        def backing() -> tuple[Backing, Callable[[], list[Any]]]:
            bench = replace(sitting.bench, workspace=stack.enter_context(sitting.bench.workspace.beside()))
            service = stack.enter_context(bench.service(base.mounts(keep=False), env, sitting.service_log))
            client = stack.enter_context(service.client())
            held = partial(_held, service, client, truth.read)
            return Backing(client, lambda: sum(found for found, _ in effects.copies(truth, held()))), held

        service, held = backing()
        if effects.is_persisted(truth, held()):
            raise Failed(
                "invalid-cases",
                f"the service holds the items of case {printable(case.id, 80)} before the client runs.",
                "Expect something that the snapshot lacks.",
            )
        faults = Faults(labels.fault, service, backing()[0] if labels.fault in NEED_A_DECOY else None)
        held_then: list[Any] = []
        rows = sitting.timed_by_case(
            [case.id], lambda: _client_rows(sitting, case, faults, lambda: held_then.extend(held()))
        )
        for row in rows:
            try:
                if faults.dodged:
                    raise Unusable("its write worked only on one instance of the service, so it met no fault")
                if row.error is None:
                    claim = effects.claim_of(row.fields.get("output"))
                    row.measured = effects.measure(labels, claim, held_then, held())
            except Unusable as fault:
                row.error = str(fault)
    return rows


def _client_rows(sitting: Sitting, case: Case, faults: Faults, on_claim: Callable[[], None]) -> list[Row]:
    """The client's box has the proxy where a service would be, and no replica."""
    workspace, log = sitting.bench.workspace, sitting.log
    with contextlib.ExitStack() as stack:
        io, later, sockets, outside = (stack.enter_context(workspace.temporary_folder()) for _ in range(4))
        stack.enter_context(proxying(sockets / "service.sock", faults))
        mounts = sitting.installation.mounts(keep=False)
        mounts |= {
            name: Mount(folder, "keep") for name, folder in (("io", io), ("later", later), ("run", sockets))
        }
        exchange = Exchange(io, {"GATEBOT_CASES": write_objects([case.question()])}, "jsonl")
        nothing = Exchange(later, {"GATEBOT_CASES": b""}, "jsonl")
        env = {**sitting.env, **service_variables(workspace.inside("run"))}
        with (
            workspace.box(mounts, env, network=sitting.bench.suite.network) as box,
            keeping(box, outside / "door", log, ()) as keeper,
            sitting.limit.running(),
        ):
            keeper.control.order("bridge")
            keeper.run(sitting.step(exchange, "io"), log)
            # Now, or the second run could take the claim back. Without a sandbox, the folder has been moved.
            exchange.folder = io if workspace.sandbox.confines else workspace.inside("io")
            rows = exchange.rows("run", {case.id}, log)
            on_claim()
            # Once more with no cases, as a client is started again some time later: it may deliver what it queued.
            faults.recover()
            with during("when it was started again with no cases"):
                keeper.run(sitting.step(nothing, "later"), log)
        return rows


def _held(service: Service, client: httpx.Client, route: str) -> list[Any]:
    try:
        held = client.get(route, timeout=PATIENCE_SECONDS).raise_for_status().json()
    except (httpx.HTTPError, ValueError):
        held = None
    if not isinstance(held, list):
        raise Failed(
            "service-failed",
            f"the base's service did not answer GET {printable(route, 80)} with a JSON list.{service.log.last_words()}",
            service.log.pointer(),
        )
    return held
