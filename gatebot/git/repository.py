"""Reads a repository's commits, trees and files. Nothing here touches a work tree."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO, Self

from gatebot.errors import Blocked, GateError
from gatebot.files import MAX_FILE_BYTES, check_size
from gatebot.git.command import GitResult, decode_path, open_output, require_modern_git, run_git
from gatebot.git.entries import LINK, SUBMODULE, Change, TreeEntry
from gatebot.text import first_few, printable

MAX_PATH_BYTES = 4096
UNSHALLOW_ADVICE = "Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."


class Repository:
    """A git repository on disk, bare or with a checkout."""

    def __init__(self, root: Path, git_dir: Path, common_dir: Path, shallow: bool) -> None:
        self.root = root  # the checkout, or the git folder of a bare repository
        self.git_dir = git_dir
        self.common_dir = common_dir  # differs from git_dir in a linked work tree
        self.shallow = shallow

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Open the repository that contains `folder`."""
        require_modern_git(folder)
        questions = ("--is-shallow-repository", "--git-dir", "--git-common-dir", "--show-toplevel")
        result = run_git(folder, "rev-parse", "--path-format=absolute", *questions, check=False)
        # A bare repository answers all but the last question.
        answers = os.fsdecode(result.stdout).splitlines()
        if len(answers) < 3:
            cause = printable(result.stderr.strip().partition("\n")[0])
            advice = "Run gatebot inside the repository that it should gate."
            if "safe.directory" in result.stderr:
                advice = "Another user owns it. Run gatebot as that user, or add it to git's safe.directory."
            raise GateError("not-a-repository", f"git finds no repository at {folder}: {cause}", advice)
        shallow, git_dir, common_dir, *top_level = answers
        root = top_level[0] if top_level else git_dir
        return cls(Path(root), Path(git_dir), Path(common_dir), shallow == "true")

    def git(
        self,
        *arguments: str,
        stdin: bytes | None = None,
        env: Mapping[str, str] | None = None,
        check: bool = True,
    ) -> GitResult:
        """Run git in this repository. Code outside this package calls a named operation instead."""
        return run_git(self.root, *arguments, stdin=stdin, env=env, check=check)

    def list_checkouts(self) -> list[Path]:
        """Return the folder of the main work tree and of each linked one."""
        fields = self.git("worktree", "list", "--porcelain", "-z").fields
        return [Path(field.removeprefix("worktree ")) for field in fields if field.startswith("worktree ")]

    def resolve(self, ref: str) -> str:
        """Return the commit that `ref` names."""
        result = self.git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}", check=False)
        commit = result.text
        if result.status or not commit.isalnum():
            advice = UNSHALLOW_ADVICE if self.shallow else "Check the spelling, or fetch it first."
            kind = "shallow clone" if self.shallow else "repository"
            raise GateError("unknown-ref", f"This {kind} has no commit {printable(ref)}.", advice)
        if "is ambiguous" in result.stderr and ref != commit:  # a pushed tag could pose as the base
            raise GateError(
                "unknown-ref",
                f"More than one ref is named {printable(ref)}.",
                f"Give its full name, such as refs/heads/{printable(ref)}.",
            )
        return commit

    def resolve_tree(self, ref: str) -> str:
        """Return the tree of the commit that `ref` names."""
        return self.resolve_as_tree(self.resolve(ref))

    def resolve_as_tree(self, oid: str) -> str:
        """Return the tree that an id stands for, whether it is a commit's or a tree's."""
        return self.git("rev-parse", f"{oid}^{{tree}}").text

    def has_object(self, name: str) -> bool:
        """Return whether this clone has the object, of whichever type."""
        return self.git("cat-file", "-e", "--end-of-options", name, check=False).status == 0

    def has_commit(self, commit: str) -> bool:
        """Return whether this clone has the commit."""
        return self.has_object(f"{commit}^{{commit}}")

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        """Return whether the history in this clone leads from `descendant` back to `ancestor`."""
        return self.git("merge-base", "--is-ancestor", ancestor, descendant, check=False).status == 0

    def is_cut_off(self, commit: str) -> bool:
        """Return whether this is a shallow clone that ends at the commit."""
        return self.shallow and commit.encode() in (self.common_dir / "shallow").read_bytes().split()

    def read_raw_commit(self, commit: str) -> bytes:
        """Return a commit as git stores it: its headers, an empty line and its message."""
        return self.git("cat-file", "commit", commit).stdout

    def read_message(self, commit: str) -> str:
        """Return a commit's message."""
        _, _, message = self.read_raw_commit(commit).partition(b"\n\n")
        return message.decode(errors="replace")

    def merge(self, base: str, head: str) -> str:
        """Return the tree that merging `head` into `base` gives."""
        self._require_history(base, head)
        # As a bare repository without an index, so that no checked-out .gitattributes picks a merge driver.
        result = run_git(
            self.git_dir,
            *("--git-dir=.", "-c", "core.bare=true"),
            *("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", base, head),
            env={"GIT_INDEX_FILE": str(self.git_dir / "no-index")},
            check=False,
        )
        tree, *conflicts = result.fields or [""]
        if result.status == 1 and tree:
            where = f" in {first_few(conflicts)}" if conflicts else ""
            raise Blocked(
                "merge-conflict", f"The head conflicts with the base{where}.", "Rebase it, or merge the base."
            )
        if "unrelated histories" in result.stderr:
            raise Blocked(
                "unrelated-history", "The head and the base share no history.", "Branch from the base."
            )
        if result.status:
            raise GateError("git-failed", f"git could not merge: {printable(result.stderr.strip())}")
        return tree

    def _require_history(self, base: str, head: str) -> None:
        """Raise unless this clone has every commit since the two parted."""
        if not self.shallow:
            return
        cut_off = set((self.common_dir / "shallow").read_bytes().split())
        needed = self.git("rev-list", f"{base}...{head}").stdout.split()
        if cut_off.intersection(needed):
            raise GateError(
                "shallow-clone", "This shallow clone lacks history that the merge needs.", UNSHALLOW_ADVICE
            )

    def list_changes(self, old: str, new: str) -> list[Change]:
        """Return each path that differs between two trees. A rename is a deletion and an addition."""
        flags = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
        fields = self.git("diff-tree", *flags, old, new).fields
        changes = []
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_oid, new_oid, _ = header.removeprefix(":").split()
            changes.append(Change(path, old_mode, new_mode, old_oid, new_oid))
        return changes

    def list_entries(self, tree: str, *paths: str) -> list[TreeEntry]:
        """Return everything in a tree, or just what is at and beneath `paths`."""
        entries = []
        for field in self.git("ls-tree", "-r", "-z", "--full-tree", tree, "--", *paths).fields:
            header, _, path = field.partition("\t")
            mode, _, oid = header.split()
            entries.append(TreeEntry(path, mode, oid))
        return entries

    def list_links(self, tree: str) -> dict[str, str]:
        """Return the target of each symbolic link in a tree. This is far quicker than filtering `list_entries`."""
        listing = b"\0" + self.git("ls-tree", "-r", "-z", "--full-tree", tree).stdout
        links = re.findall(rb"\x00120000 blob (\w+)\t([^\x00]+)", listing)
        if not links:
            return {}
        oids = list({oid.decode() for oid, _ in links})
        targets = dict(zip(oids, map(_decode_link_target, self.read_blobs(oids)), strict=True))
        return {decode_path(path): targets[oid.decode()] for oid, path in links}

    def read(self, tree: str, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        """Return a file of a tree, through any links that stay inside it, or None if there is no such file."""
        with self._open_objects([f"{tree}:{path}"], "--follow-symlinks") as stream:
            header = stream.readline().split()
            if not header:  # git gave up, as when a partial clone cannot fetch the file
                raise GateError("git-failed", f"git could not read {printable(path)}.", "Fetch it again.")
            if len(header) != 3 or header[1] != b"blob" or not header[2].isdigit():
                return None
            size = int(header[2])
            check_size(path, size, limit)
            return stream.read(size)

    def read_files(self, tree: str, paths: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Yield those of `paths` that `read` would find, each with its content. It is quick for many of them."""
        entries = [entry for entry in self.list_entries(tree) if entry.path in paths]
        files = {entry.path: entry.oid for entry in entries if entry.mode not in (LINK, SUBMODULE)}
        yield from zip(files, self.read_blobs(list(files.values())), strict=True)
        for path in paths:
            data = None if path in files else self.read(tree, path)  # it may lead through a link
            if data is not None:
                yield path, data

    def read_blobs(self, oids: Sequence[str]) -> Iterator[bytes]:
        """Yield the content of each blob in turn, from one process."""
        with self._open_objects(oids) as stream:
            for oid in oids:
                header = stream.readline().split()
                if len(header) != 3:
                    raise GateError(
                        "git-failed", f"The repository lacks the object {oid}.", "Fetch it again."
                    )
                yield stream.read(int(header[2]))
                stream.read(1)  # the newline after the content

    def measure_blobs(self, oids: Sequence[str]) -> list[int]:
        """Return the size of each blob in bytes. A missing one gets 0, and reading it explains the problem."""
        request = "".join(f"{oid}\n" for oid in oids).encode()
        lines = self.git("cat-file", "--batch-check=%(objectsize)", stdin=request).stdout.splitlines()
        return [int(line) if line.isdigit() else 0 for line in lines]

    def _open_objects(self, names: Sequence[str], *flags: str) -> AbstractContextManager[BinaryIO]:
        """Open a stream that has, for each name, the line `OID TYPE SIZE` and then the content."""
        request = b"".join(os.fsencode(name) + b"\0" for name in names)
        return open_output(self.root, "cat-file", "--batch", "--buffer", "-z", *flags, stdin=request)


def _decode_link_target(blob: bytes) -> str:
    # The system takes a target only as far as its first NUL, and no longer than a path.
    target, _, _ = blob[:MAX_PATH_BYTES].partition(b"\0")
    return decode_path(target)
