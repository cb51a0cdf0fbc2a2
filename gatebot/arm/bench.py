"""What one suite's commands run on: a fresh replica, its service, and the variables that lead to them."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gatebot.arm.workspace import Workspace
from gatebot.model.replica import Replica
from gatebot.model.suite import Suite
from gatebot.sandbox.box import Box, Mount
from gatebot.sandbox.log import Log
from gatebot.sandbox.step import during

if TYPE_CHECKING:
    from gatebot.replica.service import Service


class Frozen(NamedTuple):
    """A replica's settings, and the verified snapshot that each instance of it starts from."""

    settings: Replica
    folder: Path
    digest: str


@dataclass(frozen=True)
class Bench:
    workspace: Workspace
    suite: Suite
    replica: Frozen | None

    @property
    def has_service(self) -> bool:
        return bool(self.replica and self.replica.settings.start)

    @contextlib.contextmanager
    def box(self, mounts: Mapping[str, Mount], env: Mapping[str, str]) -> Iterator[Box]:
        if self.replica:
            settings, folder, digest = self.replica
            mounts = {**mounts, "replica": Mount(folder, "discard" if settings.writable else "refuse")}
            env = {
                **env,
                "GATEBOT_REPLICA": str(self.workspace.inside("replica")),
                "GATEBOT_SNAPSHOT": digest,
            }
        with self.workspace.box(mounts, env, network=self.suite.network) as box:
            yield box

    @contextlib.contextmanager
    def service(
        self, mounts: Mapping[str, Mount], env: Mapping[str, str], log: Log, *other_logs: Log
    ) -> Iterator["Service"]:
        from gatebot.replica.service import keeping, service_variables  # httpx is slow to import

        assert self.replica
        with (
            self.workspace.temporary_folder() as outside,
            self.box(mounts, {**env, **service_variables(self.workspace.inside("run"))}) as box,
            keeping(box, outside / "door", log, other_logs) as service,
        ):
            service.start(self.replica.settings)
            yield service

    def restart(self, service: "Service") -> None:
        """In the same box, and so on the same replica."""
        assert self.replica
        service.control.order("end", self.suite.restart == "kill")
        with during("after the restart"):
            service.start(self.replica.settings)
