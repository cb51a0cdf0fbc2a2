"""Writes the files that a repository lacks, and overwrites none."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.files import decode, read_bytes, write_atomically
from gatebot.git import Repository
from gatebot.git.refs import read_symbolic_ref
from gatebot.git.remote import read_origin_url
from gatebot.github.workflows.templates import WorkflowSettings, render_workflow
from gatebot.init.configuration import load_offered_config, render_first_configuration
from gatebot.init.tree import FileTree
from gatebot.init.workflow_settings import USUAL_WORKFLOWS, fit_settings, locate_workflow
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.model.parse import MAX_CONFIG_BYTES, parse_config


class InitOptions(NamedTuple):
    """What the flags of `gatebot init` ask for."""

    settings: WorkflowSettings
    agents: Sequence[str]  # their logins
    extra_workflows: Sequence[str]


class InitResult(NamedTuple):
    """What `gatebot init` did."""

    config: Config
    offered: Config | None  # the same with its marked lines turned on
    settings: WorkflowSettings  # that the workflows were rendered with
    written: list[str]
    kept: list[str]  # the files that were already there
    differing: list[str]  # those of them that are not what would have been written
    has_origin: bool


def set_up_repository(
    repository: Repository, options: InitOptions, ask_for_agents: Callable[[], Sequence[str]]
) -> InitResult:
    """Write gatebot.toml and each workflow, unless it exists.

    Everything is rendered before anything is written, so an error does not leave half of a set-up.
    """
    root = repository.root
    if root == repository.git_dir:
        raise GateError("not-a-repository", "This repository has no work tree.", "Run it in a clone.")
    if _is_taken(root / CONFIG_FILE):
        config_text = decode(read_bytes(root / CONFIG_FILE, MAX_CONFIG_BYTES), CONFIG_FILE)
    else:
        config_text = render_first_configuration(FileTree(repository), options.agents or ask_for_agents())
    config = parse_config(config_text)
    offered = load_offered_config(config_text)
    # The workflows fit what is offered too, so that turning it on needs no new ones.
    settings = fit_settings(options.settings, offered or config)
    settings = replace(settings, branch=_find_default_branch(repository))
    files = {CONFIG_FILE: config_text}
    for name in (*USUAL_WORKFLOWS, *options.extra_workflows):
        files[locate_workflow(name)] = render_workflow(name, settings)

    kept = [path for path in files if _is_taken(root / path)]
    differing = [path for path in kept if path != CONFIG_FILE and not _has_text(root / path, files[path])]
    missing = [path for path in files if path not in kept]
    for path in missing:
        write_atomically(root / path, files[path])
    has_origin = bool(read_origin_url(repository))
    return InitResult(config, offered, settings, missing, kept, differing, has_origin)


def _find_default_branch(repository: Repository) -> str:
    """Return origin's default branch, or else main or master, or else the branch that is checked out."""
    origin_head = read_symbolic_ref(repository, "refs/remotes/origin/HEAD")
    if origin_head:
        return origin_head.removeprefix("refs/remotes/origin/")
    for name in ("main", "master"):
        if repository.has_commit(f"refs/heads/{name}"):
            return name
    return read_symbolic_ref(repository, "HEAD").removeprefix("refs/heads/") or "main"


def _is_taken(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _has_text(path: Path, text: str) -> bool:
    return path.is_file() and read_bytes(path).replace(b"\r\n", b"\n") == text.encode()
