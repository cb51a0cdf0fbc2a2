"""Turning lists of shown and private paths into bubblewrap's view of the machine."""

from collections.abc import Collection, Mapping
from pathlib import Path

from gatebot.sandbox.toolchain import SYSTEM_FOLDERS, trace_links

ROOT = Path("/")
# Inside a system folder, and readable there if gatebot runs as root.
SYSTEM_SECRETS = tuple(
    Path("/etc", name)
    for name in ("shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private", "sudoers", "sudoers.d")
)


def build_view_arguments(shown: Collection[Path], private: Collection[Path]) -> list[str]:
    """Return the arguments that make bubblewrap show `shown` and hide `private`.

    The nearest listed path above a file decides. So a virtual environment inside a private checkout shows, and a
    checkout in /opt does not.
    """
    visibility = {path.resolve(): True for path in shown}
    for path in _find_hidden_paths(private):
        visibility[path] = False
    visibility[ROOT] = False
    links = {link for path in shown for link in trace_links(path)}

    arguments: list[str] = []
    for path in sorted({*visibility, *links}):  # folders before what is in them
        already_visible = _is_in_visible_folder(path, visibility)
        if path in links:
            if not already_visible:
                arguments += ["--symlink", str(path.readlink()), str(path)]
        elif visibility[path] and not already_visible:
            arguments += _show_path(path)
        elif already_visible and not visibility[path]:
            arguments += _hide_path(path)
    return arguments


def _find_hidden_paths(private: Collection[Path]) -> set[Path]:
    """Return the real paths to hide. A whole system folder is never one, since nothing would run without it."""
    real_paths = {path.resolve() for path in (*private, *SYSTEM_SECRETS)}
    return {path for path in real_paths if _is_reachable(path) and path not in SYSTEM_FOLDERS}


def _is_reachable(path: Path) -> bool:
    try:
        return path.exists()
    except PermissionError:  # then it is out of an arm's reach as well
        return False


def _is_in_visible_folder(path: Path, visibility: Mapping[Path, bool]) -> bool:
    for parent in path.parents:
        if parent in visibility:
            return visibility[parent]
    return False


def _show_path(path: Path) -> list[str]:
    if path.is_relative_to("/dev"):  # a GPU, named in `mounts`
        return ["--dev-bind", str(path), str(path)]
    return ["--ro-bind", str(path), str(path)]


def _hide_path(path: Path) -> list[str]:
    if path.is_dir():
        return ["--tmpfs", str(path)]
    return ["--ro-bind", "/dev/null", str(path)]
