"""`gatebot release`: make, sign, verify and choose between release artifacts."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gatebot.cli import options
from gatebot.cli.options import read_time
from gatebot.cli.output import Group, finish
from gatebot.errors import GateError
from gatebot.files import MIB, read_bytes, write_atomically
from gatebot.text import counted, printable, storable

if TYPE_CHECKING:
    from gatebot.model.release import Statement
    from gatebot.run_folder import RunFolder


def _name(text: str) -> str:
    """A key that was given in place of its name must not be quoted back."""
    if "PRIVATE KEY" in text or "\n" in text:
        raise click.BadParameter("it takes the name of a file or variable, and not the key itself.")
    return text


def ref_name(text: str) -> str:
    if not text.strip():
        raise click.BadParameter("it is empty. Name a branch, tag or commit.")
    return text


artifact = click.argument("file", type=options.FILE)
at_time = click.option(
    "--at",
    metavar="TIME",
    callback=read_time,
    help="An ISO 8601 time in place of now. UTC unless it says otherwise.",
)
built_files = click.option(
    "--subject",
    "subjects",
    type=options.FILE,
    multiple=True,
    metavar="FILE",
    help="A built file. Repeatable.",
)
public_keys = click.option(
    "--key",
    "keys",
    type=_name,
    multiple=True,
    required=True,
    metavar="PUB",
    help="A PEM file of public keys. Repeatable: any one will do.",
)


@click.group(cls=Group)
def release() -> None:
    """Bind a passing run to its tree, sign it, and verify it."""


@release.command()
@options.run_folder
@click.option("--out", type=options.FILE, metavar="FILE", required=True, help="The artifact to write.")
@built_files
def create(folder: Path, out: Path, subjects: tuple[Path, ...]) -> None:
    """Judge a run again and, if it passes, write its release artifact.

    \b
    Example:
      gatebot release create /tmp/run --out release.json --subject dist/app.whl
    """
    from gatebot.confirmation.ledger_branch import open_ledger
    from gatebot.git import Repository
    from gatebot.release.statement import create_release
    from gatebot.run_folder import RunFolder

    run = RunFolder(folder)
    _require_spare(out, run, subjects)
    confirm = run.read_plan().confirm()
    ledger = open_ledger(Repository.open(Path.cwd()), confirm.branch) if confirm else None
    statement = create_release(run, datetime.now(UTC), subjects, ledger)
    write_atomically(out, statement.to_json())
    text = f"Wrote {_described(out, statement)}\nNext: gatebot release sign {printable(str(out))} --key KEY"
    finish(text, _fields(out, statement))


@release.command()
@artifact
@click.option("--key", type=_name, metavar="KEY", help="A PEM file with an Ed25519 or ECDSA private key.")
@click.option("--key-env", type=_name, metavar="NAME", help="A variable that holds that PEM text instead.")
def sign(file: Path, key: str | None, key_env: str | None) -> None:
    """Replace an artifact with its signed envelope.

    \b
    Examples:
      gatebot release sign release.json --key signing.pem
      gatebot release sign release.json --key-env SIGNING_KEY
    """
    from gatebot.release import signing
    from gatebot.release.verification import read_artifact, unsigned_statement

    pem = _private_key(key, key_env)
    statement = unsigned_statement(read_artifact(file))
    write_atomically(file, signing.sign(statement, pem, datetime.now(UTC)))
    finish(f"Signed {_described(file, statement)}", _fields(file, statement))


@release.command()
@artifact
@public_keys
@click.option("--ref", type=ref_name, metavar="REF", help="A commit that must have the evaluated tree.")
@built_files
@at_time
def verify(
    file: Path, keys: tuple[str, ...], ref: str | None, subjects: tuple[Path, ...], at: datetime
) -> None:
    """Check an artifact's signature, expiry, built files and tree, offline.

    \b
    Example:
      gatebot release verify release.json --key public.pem --ref v1.4.0
    """
    from gatebot.git import Repository
    from gatebot.release import verification

    tree = None if ref is None else verification.tree_of(Repository.open(Path.cwd()), ref)
    data = verification.read_artifact(file)
    statement = verification.verify(data, [_key(key) for key in keys], at, subjects=subjects, tree=tree)
    lines = [f"Verified {_described(file, statement)}"]
    if ref is None:
        lines.append("No commit was compared with that tree: give --ref.")
    if statement.built_files() and not subjects:
        lines.append(
            f"Its {counted(len(statement.built_files()), 'built file')} went unchecked: give --subject."
        )
    finish("\n".join(lines), _fields(file, statement))


@release.command()
@click.option(
    "--candidate", type=options.FILE, metavar="FILE", required=True, help="Served while it verifies."
)
@click.option(
    "--stable", type=options.FILE, metavar="FILE", required=True, help="Served otherwise, at any age."
)
@public_keys
@click.option(
    "--state", type=options.FILE, metavar="FILE", required=True, help="Where transitions are recorded."
)
@at_time
def select(candidate: Path, stable: Path, keys: tuple[str, ...], state: Path, at: datetime) -> None:
    """Print the path of the artifact that a deployment should serve.

    \b
    Example:
      gatebot release select --candidate new.json --stable old.json --key team.pub --state state.json
    """
    from gatebot.release import selection

    statement, transition, recorded, fault = selection.select(
        candidate, stable, [_key(key) for key in keys], state, at
    )
    path = candidate if transition.selected == "candidate" else stable
    if transition.cause:
        click.echo(f"gatebot: serving stable. Candidate: {printable(transition.cause.message)}", err=True)
    if fault:
        click.echo(f"gatebot: {printable(fault.message)} {fault.advice}", err=True)
    state_fields = {"recorded": recorded, "state_error": fault and fault.model_dump(mode="json")}
    choice = transition.model_dump(mode="json", include={"selected", "cause"})
    finish(storable(str(path)), {**choice, **state_fields, **_fields(path, statement)})


def _require_spare(out: Path, run: "RunFolder", subjects: tuple[Path, ...]) -> None:
    own = [path for name, path in vars(run).items() if name.endswith("_path")]
    for kind, paths in (("a --subject", subjects), ("part of the run", own)):
        if any(Path(os.path.realpath(out)).is_relative_to(os.path.realpath(path)) for path in paths):
            raise click.BadParameter(
                f"{printable(str(out))} is {kind}. Write the artifact elsewhere.", param_hint="--out"
            )


def _key(path: str) -> bytes:
    return read_bytes(Path(path), MIB)


def _private_key(path: str | None, variable: str | None) -> bytes:
    if path is not None and variable is None:
        return _key(path)
    if path is not None or variable is None:
        raise click.UsageError("Give either --key or --key-env.")
    if not (pem := os.environ.get(variable)):
        raise GateError(
            "invalid-key",
            "The variable that --key-env names is unset or empty.",
            "Set it to the key's PEM text.",
        )
    return os.fsencode(pem)


def _described(path: Path, statement: "Statement") -> str:
    from gatebot.freshness.lifetime import instant

    said = statement.predicate
    return f"{printable(str(path))}: tree {said.tree[:12]}, valid until {instant(said.valid_until)}."


def _fields(path: Path, statement: "Statement") -> dict[str, Any]:
    shown = {"base", "head", "tree", "created_at", "valid_until", "coverage"}
    return {"file": storable(str(path)), **statement.predicate.model_dump(mode="json", include=shown)}
