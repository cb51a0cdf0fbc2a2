"""The sandbox: new namespaces that contain the toolchain, the mounts, and nothing else."""

import contextlib
import os
import pwd
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from gatebot.errors import GateError
from gatebot.files import remove_tree
from gatebot.sandbox.copying import copy_tree
from gatebot.sandbox.mounts import Mount
from gatebot.sandbox.process import Launch
from gatebot.text import printable

NOBODY = "65534"
PASSWORD_FILE = Path("/etc/passwd")
ISOLATION = (
    *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--hostname", "gatebot"),
    *("--proc", "/proc", "--dev", "/dev", "--dir", "/tmp", "--dir", "/var/tmp"),
)
HOW_TO_GET_ONE = (
    "Install bubblewrap (`apt-get install bubblewrap`, or from conda-forge) on Linux. On Ubuntu 24.04 and later, "
    "also run `sysctl kernel.apparmor_restrict_unprivileged_userns=0`; in a container, allow user namespaces."
)


class Bubblewrap:
    """The sandbox on Linux."""

    confines = True
    private_pids = True  # by --unshare-all
    root = Path("/gatebot")

    def __init__(self, scratch: Path, view: list[str]) -> None:
        """Try the sandbox at once, and raise `no-sandbox` unless it works."""
        program = shutil.which("bwrap")
        if not program:
            raise GateError("no-sandbox", "There is no sandbox: bwrap is not on PATH.", HOW_TO_GET_ONE)
        # Root has no powers in there anyway, and servers such as PostgreSQL refuse to run under its name.
        user = ["--unshare-user", "--uid", NOBODY, "--gid", NOBODY] if os.geteuid() == 0 else []
        self._command = [program, *ISOLATION, *user, *view]
        self._command += [
            "--ro-bind",
            str(_write_password_file(scratch, self.root / "home")),
            str(PASSWORD_FILE),
        ]
        self._scratch = scratch
        self._has_overlays = not self._find_problem(_overlay_arguments(scratch, self.root))
        if self._has_overlays:
            return
        problem = self._find_problem([])
        if problem:
            raise GateError("no-sandbox", f"The sandbox does not work: {printable(problem)}.", HOW_TO_GET_ONE)

    def _find_problem(self, arguments: list[str]) -> str | None:
        """Run an empty command with these arguments, and return why that failed, if it did."""
        command = [*self._command, *arguments, "/bin/sh", "-c", ":"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode == 0:
            return None
        printed = done.stderr.decode(errors="replace").strip().rstrip(".")
        return printed or f"bwrap exited with status {done.returncode}"

    @contextlib.contextmanager
    def open(self, mounts: Mapping[str, Mount], network: bool) -> Iterator[Launch]:
        command = list(self._command)
        if network:
            command.append("--share-net")
        with contextlib.ExitStack() as undo:
            for name, mount in mounts.items():
                target = self.root / name
                if mount.writes == "keep":
                    command += ["--bind", str(mount.source), str(target)]
                elif mount.writes == "refuse":
                    command += ["--ro-bind", str(mount.source), str(target)]
                elif self._has_overlays:
                    command += _overlay_arguments(mount.source, target)
                else:
                    copy = Path(tempfile.mkdtemp(prefix="", dir=self._scratch))
                    undo.callback(remove_tree, copy)
                    copy_tree(mount.source, copy)
                    command += ["--bind", str(copy), str(target)]
            yield Launch([*command, "--chdir", str(self.root / "tree"), "--"], Path("/"), {})

    def shield_command(self, launch: Launch) -> Launch:
        # The first process of a pid namespace gets no signal from inside it.
        program, *arguments = launch.argv
        return launch._replace(argv=[program, "--as-pid-1", *arguments])


def _write_password_file(folder: Path, home: Path) -> Path:
    """Write a password file that gives the sandbox's user this home. Java and ssh look there, and not at HOME."""
    user_id = os.geteuid() or int(NOBODY)
    group_id = os.getegid() if os.geteuid() else NOBODY
    try:
        name = pwd.getpwuid(user_id).pw_name
    except KeyError:  # as in some containers
        name = "gatebot"
    own_line = f"{name}:x:{user_id}:{group_id}::{home}:/bin/sh\n"
    path = folder / "passwd"
    path.write_bytes(os.fsencode(own_line) + PASSWORD_FILE.read_bytes())  # the first line for a user counts
    return path


def _overlay_arguments(source: Path, target: Path) -> list[str]:
    """Return the arguments that show a folder and discard writes to it. They need bubblewrap 0.11 or later."""
    # An overlay's top folder would not get the mode of the one beneath it.
    return ["--overlay-src", str(source), "--tmp-overlay", str(target), "--chmod", "0700", str(target)]
