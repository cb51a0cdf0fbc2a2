"""`gatebot validate`."""

from pathlib import Path

import click

from gatebot.cli import options
from gatebot.cli.output import Command, finish
from gatebot.text import counted

UNVERIFIED = "Validating does not verify a signature: `gatebot release verify` does."


@click.command(cls=Command)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.FILE)
@click.option("--schema", type=options.FILE, help="A JSON Schema. It may refer to other local files.")
def validate(files: tuple[Path, ...], schema: Path | None) -> None:
    """Check JSON files against a schema.

    gatebot's own documents and gatebot.toml need no --schema, nor does a file that an [[artifacts]] rule in
    HEAD matches.

    \b
    Examples:
      gatebot validate releases/*.json
      gatebot validate model.json --schema schemas/model.json
    """
    from gatebot.plan.validation import Validation
    from gatebot.report import terminal

    validation = Validation(schema)
    for file in files:
        if not validation.tally.overdue:
            validation.check(file)
    report = validation.tally.report()
    lines = list(terminal.findings(report, len(report.findings))) or [
        f"{counted(report.files, 'file')} valid."
    ]
    notes = [UNVERIFIED] if validation.envelopes else []
    reasons = [reason.replace(advice="") for reason in validation.tally.reasons()]  # it names this command
    finish("\n".join(lines + notes), {"artifacts": report.model_dump(), "notes": notes}, reasons)
