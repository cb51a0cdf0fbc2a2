"""What every command shares: `--json`, `--verbose`, and printing an answer with its exit code.

The models and views are imported inside the functions: they take longer to import than many commands do to run.
"""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import click

from gatebot.cli.progress import announce
from gatebot.errors import GateError
from gatebot.text import printable

if TYPE_CHECKING:
    from gatebot.model.base import Reason
    from gatebot.model.verdict import Verdict
    from gatebot.run_folder import RunFolder


@dataclass
class OutputMode:
    """Whether `--json` and `--verbose` were given."""

    json: bool = False
    verbose: bool = False


class CliCommand(click.Command):
    """A command that accepts the shared flags. The root group reads them, so that they apply to usage errors too."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.params += [
            click.Option(["--json"], is_flag=True, expose_value=False, help="Print one JSON document."),
            click.Option(["--verbose"], is_flag=True, expose_value=False, help="Show a traceback on errors."),
        ]


class CliGroup(click.Group):
    """A group whose commands accept the shared flags."""

    command_class = CliCommand


def get_output_mode() -> OutputMode:
    """Return the shared flags of the running command."""
    return click.get_current_context().ensure_object(OutputMode)


def finish_verdict(verdict: "Verdict") -> NoReturn:
    """Print a verdict, and exit with its status."""
    from gatebot.model.base import EXIT_CODES
    from gatebot.report import terminal

    if get_output_mode().json:
        _print_json(verdict.model_dump(mode="json"))
    else:
        is_only_an_error = verdict.status == "error" and not verdict.base
        click.echo(terminal.render(verdict), err=is_only_an_error)
    sys.exit(EXIT_CODES[verdict.status])


def finish(
    text: str, fields: Mapping[str, Any], reasons: Sequence["Reason"] = (), closing: str = ""
) -> NoReturn:
    """Print an answer that is not a verdict, and exit with the status of its reasons.

    The answer is `text`, or `fields` under --json. `closing` ends the text, after any reasons.
    """
    if not get_output_mode().json:
        click.echo(text, nl=bool(text))
        if not reasons:
            click.echo(closing, nl=bool(closing))
            sys.exit(0)

    from gatebot.model.base import EXIT_CODES, compute_status
    from gatebot.report import terminal

    status = compute_status(reasons)
    if get_output_mode().json:
        _print_json({"status": status, "reasons": [reason.model_dump() for reason in reasons], **fields})
    else:
        click.echo(terminal.render_reasons(reasons), err=True)
        click.echo(closing, nl=bool(closing))
    sys.exit(EXIT_CODES[status])


def announce_page(folder: "RunFolder") -> None:
    """Say on standard error where the run's HTML report is, if it has one."""
    page = folder.page_path
    if page.is_file():
        announce(f"the page is {printable(str(page))}")


def convert_to_gate_error(error: BaseException) -> GateError:
    """Return any exception as a GateError, which has a code and a message for the user."""
    match error:
        case GateError():
            return error
        case click.UsageError():
            return GateError("usage", error.format_message(), "See --help.")
        case KeyboardInterrupt():
            return GateError("interrupted", "Interrupted before there was a verdict.")
        case OSError(strerror=str(cause)):
            return GateError("system-error", f"{cause}: {error.filename}" if error.filename else f"{cause}.")
        case MemoryError() | RuntimeError(args=("can't start new thread",)):
            advice = "Give it more memory, or raise the limits that `ulimit -a` shows."
            return GateError("system-error", "gatebot ran out of memory or threads.", advice)
        case ImportError(path=str(library)) if library.endswith(".so"):
            advice = (
                "Raise any limit on memory that `ulimit -a` shows. If there is none, install gatebot again."
            )
            return GateError("system-error", f"A library cannot be loaded: {error.msg}.", advice)
    return GateError(
        "internal-error",
        f"gatebot has a bug: {error!r}",
        "Run it again with --verbose, and report the traceback.",
    )


def _print_json(document: Mapping[str, Any]) -> None:
    # The Actions runner obeys "##[" anywhere in a line; the escape reads back as the same string.
    click.echo(json.dumps(document, indent=2, allow_nan=False).replace("##[", "#\\u0023["))
