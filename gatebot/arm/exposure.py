"""Deciding which of this machine's files the arms may see."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from gatebot.cache import locate_cache_folder
from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.model.config import Config
from gatebot.sandbox.actions_runner import find_runner_paths
from gatebot.sandbox.bubblewrap import Bubblewrap
from gatebot.sandbox.toolchain import find_toolchain_paths
from gatebot.sandbox.variables import is_project_path, read_toolchain_variables
from gatebot.sandbox.view import build_view_arguments


def build_machine_view(
    repository: Repository, commit: str, config: Config, env: Mapping[str, str], also_private: list[Path]
) -> list[str]:
    """Return bubblewrap's arguments for a run: they show the toolchain and `sandbox.mounts`, and hide the answers."""
    checkouts = [path.resolve() for path in (repository.root, *repository.list_checkouts())]
    shown = set()
    for path in find_toolchain_paths(env):
        # A link on PATH can lead into a checkout, whose folders are no toolchain however they are laid out.
        if not any(is_project_path(path, checkout) for checkout in checkouts):
            shown.add(path)
    for mount in config.sandbox.mounts:
        shown.add(_check_mount(repository, commit, mount, checkouts))
    private = [*also_private, *checkouts, *_find_private_paths(repository, config)]
    return build_view_arguments(shown, private)


def find_sandbox_error(folder: Path) -> GateError | None:
    """Try the sandbox that a run in `folder` would have. Return the error if it does not work."""
    with tempfile.TemporaryDirectory(prefix="gatebot-") as scratch:
        try:
            shown = find_toolchain_paths(read_toolchain_variables(folder))
            Bubblewrap(Path(scratch), build_view_arguments(shown, []))
        except GateError as error:
            return error
    return None


def _find_private_paths(repository: Repository, config: Config) -> Iterator[Path]:
    """Yield what stays hidden even if it lies inside a folder that is shown."""
    yield repository.git_dir
    yield repository.common_dir
    yield Path.home()
    yield Path(tempfile.gettempdir())
    yield locate_cache_folder()
    yield from find_runner_paths()
    holdouts = [suite.holdout.source for suite in config.suites.values() if suite.holdout]
    live_data = [replica.snapshot for replica in config.replicas.values()]
    for source in (*holdouts, *live_data):
        if source.startswith("/"):
            yield Path(source)


def _check_mount(repository: Repository, commit: str, mount: str, checkouts: list[Path]) -> Path:
    """Return the path that an entry of `sandbox.mounts` names. Raise if it is missing or has committed files."""
    path = Path(mount).expanduser()
    if not path.exists():
        raise GateError(
            "missing-mount",
            f"sandbox.mounts names {mount}, which does not exist.",
            "Create it, or take it off.",
        )
    real_path = path.resolve()
    for checkout in checkouts:
        if not real_path.is_relative_to(checkout):
            continue
        if repository.list_entries(commit, str(real_path.relative_to(checkout))):
            raise GateError(
                "invalid-config",
                f"sandbox.mounts names {mount}, which holds committed files and so may hold the answers.",
                "Take it off: each arm has its own copy of what it may see.",
            )
    return path
