"""The `gatebot` command, and the one place where a failure becomes a message and an exit code."""

import gc
import importlib
import os
import sys
import traceback
from types import ModuleType
from typing import Any, NoReturn

import click
from click.shell_completion import CompletionItem

from gatebot import __version__
from gatebot.cli.memory import fit_memory_limit
from gatebot.cli.output import OutputMode, convert_to_gate_error, finish_verdict
from gatebot.cli.signals import interrupt_on_signals
from gatebot.sandbox.holdout_keys import HOLDOUT_KEY_VARIABLE, hide_keys

# Each command's summary, under its job and in the order of the help text. A command is defined in the module
# of its name, which is imported only to run it: some take a second to import. A test keeps the summaries equal
# to the docstrings.
COMMANDS_BY_JOB = {
    "Set up": {
        "demo": "Build an example repository and gate its pull requests.",
        "init": "Write gatebot.toml and the workflows.",
        "doctor": "Check the set-up, and with GITHUB_TOKEN or GH_TOKEN the repository's settings too.",
        "calibrate": "Measure each suite's noise, write its calibration, and advise on its settings.",
    },
    "Gate a branch": {
        "gate": "Protect the exam, run both arms, and judge the difference.",
        "protect": "Check that merging HEAD into BASE leaves the exam alone.",
        "staged": "Warn if the next commit changes a protected path.",
        "validate": "Check JSON files against a schema.",
    },
    "Run a local loop": {
        "try": "Keep or discard one step of a loop: HEAD against its parent, under BASE's exam.",
        "history": "Measure each commit of a branch under BASE's exam, and show what made the gain.",
    },
    "Keep the exam": {
        "cases": "Add, validate, freeze, count and mine cases.",
        "split": "Seal, show or rotate the cases that are held out.",
        "ledger": "Show the attempts at confirmation, and how many are left.",
        "replica": "Freeze data as a snapshot, and work with a replica of it.",
        "canary": "Check three passes of the default branch against its calibrations.",
        "band": "Print the gain that a metric must exceed under the band rule: twice its SD.",
    },
    "Measure without a pull request": {
        "compare": "Apply the paired rule to two files of results.",
        "ablate": "Measure one commit with a feature on or off, with no pull request.",
    },
    "Release": {
        "release": "Bind a passing run to its tree, sign it, and verify it.",
        "freshness": "Say whether a run or a release artifact is still good.",
    },
    "Run a gate in stages": {
        "plan": "Stage 1: protect the exam and freeze what will run.",
        "run": "Stage 2: run the rounds that are unfinished.",
        "judge": "Stage 3: decide, and write RUN/verdict.json.",
        "report": "Stage 4: show the verdict, and write RUN/comment.md and RUN/report.html.",
        "status": "Show how far each shard and the confirmation have come.",
        "cancel": "Stop a run's workers, for good.",
        "github": "The steps that the GitHub action calls.",
    },
}
COMMANDS = {name: summary for commands in COMMANDS_BY_JOB.values() for name, summary in commands.items()}


class RootGroup(click.Group):
    """The top-level group. It loads commands lazily, and reports whatever they raise."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = "try_step" if cmd_name == "try" else cmd_name  # a word of Python's own cannot name a function
        module = _import_without_collecting(f"gatebot.cli.{name}")
        command: click.Command = getattr(module, name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands by job. click would import each, and cut its summary short instead of wrapping it."""
        width = max(map(len, COMMANDS))  # so that the summaries of all the jobs line up
        for job, commands in COMMANDS_BY_JOB.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in commands.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """Offer commands and options for a shell to complete, without importing any command."""
        names = [name for name in COMMANDS if name.startswith(incomplete)]
        commands = [CompletionItem(name, help=COMMANDS[name]) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Read --json and --verbose before parsing, so that they apply to a usage error too."""
        flags = args[: args.index("--")] if "--" in args else args
        ctx.obj = OutputMode(json="--json" in flags, verbose="--verbose" in flags)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            _exit_with_error(ctx, error)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command, and turn a signal or an exception into a message and an exit code."""
        try:
            fit_memory_limit()
            # Whether or not this commit's configuration names the key: an older base does not.
            with interrupt_on_signals(), hide_keys([HOLDOUT_KEY_VARIABLE]):
                return super().invoke(ctx)
        except click.exceptions.Exit:
            raise
        except BrokenPipeError:  # the reader left; click would exit 1, which means "blocked"
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(2)
        except (Exception, KeyboardInterrupt) as error:
            _exit_with_error(ctx, error)


def _import_without_collecting(name: str) -> ModuleType:
    """Import a module, and keep the cycle collector off all that it loads, which lasts as long as the process."""
    if name in sys.modules:
        return sys.modules[name]
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def _exit_with_error(ctx: click.Context, error: BaseException) -> NoReturn:
    # The models are too slow to import for `gatebot --version`.
    from gatebot.model.base import Reason
    from gatebot.model.verdict import Verdict

    if isinstance(error, click.UsageError) and not ctx.obj.json:
        raise error  # click prints it, with the command's usage
    if ctx.obj.verbose:
        traceback.print_exception(error)
    finish_verdict(Verdict.stopped(Reason.of(convert_to_gate_error(error))))


@click.group(
    cls=RootGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="gatebot")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Did this pull request make the system better, without touching the exam?

    Exit codes: 0 pass, 1 blocked, 2 gatebot could not decide.

    \b
    Examples:
      gatebot demo
      gatebot init --agent 'my-agent[bot]'
      gatebot gate origin/main evolve/faster-index
    """
    if os.environ.get("NO_COLOR"):
        ctx.color = False
