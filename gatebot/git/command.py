"""Runs git in such a way that the user's settings and variables cannot change a result."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from gatebot.errors import GateError
from gatebot.text import printable

# GitPython would otherwise raise at import where git is missing. `require_modern_git` explains that better.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
from git.cmd import Git

OLDEST_GIT = (2, 38)  # for `merge-tree --write-tree`
MAX_LINE_BYTES = 8192

# These override the settings of the user's that would change a result.
PINNED_SETTINGS = (
    "attr.tree=",  # some versions of git would read a bare repository's attributes from HEAD
    "core.fsmonitor=false",
    "core.attributesFile=/dev/null",
    "core.warnAmbiguousRefs=true",
    "merge.default=text",
    "merge.directoryRenames=conflict",
    "merge.renameLimit=7000",
    "merge.renames=true",
    "merge.renormalize=false",
)
# These say how to reach a remote or whom to trust. Any other GIT_* variable is dropped.
KEPT_VARIABLES = re.compile(
    r"GIT_(SSH|SSL|ASKPASS|PROXY|EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY|VALUE))"
)


class GitError(GateError):
    """A git command failed. `stderr` is what it printed."""

    def __init__(self, stderr: str) -> None:
        super().__init__("git-failed", f"git failed: {printable(stderr.strip())}")
        self.stderr = stderr


class GitResult(NamedTuple):
    """The exit status and the output of a git command."""

    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        """Return the output as text, without the white space around it."""
        return self.stdout.decode(errors="replace").strip()

    @property
    def fields(self) -> list[str]:
        """Return the NUL-terminated fields that a command prints under `-z`."""
        return decode_path(self.stdout).split("\0")[:-1]


def decode_path(data: bytes) -> str:
    """Decode a path, keeping bytes that are not UTF-8 as surrogates."""
    return data.decode(errors="surrogateescape")


def run_git(
    folder: Path,
    *arguments: str,
    stdin: bytes | None = None,
    env: Mapping[str, str] | None = None,
    check: bool = True,
) -> GitResult:
    """Run git in `folder`. With `check`, raise GitError if it fails."""
    with _open_input(stdin) as stream:
        output: Any = Git(folder).execute(
            _build_command(arguments, env or {}),
            istream=stream,
            env=env,
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
        )
    result = GitResult(*output)
    if check and result.status:
        raise GitError(result.stderr)
    return result


def stream_lines(folder: Path, *arguments: str, stdin: bytes | None = None) -> Iterator[str]:
    """Yield the lines that git prints, in flat memory however many there are. A very long line is cut short."""
    command = _build_command(arguments, {})
    with _open_input(stdin) as stream, tempfile.TemporaryFile() as stderr:
        # Not through GitPython, which pipes stderr: many warnings would fill that pipe, and stall git.
        with subprocess.Popen(
            command, cwd=folder, stdin=stream, stdout=subprocess.PIPE, stderr=stderr
        ) as process:
            assert process.stdout
            starts_a_line = True
            while piece := process.stdout.readline(MAX_LINE_BYTES):
                if starts_a_line:
                    yield piece.decode(errors="replace").removesuffix("\n")
                starts_a_line = piece.endswith(b"\n")
        if process.returncode:
            stderr.seek(0)
            raise GitError(decode_path(stderr.read()))


@contextmanager
def open_output(folder: Path, *arguments: str, stdin: bytes) -> Iterator[BinaryIO]:
    """Start git, and give its output as a stream of bytes."""
    with _open_input(stdin) as stream:
        handle: Any = Git(folder).execute(_build_command(arguments, {}), istream=stream, as_process=True)
        with handle.proc as process:
            yield process.stdout


def require_modern_git(folder: Path) -> None:
    """Raise unless git is installed and new enough."""
    banner = run_git(folder, "version", check=False).text
    version = re.search(r"(\d+)\.(\d+)", banner)
    if version and (int(version[1]), int(version[2])) >= OLDEST_GIT:
        return
    found = banner if version else "no git on PATH"
    raise GateError(
        "git-too-old",
        f"gatebot needs git {OLDEST_GIT[0]}.{OLDEST_GIT[1]} or later, and found {found}.",
        "Install a newer git.",
    )


def _build_command(arguments: Sequence[str], env: Mapping[str, str]) -> list[str]:
    # Through `env`, because GitPython can add variables but not remove them.
    command = ["env"]
    for name in os.environ:
        if name.startswith("GIT_") and not KEPT_VARIABLES.match(name) and name not in env:
            command += ["-u", name]
    command += ["git", "--no-replace-objects", "--literal-pathspecs"]
    for setting in PINNED_SETTINGS:
        command += ["-c", setting]
    return [*command, *arguments]


@contextmanager
def _open_input(data: bytes | None) -> Iterator[BinaryIO | int]:
    if data is None:
        yield subprocess.DEVNULL
        return
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file
