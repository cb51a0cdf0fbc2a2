"""The kinds of value in gatebot.toml."""

import posixpath
from typing import Annotated

from pydantic import AfterValidator, Field

from gatebot.model.base import Model

WEB_SCHEMES = ("http://", "https://")
MAX_ROUNDS = 1000


def clean_repository_path(path: str) -> str:
    """Return a path in its normal form. Raise ValueError unless it is relative and stays inside the repository."""
    clean = posixpath.normpath(path.strip())
    if clean.split("/")[0] in ("", ".", "..") or "\0" in clean:
        raise ValueError(f"{path!r} must be a path inside the repository, from its root")
    return clean


def _check_route(path: str) -> str:
    if not path.startswith("/") or path.startswith("//") or not path.isprintable():
        raise ValueError(f'{path!r} must be a path on the service, such as "/search"')
    return path


def _check_shell_command(command: str) -> str:
    if not command.strip() or "\0" in command:
        raise ValueError("it must be a shell command")
    return command


def _refuse_two_rounds(rounds: int) -> int:
    if rounds == 2:
        raise ValueError("2 rounds cannot measure noise: use 1 for a deterministic suite, or 3 or more")
    return rounds


Rounds = Annotated[int, Field(ge=1, le=MAX_ROUNDS), AfterValidator(_refuse_two_rounds)]
RepositoryPath = Annotated[str, AfterValidator(clean_repository_path)]
Route = Annotated[str, AfterValidator(_check_route)]
Shell = Annotated[str, AfterValidator(_check_shell_command)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Layer = Annotated[str, Field(pattern=r"^\S(.*\S)?$", max_length=200)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Command(Model):
    run: Shell = Field(description="A shell command.")


class GraderCommand(Command):
    isolated: bool = Field(
        default=False, description="Give it only the protected files, and nothing that `setup` has made."
    )
