"""`gatebot init`: write what is missing, and say what is left to do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.files import decode, read_bytes, write_atomically
from gatebot.git import Repository
from gatebot.github.api.statuses import GATE
from gatebot.github.workflows.templates import Settings, render
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.model.parse import MAX_CONFIG_BYTES, parse_config
from gatebot.onboarding.action import PLACEHOLDER
from gatebot.onboarding.configuration import first_configuration
from gatebot.onboarding.tree import Tree
from gatebot.onboarding.workflows import USUAL, fitted, path_of
from gatebot.text import first_few, printable


class Wishes(NamedTuple):
    settings: Settings  # as far as the flags decide them
    agents: Sequence[str]
    extras: Sequence[str]  # workflows beside the usual ones


class Done(NamedTuple):
    written: list[str]
    skipped: dict[str, str]  # with what to know about each
    next: list[str]


def set_up(repository: Repository, wishes: Wishes, ask_for_agents: Callable[[], Sequence[str]]) -> Done:
    """Everything is rendered before anything is written, so a refusal leaves no half of a set-up."""
    root = repository.root
    if root == repository.git_dir:
        raise GateError("not-a-repository", "This repository has no work tree.", "Run it in a clone.")
    if _taken(root / CONFIG_FILE):
        text = decode(read_bytes(root / CONFIG_FILE, MAX_CONFIG_BYTES), CONFIG_FILE)
    else:
        text = first_configuration(Tree(repository), list(dict.fromkeys(wishes.agents or ask_for_agents())))
    config = parse_config(text)
    settings = replace(fitted(wishes.settings, config), branch=_default_branch(repository))
    workflows = {path_of(name): render(name, settings) for name in (*USUAL, *wishes.extras)}

    written, skipped = [], {}
    for path, content in ({CONFIG_FILE: text} | workflows).items():
        if not _taken(root / path):
            write_atomically(root / path, content)
            written.append(path)
        elif path == CONFIG_FILE:
            skipped[path] = "which exists."
        elif (root / path).is_file() and read_bytes(root / path).replace(b"\r\n", b"\n") == content.encode():
            skipped[path] = "which is up to date."
        else:
            skipped[path] = "which differs. For a new one, move it aside and run `gatebot init` again."
    return Done(written, skipped, list(_next_steps(config, wishes._replace(settings=settings), written)))


def _default_branch(repository: Repository) -> str:
    def target(ref: str) -> str:
        return (
            repository.git("symbolic-ref", "--quiet", ref, check=False)
            .stdout.decode(errors="replace")
            .strip()
        )

    usual = (name for name in ("main", "master") if repository.has_commit(f"refs/heads/{name}"))
    return (
        target("refs/remotes/origin/HEAD").removeprefix("refs/remotes/origin/")
        or next(usual, "")
        or target("HEAD").removeprefix("refs/heads/")
        or "main"
    )


def _taken(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _next_steps(config: Config, wishes: Wishes, written: list[str]) -> Iterator[str]:
    settings = wishes.settings
    if settings.action == PLACEHOLDER and set(written) - {CONFIG_FILE}:
        yield (
            f"The workflows cannot run yet. In each, replace {PLACEHOLDER} with the repository and "
            "commit that you take gatebot from. (--action does that for you.)"
        )
    if unlisted := [login for login in wishes.agents if login not in config.scope.authors]:
        yield f"Add {first_few(unlisted)} to scope.authors in {CONFIG_FILE}."
    elif not config.scope.authors and config.scope.others == "skip":
        yield f"Put your agent's login in scope.authors in {CONFIG_FILE}."
    if CONFIG_FILE in written:
        yield f"In {CONFIG_FILE}, list what to protect, and describe a suite."
    if path_of("gate") in written:
        yield f"Put your toolchain's steps at the marked place in {path_of('gate')}."
    if settings.secrets:
        yield f"Create the secrets, and name them in a suite's `env`: {first_few(settings.secrets)}."
    if tokens := settings.snapshot_tokens + settings.holdout_tokens:
        yield f"Create the secrets that `token_env` names: {first_few(tokens)}."
    if config.confirm:
        yield (
            "Create the secret GATEBOT_LEDGER_KEY (`openssl rand -hex 32`), and add a ruleset that blocks "
            f"force pushes to {printable(config.confirm.branch)} and its deletion."
        )
    if settings.hardened:
        yield "In a public repository, allow pull_request_target in the Actions policy."
    if settings.app:
        yield "Create the environment `gatebot`, with your App's GATEBOT_APP_CLIENT_ID and GATEBOT_APP_KEY."
    if "release" in wishes.extras:
        yield "Create the environment `release`, with the secret GATEBOT_SIGNING_KEY. See docs/deployment.md."
    if "canary" in wishes.extras:
        yield f"Commit a calibration (`gatebot calibrate`), and put your toolchain's steps in {path_of('canary')}."
    yield "Add `/.github/ @LOGIN` to .github/CODEOWNERS, naming a maintainer."
    if written:
        yield "Commit these files, and merge them from a branch outside evolve/ and auto/."
    yield f"In Settings > Rules > Rulesets, make `{GATE}` a required check, and require review from code owners."
    yield "Run `gatebot doctor`, with GITHUB_TOKEN set so that it checks those settings too."
