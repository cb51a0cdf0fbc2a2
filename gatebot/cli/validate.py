"""The `gatebot validate` command."""

from pathlib import Path

import click

from gatebot.cli import options
from gatebot.cli.output import CliCommand, finish
from gatebot.text import counted

SIGNATURE_NOTE = "Validating does not verify a signature: `gatebot release verify` does."


@click.command(cls=CliCommand)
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
    from gatebot.plan.validation import FileValidator
    from gatebot.report import terminal

    validator = FileValidator(schema)
    checker = validator.checker
    for file in files:
        if checker.timed_out:
            break
        validator.check(file)

    report = checker.report()
    lines = list(terminal.render_artifacts(report, len(report.findings)))
    if not lines:
        lines.append(f"{counted(report.files, 'file')} valid.")
    notes = [SIGNATURE_NOTE] if validator.saw_envelope else []
    reasons = [reason.replace(advice="") for reason in checker.reasons()]  # the advice is to run this command
    finish("\n".join(lines + notes), {"artifacts": report.model_dump(), "notes": notes}, reasons)
