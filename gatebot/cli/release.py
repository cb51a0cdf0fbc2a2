"""`gatebot release`: make, sign, verify and choose between release artifacts."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gatebot.cli import options
from gatebot.cli.output import CliGroup, finish
from gatebot.cli.progress import announce
from gatebot.errors import GateError
from gatebot.files import MIB, read_bytes, write_atomically
from gatebot.text import counted, printable, storable

if TYPE_CHECKING:
    from gatebot.model.release import Statement
    from gatebot.run_folder import RunFolder


def _parse_key_name(text: str) -> str:
    """Return the name of a key's file or variable. Refuse a key itself, which a later error would quote."""
    if "PRIVATE KEY" in text or "\n" in text:
        raise click.BadParameter("it takes the name of a file or variable, and not the key itself.")
    return text


artifact_argument = click.argument("file", type=options.FILE)
subject_option = click.option(
    "--subject",
    "subjects",
    type=options.FILE,
    multiple=True,
    metavar="FILE",
    help="A built file. Repeatable.",
)
public_key_option = click.option(
    "--key",
    "keys",
    type=_parse_key_name,
    multiple=True,
    required=True,
    metavar="PUB",
    help="A PEM file of public keys. Repeatable: any one will do.",
)


@click.group(cls=CliGroup)
def release() -> None:
    """Bind a passing run to its tree, sign it, and verify it."""


@release.command()
@options.run_folder
@click.option("--out", type=options.FILE, metavar="FILE", required=True, help="The artifact to write.")
@subject_option
def create(folder: Path, out: Path, subjects: tuple[Path, ...]) -> None:
    """Judge a run again and, if it passes, write its release artifact.

    A run under [confirm] needs the ledger: use a clone of the gated repository, and set GATEBOT_LEDGER_KEY.

    \b
    Example:
      gatebot release create /tmp/run --out release.json --subject dist/app.whl
    """
    from gatebot.release.statement import create_release, open_release_ledger
    from gatebot.run_folder import RunFolder

    run = RunFolder(folder)
    _require_safe_output(out, run, subjects)
    confirm = run.read_plan().confirm()
    ledger = None
    if confirm:
        ledger = open_release_ledger(Path.cwd(), confirm.branch)
    statement = create_release(run, datetime.now(UTC), subjects, ledger)
    write_atomically(out, statement.to_json())
    lines = [
        f"Wrote {_describe_artifact(out, statement)}",
        f"Next: gatebot release sign {printable(str(out))} --key KEY",
    ]
    finish("\n".join(lines), _build_json_fields(out, statement))


@release.command()
@artifact_argument
@click.option(
    "--key", type=_parse_key_name, metavar="KEY", help="A PEM file with an Ed25519 or ECDSA private key."
)
@click.option(
    "--key-env", type=_parse_key_name, metavar="NAME", help="A variable that holds that PEM text instead."
)
def sign(file: Path, key: str | None, key_env: str | None) -> None:
    """Replace an artifact with its signed envelope.

    \b
    Examples:
      gatebot release sign release.json --key signing.pem
      gatebot release sign release.json --key-env SIGNING_KEY
    """
    from gatebot.release import signing
    from gatebot.release.verification import parse_unsigned_statement, read_artifact

    pem = _read_private_key(key, key_env)
    statement = parse_unsigned_statement(read_artifact(file))
    write_atomically(file, signing.sign_statement(statement, pem, datetime.now(UTC)))
    finish(f"Signed {_describe_artifact(file, statement)}", _build_json_fields(file, statement))


@release.command()
@artifact_argument
@public_key_option
@click.option(
    "--ref", type=options.parse_ref_name, metavar="REF", help="A commit that must have the evaluated tree."
)
@subject_option
@click.option(
    "--require",
    "layers",
    multiple=True,
    metavar="LAYER",
    help="A layer that its suites must cover. Repeatable.",
)
@options.at
def verify(
    file: Path,
    keys: tuple[str, ...],
    ref: str | None,
    subjects: tuple[Path, ...],
    layers: tuple[str, ...],
    at: datetime,
) -> None:
    """Check an artifact's signature, expiry, built files, tree and layers, offline.

    \b
    Example:
      gatebot release verify release.json --key public.pem --ref v1.4.0
    """
    from gatebot.git import Repository
    from gatebot.release.verification import read_artifact, verify_artifact

    tree = None
    if ref is not None:
        tree = Repository.open(Path.cwd()).resolve_tree(ref)
    data = read_artifact(file)
    public_pems = [_read_key_file(key) for key in keys]
    statement = verify_artifact(data, public_pems, at, subjects=subjects, tree=tree, layers=layers)
    lines = [f"Verified {_describe_artifact(file, statement)}"]
    coverage = statement.predicate.coverage
    for label, names in (("Exercised", coverage.covers), ("Not exercised", coverage.not_covered)):
        if names:
            lines.append(f"{label}: {printable(', '.join(names))}.")
    if ref is None:
        lines.append("No commit was compared with that tree: give --ref.")
    built_files = statement.built_files()
    if built_files and not subjects:
        lines.append(f"Its {counted(len(built_files), 'built file')} went unchecked: give --subject.")
    finish("\n".join(lines), _build_json_fields(file, statement))


@release.command()
@click.option(
    "--candidate", type=options.FILE, metavar="FILE", required=True, help="Served while it verifies."
)
@click.option(
    "--stable", type=options.FILE, metavar="FILE", required=True, help="Served otherwise, at any age."
)
@public_key_option
@click.option(
    "--state", type=options.FILE, metavar="FILE", required=True, help="Where transitions are recorded."
)
@options.at
def select(candidate: Path, stable: Path, keys: tuple[str, ...], state: Path, at: datetime) -> None:
    """Print the path of the artifact that a deployment should serve.

    \b
    Example:
      gatebot release select --candidate new.json --stable old.json --key team.pub --state state.json
    """
    from gatebot.release.selection import select_release

    public_pems = [_read_key_file(key) for key in keys]
    statement, transition, recorded, state_error = select_release(candidate, stable, public_pems, state, at)
    if transition.cause:
        announce(f"serving stable. Candidate: {printable(transition.cause.message)}")
    if state_error:
        announce(f"{printable(state_error.message)} {state_error.advice}")
    path = candidate if transition.selected == "candidate" else stable
    fields = {
        **transition.model_dump(mode="json", include={"selected", "cause"}),
        "recorded": recorded,
        "state_error": state_error.model_dump(mode="json") if state_error else None,
        **_build_json_fields(path, statement),
    }
    finish(storable(str(path)), fields)


def _require_safe_output(out: Path, run: "RunFolder", subjects: tuple[Path, ...]) -> None:
    """Raise a usage error if writing `out` would overwrite a built file or a part of the run."""
    run_paths = [path for name, path in vars(run).items() if name.endswith("_path")]
    # Unlike Path.resolve, realpath does not raise for a loop of links.
    real_out = Path(os.path.realpath(out))
    for description, paths in (("a --subject", subjects), ("part of the run", run_paths)):
        if any(real_out.is_relative_to(os.path.realpath(path)) for path in paths):
            raise click.BadParameter(
                f"{printable(str(out))} is {description}. Write the artifact elsewhere.", param_hint="--out"
            )


def _read_key_file(path: str) -> bytes:
    return read_bytes(Path(path), MIB)


def _read_private_key(path: str | None, variable: str | None) -> bytes:
    """Return the PEM text from whichever one of --key and --key-env was given."""
    if path is not None and variable is None:
        return _read_key_file(path)
    if variable is not None and path is None:
        return _read_key_variable(variable)
    raise click.UsageError("Give either --key or --key-env.")


def _read_key_variable(variable: str) -> bytes:
    pem = os.environ.get(variable)
    if not pem:
        raise GateError(
            "invalid-key",
            "The variable that --key-env names is unset or empty.",
            "Set it to the key's PEM text.",
        )
    return os.fsencode(pem)


def _describe_artifact(path: Path, statement: "Statement") -> str:
    from gatebot.freshness.lifetime import format_iso_time

    predicate = statement.predicate
    valid_until = format_iso_time(predicate.valid_until)
    return f"{printable(str(path))}: tree {predicate.tree[:12]}, valid until {valid_until}."


def _build_json_fields(path: Path, statement: "Statement") -> dict[str, Any]:
    shown = {"base", "head", "tree", "created_at", "valid_until", "coverage"}
    return {"file": storable(str(path)), **statement.predicate.model_dump(mode="json", include=shown)}
