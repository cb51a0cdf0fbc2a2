"""What of this machine can change the result of a command, for the keys of the cache."""

import os
import platform
from pathlib import Path

from gatebot import __version__
from gatebot.arm.workspace import Workspace
from gatebot.cache import fingerprint_folder
from gatebot.model.base import digest_json
from gatebot.model.config import Config
from gatebot.text import storable


def fingerprint_machine(config: Config, workspace: Workspace, python_path: list[Path]) -> str:
    """Return a digest of the toolchain, the sandbox and the `mounts` folders as they are now."""
    # Installing or upgrading a program or a package changes the time of the folder that it is in.
    folders = [*map(Path, workspace.toolchain["PATH"].split(os.pathsep)), *python_path]
    mounts = [Path(mount).expanduser().resolve() for mount in config.sandbox.mounts]
    return digest_json(
        {
            "gatebot": __version__,
            "system": platform.machine(),
            "sandboxed": workspace.sandbox.confines,
            "variables": {name: storable(value) for name, value in workspace.toolchain.items()},
            "programs": [str(folder.stat().st_mtime_ns) for folder in folders if os.access(folder, os.F_OK)],
            "mounts": [fingerprint_folder(mount, by_inode=True)[0] for mount in mounts if mount.exists()],
        }
    )
