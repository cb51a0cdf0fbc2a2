"""What every command shares: `--json`, `--verbose`, and ending with a status."""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import click

from gatebot.errors import GateError
from gatebot.text import printable

if TYPE_CHECKING:
    from gatebot.model.base import Reason
    from gatebot.model.verdict import Verdict
    from gatebot.run_folder import RunFolder


@dataclass
class Mode:
    json: bool = False
    verbose: bool = False


class Command(click.Command):
    """A command with the shared flags. The root group reads them, so that they hold for usage errors too."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.params += [
            click.Option(["--json"], is_flag=True, expose_value=False, help="Print one JSON document."),
            click.Option(["--verbose"], is_flag=True, expose_value=False, help="Show a traceback on errors."),
        ]


class Group(click.Group):
    command_class = Command


def mode() -> Mode:
    return click.get_current_context().ensure_object(Mode)


def finish_verdict(verdict: "Verdict") -> NoReturn:
    """Print a verdict, and exit with its status."""
    from gatebot.model.base import EXIT_CODES
    from gatebot.report import terminal

    if mode().json:
        _print_json(verdict.model_dump(mode="json"))
    else:
        click.echo(terminal.render(verdict), err=verdict.status == "error" and not verdict.base)
    sys.exit(EXIT_CODES[verdict.status])


def announce_page(folder: "RunFolder") -> None:
    from gatebot.report.html import page_path

    if (page := page_path(folder)).is_file():
        click.echo(f"gatebot: the page is {printable(str(page))}", err=True)


def finish(text: str, fields: Mapping[str, Any], reasons: Sequence["Reason"] = ()) -> NoReturn:
    """Print `text`, or `fields` under --json, for a command whose answer is not a verdict."""
    if not (reasons or mode().json):  # the models take longer to import than many commands do to run
        click.echo(text, nl=bool(text))
        sys.exit(0)
    from gatebot.model.base import EXIT_CODES, status_of
    from gatebot.report import terminal

    status = status_of(reasons)
    if mode().json:
        _print_json({"status": status, "reasons": [reason.model_dump() for reason in reasons], **fields})
    else:
        click.echo(text, nl=bool(text))
        click.echo(terminal.render_reasons(reasons), err=True)
    sys.exit(EXIT_CODES[status])


def explained(error: BaseException) -> GateError:
    match error:
        case GateError():
            return error
        case click.UsageError():
            return GateError("usage", error.format_message(), "See --help.")
        case KeyboardInterrupt():
            return GateError("interrupted", "Interrupted before there was a verdict.")
        case OSError(strerror=str(cause)):
            return GateError("system-error", f"{cause}: {error.filename}" if error.filename else f"{cause}.")
    return GateError(
        "internal-error",
        f"gatebot has a bug: {error!r}",
        "Run it again with --verbose, and report the traceback.",
    )


def _print_json(document: Mapping[str, Any]) -> None:
    # The Actions runner obeys "##[" anywhere in a line; the escape reads back as the same string.
    click.echo(json.dumps(document, indent=2, allow_nan=False).replace("##[", "#\\u0023["))
