"""The `gatebot` command, and the one place where a failure becomes a message and an exit code."""

import importlib
import os
import signal
import sys
import traceback
from types import FrameType
from typing import Any, NoReturn

import click

from gatebot import __version__
from gatebot.cli.output import Mode, explained, finish_verdict

# Each command's module, in the order of the help text.
COMMANDS = {
    "demo": "demo",
    "init": "init",
    "doctor": "doctor",
    "protect": "gate",
    "staged": "gate",
    "gate": "gate",
    "compare": "compare",
    "ablate": "ablate",
    "plan": "stages",
    "run": "stages",
    "judge": "stages",
    "report": "stages",
    "status": "stages",
    "cancel": "stages",
    "replica": "replica",
    "validate": "validate",
    "release": "release",
    "freshness": "freshness",
    "calibrate": "calibration",
    "band": "calibration",
    "canary": "calibration",
    "cases": "cases",
    "split": "split",
    "ledger": "ledger",
    "github": "github",
}


class Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"gatebot.cli.{COMMANDS[cmd_name]}"), cmd_name
        )
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = {name: self.get_command(ctx, name) for name in COMMANDS}
        with formatter.section("Commands"):  # click would cut each summary short instead of wrapping it
            formatter.write_dl([(n, each.get_short_help_str(200)) for n, each in commands.items() if each])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = args[: args.index("--")] if "--" in args else args
        ctx.obj = Mode(json="--json" in flags, verbose="--verbose" in flags)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            _fail(ctx, error)

    def invoke(self, ctx: click.Context) -> Any:
        previous = {number: signal.signal(number, _interrupt) for number in (signal.SIGTERM, signal.SIGHUP)}
        try:
            return super().invoke(ctx)
        except click.exceptions.Exit:
            raise
        except BrokenPipeError:  # the reader left; click would exit 1, which means "blocked"
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(2)
        except (Exception, KeyboardInterrupt) as error:
            _fail(ctx, error)
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    raise KeyboardInterrupt  # unwinds like Ctrl-C, so that child processes are ended


def _fail(ctx: click.Context, error: BaseException) -> NoReturn:
    from gatebot.model.base import Reason
    from gatebot.model.verdict import Verdict

    if isinstance(error, click.UsageError) and not ctx.obj.json:
        raise error
    if ctx.obj.verbose:
        traceback.print_exception(error)
    finish_verdict(Verdict.stopped(Reason.of(explained(error))))


@click.group(cls=Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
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
