"""`gatebot init` and `gatebot doctor`."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gatebot.cli.output import Command, finish, mode
from gatebot.text import printable

if TYPE_CHECKING:
    from gatebot.onboarding.doctor import Checkup


def _like(pattern: str, meaning: str) -> Callable[[str], str]:
    """A type for click. None of these patterns admits a sign that means something to YAML or TOML."""

    def checked(value: str) -> str:
        if found := re.fullmatch(pattern, value.strip(), re.ASCII):
            return found[1]
        raise click.BadParameter(f'"{printable(value, 100)}" is not {meaning}.')

    return checked


LOGIN = _like(r"@?(\w[\w.-]*(?:\[bot\])?)", "a login, such as my-agent or my-app[bot]")
LABEL = _like(r"(\w[\w .-]*)", "a runner's label, such as self-hosted")


@click.command(cls=Command)
@click.option(
    "--action", metavar="OWNER/REPO@REF", help="The repository and commit to take gatebot's action from."
)
@click.option("--agent", type=LOGIN, multiple=True, metavar="LOGIN", help="Your agent's login. Repeatable.")
@click.option(
    "--runs-on", type=LABEL, default="ubuntu-latest", metavar="LABEL", help="By default, ubuntu-latest."
)
@click.option(
    "--secret", multiple=True, metavar="NAME", help="A secret that candidate code may read. Repeatable."
)
@click.option("--hardened", is_flag=True, help="Run the default branch's workflow, not the pull request's.")
@click.option("--app", is_flag=True, help="With --hardened: post the statuses as a GitHub App.")
@click.option("--release", is_flag=True, help="Add the workflow that signs a release for each tag.")
@click.option("--canary", is_flag=True, help="Add the workflow that checks the default branch each night.")
def init(
    action: str | None,
    agent: tuple[str, ...],
    runs_on: str,
    secret: tuple[str, ...],
    hardened: bool,
    app: bool,
    **extras: bool,  # each is named after its workflow
) -> None:
    """Write gatebot.toml and the workflows. Nothing is overwritten.

    \b
    Examples:
      gatebot init --agent 'my-agent[bot]'
      gatebot init --hardened --release --secret MODEL_KEY
    """
    from gatebot.git import Repository
    from gatebot.github.workflows.templates import Settings
    from gatebot.onboarding.action import default_action
    from gatebot.onboarding.init import Wishes, set_up

    action = default_action() if action is None else action
    settings = Settings(action, runs_on, tuple(dict.fromkeys(secret)), hardened=hardened, app=app)
    wishes = Wishes(settings, agent, [name for name, wanted in extras.items() if wanted])
    done = set_up(Repository.open(Path.cwd()), wishes, _ask_for_agent)
    lines = [f"Wrote {path}" for path in done.written]
    lines += [f"Kept {path}, {why}" for path, why in done.skipped.items()]
    lines += ["", "Next:", *(f"  {number}. {step}" for number, step in enumerate(done.next, 1))]
    finish("\n".join(lines), done._asdict() | {"skipped": list(done.skipped)})


def _ask_for_agent() -> list[str]:
    if mode().json or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return []
    question = "The login that your agent opens pull requests with (Enter to add it later)"
    try:
        login = click.prompt(
            question, "", show_default=False, err=True, value_proc=lambda v: v.strip() and LOGIN(v)
        )
    except click.Abort:
        raise KeyboardInterrupt from None
    return [login] if login else []


@click.command(cls=Command)
@click.option("--ref", metavar="REF", help="Check this commit. By default, the files as they are now.")
def doctor(ref: str | None) -> None:
    """Check the set-up, and with GITHUB_TOKEN or GH_TOKEN the repository's settings too.

    \b
    Example:
      gatebot doctor --ref origin/main
    """
    from gatebot.git import Repository
    from gatebot.model.base import Reason
    from gatebot.onboarding.doctor import examine
    from gatebot.onboarding.tree import open_tree

    tree = open_tree(Repository.open(Path.cwd()), ref)
    checkup = examine(tree, os.environ)
    checks = list(_checks(checkup))
    subject = f"commit {tree.commit[:12]}" if tree.commit else "the work tree"
    reasons = [
        finding for findings in checkup.values() for finding in findings if isinstance(finding, Reason)
    ]
    lines = [f"Checked {subject}:", *(line for check in checks for line in _lines(**check))]
    finish(
        "\n".join(lines) + "\n" * bool(reasons), {"commit": tree.commit or None, "checks": checks}, reasons
    )


def _checks(checkup: "Checkup") -> Iterator[dict[str, Any]]:
    from gatebot.model.base import Reason
    from gatebot.onboarding.findings import Remark, Unchecked

    for name, findings in checkup.items():
        kinds = set(map(type, findings))
        states = ((Reason, "failed"), (Unchecked, "open"), (Remark, "warning"))
        notes = [f"Not checked: {each.cause}." for each in findings if isinstance(each, Unchecked)]
        notes += [each.text for each in findings if isinstance(each, Remark)]
        yield {
            "name": name,
            "state": next((s for kind, s in states if kind in kinds), "passed"),
            "notes": notes,
        }


def _lines(name: str, state: Any, notes: list[str]) -> Iterator[str]:
    from gatebot.report.terminal import MARKS

    title, said = (
        f"  {MARKS[state]} {click.style(name.capitalize(), bold=True)}",
        printable(" ".join(notes), 2000),
    )
    if notes and state == "failed":  # the cause comes with the reasons, and a note must not be taken for it
        yield from (title, f"    {MARKS['warning']} {said}")
    else:
        yield f"{title}. {said}" if notes else title
