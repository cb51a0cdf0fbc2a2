"""The only module that runs git. It works on objects, and never touches a work tree."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

from gatebot.errors import Blocked, GateError
from gatebot.files import MAX_FILE_BYTES, check_size
from gatebot.text import first_few, printable

# GitPython would otherwise raise at import where git is missing; `open` says it better.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
from git.cmd import Git

LINK, SUBMODULE, EXECUTABLE, ABSENT = "120000", "160000", "100755", "000000"
MAX_PATH_BYTES = 4096
OLDEST_GIT = (2, 38)  # for `merge-tree --write-tree`

# Settings of the user's that would change a result.
PINNED = (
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
KEPT = re.compile(r"GIT_(SSH|SSL|ASKPASS|PROXY|EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY|VALUE))")


class Entry(NamedTuple):
    """A file, link or submodule of a tree. Paths keep bytes that are not UTF-8 as surrogates."""

    path: str
    mode: str
    oid: str


class Change(NamedTuple):
    path: str
    old_mode: str
    new_mode: str
    old_oid: str
    new_oid: str


class Completed(NamedTuple):
    status: int
    stdout: bytes
    stderr: str


def run_git(
    folder: Path,
    *arguments: str,
    stdin: bytes | None = None,
    env: Mapping[str, str] | None = None,
    check: bool = True,
) -> Completed:
    """Run git in `folder`. With `check`, a failure is an error that quotes git."""
    with _input(stdin) as stream:
        answer: Any = Git(folder).execute(
            _command(arguments, env or {}),
            istream=stream,
            env=env,
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
        )
    done = Completed(*answer)
    if check and done.status:
        raise GateError("git-failed", f"git failed: {printable(done.stderr.strip())}")
    return done


def _command(arguments: Sequence[str], env: Mapping[str, str]) -> list[str]:
    # GitPython can add variables but not remove them.
    dropped = [n for n in os.environ if n.startswith("GIT_") and not KEPT.match(n) and n not in env]
    unset = [word for name in dropped for word in ("-u", name)]
    settings = [word for setting in PINNED for word in ("-c", setting)]
    return ["env", *unset, "git", "--no-replace-objects", "--literal-pathspecs", *settings, *arguments]


@contextmanager
def _input(data: bytes | None) -> Iterator[BinaryIO | int]:
    if data is None:
        yield subprocess.DEVNULL
        return
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file


class Repository:
    def __init__(self, root: Path, git_dir: Path, common_dir: Path, shallow: bool) -> None:
        self.root = root  # the checkout, or the git folder of a bare repository
        self.git_dir = git_dir
        self.common_dir = common_dir  # differs from git_dir in a linked work tree
        self.shallow = shallow

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The repository that holds `folder`."""
        _require_modern_git(folder)
        asked = ("--is-shallow-repository", "--git-dir", "--git-common-dir", "--show-toplevel")
        found = run_git(folder, "rev-parse", "--path-format=absolute", *asked, check=False)
        # A bare repository answers all but the last question.
        lines = os.fsdecode(found.stdout).splitlines()
        if len(lines) < 3:
            raise GateError(
                "not-a-repository",
                f"git finds no repository at {folder}: {printable(found.stderr.strip())}",
                "Run gatebot inside the repository that it should gate.",
            )
        shallow, git_dir, common_dir, *root = lines
        return cls(Path(root[0] if root else git_dir), Path(git_dir), Path(common_dir), shallow == "true")

    def git(
        self,
        *arguments: str,
        stdin: bytes | None = None,
        env: Mapping[str, str] | None = None,
        check: bool = True,
    ) -> Completed:
        return run_git(self.root, *arguments, stdin=stdin, env=env, check=check)

    def resolve(self, ref: str) -> str:
        """The commit that `ref` names."""
        found = self.git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}", check=False)
        commit = found.stdout.decode().strip()
        if found.status or not commit.isalnum():
            advice = UNSHALLOW if self.shallow else "Check the spelling, or fetch it first."
            where = "shallow clone" if self.shallow else "repository"
            raise GateError("unknown-ref", f"This {where} has no commit {printable(ref)}.", advice)
        if "is ambiguous" in found.stderr and ref != commit:  # a pushed tag could pose as the base
            raise GateError(
                "unknown-ref",
                f"More than one ref is named {printable(ref)}.",
                f"Give its full name, such as refs/heads/{printable(ref)}.",
            )
        return commit

    def has_commit(self, commit: str) -> bool:
        return not self.git("cat-file", "-e", "--end-of-options", f"{commit}^{{commit}}", check=False).status

    def raw_commit(self, commit: str) -> bytes:
        return self.git("cat-file", "commit", commit).stdout

    def message(self, commit: str) -> str:
        return self.raw_commit(commit).partition(b"\n\n")[2].decode(errors="replace")

    def merge(self, base: str, head: str) -> str:
        """The tree that merging `head` into `base` gives."""
        self._require_history(base, head)
        # As a bare repository without an index, so that no checked-out .gitattributes picks a merge driver.
        merged = run_git(
            self.git_dir,
            *("--git-dir=.", "-c", "core.bare=true"),
            *("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", base, head),
            env={"GIT_INDEX_FILE": str(self.git_dir / "no-index")},
            check=False,
        )
        tree, *conflicts = _fields(merged.stdout) or [""]
        if merged.status == 1 and tree:
            where = f" in {first_few(conflicts)}" if conflicts else ""
            raise Blocked(
                "merge-conflict", f"The head conflicts with the base{where}.", "Rebase it, or merge the base."
            )
        if "unrelated histories" in merged.stderr:
            raise Blocked(
                "unrelated-history", "The head and the base share no history.", "Branch from the base."
            )
        if merged.status:
            raise GateError("git-failed", f"git could not merge: {printable(merged.stderr.strip())}")
        return tree

    def _require_history(self, base: str, head: str) -> None:
        """A shallow clone will do if it holds every commit since the two parted."""
        if not self.shallow:
            return
        cut = set((self.common_dir / "shallow").read_bytes().split())
        if cut.intersection(self.git("rev-list", f"{base}...{head}").stdout.split()):
            raise GateError(
                "shallow-clone", "This shallow clone lacks history that the merge needs.", UNSHALLOW
            )

    def changes(self, old: str, new: str) -> list[Change]:
        """Each path that differs between two trees. A rename is a deletion and an addition."""
        flags = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
        fields = _fields(self.git("diff-tree", *flags, old, new).stdout)
        return [
            Change(path, *status[1:].split()[:4])
            for status, path in zip(fields[::2], fields[1::2], strict=True)
        ]

    def entries(self, tree: str, *paths: str) -> list[Entry]:
        """Everything in a tree, or just what is at and beneath `paths`."""
        listing = self.git("ls-tree", "-r", "-z", "--full-tree", tree, "--", *paths).stdout
        entries = []
        for line in _fields(listing):
            head, _, path = line.partition("\t")
            mode, _, oid = head.split()
            entries.append(Entry(path, mode, oid))
        return entries

    def links(self, tree: str) -> dict[str, str]:
        """The target of each symbolic link in a tree. Far quicker than picking them from `entries`."""
        listing = b"\0" + self.git("ls-tree", "-r", "-z", "--full-tree", tree).stdout
        found = re.findall(rb"\x00120000 blob (\w+)\t([^\x00]+)", listing)
        if not found:
            return {}
        oids = list({oid.decode() for oid, _ in found})
        # The system takes a target only as far as its first NUL, and no longer than a path.
        targets = (_text(blob[:MAX_PATH_BYTES].partition(b"\0")[0]) for blob in self.blobs(oids))
        by_oid = dict(zip(oids, targets, strict=True))
        return {_text(path): by_oid[oid.decode()] for oid, path in found}

    def read(self, tree: str, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        """A file of a tree, through any links that stay inside it. None if there is no such file."""
        with self._batch([f"{tree}:{path}"], "--follow-symlinks") as stream:
            header = stream.readline().split()
            if len(header) != 3 or header[1] != b"blob" or not header[2].isdigit():
                return None
            check_size(path, int(header[2]), limit)
            return stream.read(int(header[2]))

    def blobs(self, oids: Sequence[str]) -> Iterator[bytes]:
        """The content of each blob in turn, from one process."""
        with self._batch(oids) as stream:
            for oid in oids:
                header = stream.readline().split()
                if len(header) != 3:
                    raise GateError(
                        "git-failed", f"The repository lacks the object {oid}.", "Fetch it again."
                    )
                yield stream.read(int(header[2]))
                stream.read(1)

    def lines(self, *arguments: str, stdin: bytes | None = None) -> Iterator[str]:
        """A command's output, in flat memory however long it is. A very long line is cut short."""
        with _input(stdin) as stream, tempfile.TemporaryFile() as errors:
            # Not through GitPython, which pipes stderr: many warnings would fill that pipe, and stall git.
            command = _command(arguments, {})
            with subprocess.Popen(
                command, cwd=self.root, stdin=stream, stdout=subprocess.PIPE, stderr=errors
            ) as process:
                assert process.stdout
                whole = True
                while piece := process.stdout.readline(2 * MAX_PATH_BYTES):
                    if whole:
                        yield piece.decode(errors="replace").removesuffix("\n")
                    whole = piece.endswith(b"\n")
            if process.returncode:
                errors.seek(0)
                raise GateError("git-failed", f"git failed: {printable(_text(errors.read()).strip())}")

    @contextmanager
    def _batch(self, names: Sequence[str], *flags: str) -> Iterator[BinaryIO]:
        command = _command(["cat-file", "--batch", "--buffer", "-z", *flags], {})
        with _input(b"".join(os.fsencode(name) + b"\0" for name in names)) as stream:
            handle: Any = Git(self.root).execute(command, istream=stream, as_process=True)
            with handle.proc as process:
                yield process.stdout


UNSHALLOW = "Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."


def _text(output: bytes) -> str:
    return output.decode(errors="surrogateescape")


def _fields(output: bytes) -> list[str]:
    return _text(output).split("\0")[:-1]


def _require_modern_git(folder: Path) -> None:
    banner = run_git(folder, "version", check=False).stdout.decode()
    found = re.search(r"(\d+)\.(\d+)", banner)
    if not found or (int(found[1]), int(found[2])) < OLDEST_GIT:
        have = banner.strip() if found else "no git on PATH"
        raise GateError(
            "git-too-old",
            f"gatebot needs git {OLDEST_GIT[0]}.{OLDEST_GIT[1]} or later, and found {have}.",
            "Install a newer git.",
        )
