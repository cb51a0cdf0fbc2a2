"""`gatebot replica`: make snapshots, and start and stop a replica by hand."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gatebot.cli.options import FOLDER
from gatebot.cli.output import CliGroup, finish
from gatebot.cli.progress import announce
from gatebot.text import first_few, storable

if TYPE_CHECKING:
    from gatebot.replica.manual import ManualReplica


@click.group(cls=CliGroup)
def replica() -> None:
    """Freeze data as a snapshot, and work with a replica of it."""


@replica.command("id")
@click.argument("folder", metavar="DIR", type=FOLDER)
def identify(folder: Path) -> None:
    """Print the digest of a folder's paths, modes and contents.

    \b
    Example:
      gatebot replica id /data/index
    """
    from gatebot.snapshot.digest import digest_folder

    digest = digest_folder(folder)
    finish(digest, {"digest": digest})


@replica.command()
@click.argument("source", type=click.Path(path_type=Path))
@click.argument("dest", type=click.Path(path_type=Path))
@click.option(
    "--select",
    "selector",
    metavar="CMD",
    help='A shell command that prints {"path": ..., "bytes": ...} for each file of $GATEBOT_SOURCE to take.',
)
def snapshot(source: Path, dest: Path, selector: str | None) -> None:
    """Freeze a store that may still be written, and print the digest.

    SOURCE is a folder or a SQLite file, and is never written. DEST must be new or empty, and appears only
    when it is complete.

    \b
    Example:
      gatebot replica snapshot /var/lib/index /data/index
    """
    from gatebot.snapshot.store import freeze_store

    frozen = freeze_store(source, dest, selector, announce)
    if not any(dest.iterdir()):
        announce("the snapshot is empty: is the store mounted?")
    if frozen.databases:
        announce(f"took through SQLite's backup API: {first_few(frozen.databases)}")
    if frozen.sockets:
        announce(f"left out sockets: {first_few(frozen.sockets)}")
    left_out = [storable(path) for path in frozen.sockets]
    finish(frozen.digest, {"digest": frozen.digest, "left_out": left_out})


@replica.command()
@click.argument("name", required=False)
def start(name: str | None) -> None:
    """Start a replica from HEAD's configuration, and print the path of its replica.env.

    \b
    Example:
      . "$(gatebot replica start)"
    """
    manual = _open_replica(name, starting=True)
    manual.start(announce)
    finish(str(manual.env_path), _read_json_fields(manual))


@replica.command()
@click.argument("name", required=False)
def status(name: str | None) -> None:
    """Say whether a replica is running. Exits 1 if it is not.

    \b
    Example:
      gatebot replica status index
    """
    from gatebot.model.base import Reason

    manual = _open_replica(name)
    fields = _read_json_fields(manual)
    if fields["state"] == "running":
        finish(f"{manual.name} is running: {manual.env_path}", fields)
    stopped = Reason(
        code="replica-stopped",
        message=f"{manual.name} is not running.",
        advice="Start it with `gatebot replica start`.",
    )
    finish("", fields, [stopped])


@replica.command()
@click.argument("name", required=False)
def stop(name: str | None) -> None:
    """Stop a replica's service, and throw its data away.

    \b
    Example:
      gatebot replica stop index
    """
    manual = _open_replica(name)
    manual.stop()
    finish(f"{manual.name} is stopped.", _read_json_fields(manual))


def _open_replica(name: str | None, *, starting: bool = False) -> "ManualReplica":
    from gatebot.git import Repository
    from gatebot.replica.manual import ManualReplica

    return ManualReplica(Repository.open(Path.cwd()), name, starting=starting)


def _read_json_fields(manual: "ManualReplica") -> dict[str, str | None]:
    state = manual.state()
    return {
        "replica": manual.name,
        "state": state,
        "env": str(manual.env_path) if state == "running" else None,
    }
