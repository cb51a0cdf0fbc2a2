"""What of this machine the arms may see."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.model.config import Config
from gatebot.sandbox.bubblewrap import Bubblewrap
from gatebot.sandbox.environment import is_checkouts_own, toolchain
from gatebot.sandbox.toolchain import toolchain_paths
from gatebot.sandbox.view import view_arguments
from gatebot.snapshot.cache import cache_folder


def machine_view(
    repository: Repository, commit: str, config: Config, env: Mapping[str, str], also_private: list[Path]
) -> list[str]:
    checkouts = _checkouts(repository)
    # A link on PATH can lead into a checkout, whose folders are no toolchain however they are laid out.
    shown = {
        path for path in toolchain_paths(env) if not any(is_checkouts_own(path, each) for each in checkouts)
    }
    shown.update(_mounts(repository, commit, config, checkouts))
    return view_arguments(shown, [*also_private, *checkouts, *_private(repository, config)])


def sandbox_problem(folder: Path) -> GateError | None:
    """Why a run in `folder` would have no sandbox, if it would not."""
    with tempfile.TemporaryDirectory(prefix="gatebot-") as scratch:
        try:
            Bubblewrap(Path(scratch), view_arguments(toolchain_paths(toolchain(folder)), []))
        except GateError as problem:
            return problem
    return None


def _checkouts(repository: Repository) -> list[Path]:
    listing = os.fsdecode(repository.git("worktree", "list", "--porcelain", "-z").stdout).split("\0")
    others = (Path(line.removeprefix("worktree ")) for line in listing if line.startswith("worktree "))
    return [path.resolve() for path in (repository.root, *others)]


def _private(repository: Repository, config: Config) -> Iterator[Path]:
    """What stays hidden even if it lies inside a folder that is shown."""
    yield from (
        repository.git_dir,
        repository.common_dir,
        Path.home(),
        Path(tempfile.gettempdir()),
        cache_folder(),
    )
    yield from (
        Path(os.environ[name]) for name in ("RUNNER_TEMP", "GITHUB_WORKSPACE") if os.environ.get(name)
    )
    holdouts = [suite.holdout.source for suite in config.suites.values() if suite.holdout]
    live_data = [replica.snapshot for replica in config.replicas.values()]
    yield from (Path(source) for source in (*holdouts, *live_data) if source.startswith("/"))


def _mounts(repository: Repository, commit: str, config: Config, checkouts: list[Path]) -> Iterator[Path]:
    for mount in config.sandbox.mounts:
        path = Path(mount).expanduser()
        if not path.exists():
            raise GateError(
                "missing-mount",
                f"sandbox.mounts names {mount}, which does not exist.",
                "Create it, or take it off.",
            )
        inside = (
            path.resolve().relative_to(each) for each in checkouts if path.resolve().is_relative_to(each)
        )
        if any(repository.entries(commit, str(folder)) for folder in inside):
            raise GateError(
                "invalid-config",
                f"sandbox.mounts names {mount}, which holds committed files and so may hold the answers.",
                "Take it off: each arm has its own copy of what it may see.",
            )
        yield path
