"""`gatebot init`."""

import re
import sys
from collections.abc import Callable
from pathlib import Path

import click

from gatebot.cli.output import CliCommand, finish, get_output_mode
from gatebot.git import Repository
from gatebot.github.workflows.templates import DEFAULT_RUNNER, WorkflowSettings
from gatebot.init.action import find_default_action
from gatebot.init.next_steps import list_next_steps, render_init_result
from gatebot.init.set_up import InitOptions, set_up_repository
from gatebot.text import printable


def _build_pattern_type(pattern: str, meaning: str) -> Callable[[str], str]:
    """Return a click type that accepts what matches `pattern`, and gives the pattern's first group."""

    def convert(value: str) -> str:
        match = re.fullmatch(pattern, value.strip(), re.ASCII)
        if not match:
            raise click.BadParameter(f'"{printable(value, 100)}" is not {meaning}.')
        return match[1]

    return convert


# Neither pattern lets a value break out of its place in YAML or TOML.
LOGIN = _build_pattern_type(r"@?(\w[\w.-]*(?:\[bot\])?)", "a login, such as my-agent or my-app[bot]")
LABEL = _build_pattern_type(r"(\w[\w .-]*)", "a runner's label, such as self-hosted")


@click.command(cls=CliCommand)
@click.option(
    "--action", metavar="OWNER/REPO@REF", help="The repository and commit to take gatebot's action from."
)
@click.option("--agent", type=LOGIN, multiple=True, metavar="LOGIN", help="Your agent's login. Repeatable.")
@click.option(
    "--runs-on", type=LABEL, default=DEFAULT_RUNNER, metavar="LABEL", help=f"By default, {DEFAULT_RUNNER}."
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
    if action is None:
        action = find_default_action()
    settings = WorkflowSettings(action, runs_on, tuple(dict.fromkeys(secret)), hardened=hardened, app=app)
    options = InitOptions(settings, agent, [name for name, wanted in extras.items() if wanted])
    result = set_up_repository(Repository.open(Path.cwd()), options, _ask_for_agent)
    steps = list_next_steps(options, result)
    fields = {"written": result.written, "skipped": result.kept, "next": steps}
    finish(render_init_result(result, steps), fields)


def _ask_for_agent() -> list[str]:
    """Ask for the agent's login, if a person is there to answer. Return a list of it, or an empty one."""
    if get_output_mode().json or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return []
    question = "The login that your agent opens pull requests with (Enter to add it later)"
    try:
        login = click.prompt(question, "", show_default=False, err=True, value_proc=_parse_answer)
    except click.Abort:
        raise KeyboardInterrupt from None
    return [login] if login else []


def _parse_answer(answer: str) -> str:
    return LOGIN(answer) if answer.strip() else ""
