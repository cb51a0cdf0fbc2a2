"""Guesses which files of a tree some others need in order to run, by reading them."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping

from gatebot.curation.mining.file_kinds import is_code, is_test
from gatebot.git import LINK, SUBMODULE, Repository, TreeEntry

MAX_FILES = 300
# Tools look for these in each folder on the way to a file.
PROJECT_FILES = (
    *("__init__.py", "conftest.py", "pyproject.toml", "setup.cfg", "pytest.ini", ".pytest.ini", "tox.ini"),
    *("package.json", "go.mod", "go.sum", "Cargo.toml", "pom.xml", "Makefile"),
)
PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]{0,2000}\)|.+)", re.MULTILINE)
RELATIVE_IMPORT = re.compile(r"""["'](\.\.?/[\w./-]+)["']|^load +([\w./-]+)""", re.MULTILINE)
# A folder that a test puts on Python's import path.
IMPORT_FOLDER = re.compile(r"""sys\.path\.(?:insert\(\d+, *|append\()["']([\w./-]+)["']""")
IMPLIED_ENDINGS = ("", ".js", ".ts", ".rb", ".bash", "/index.js", "/index.ts")
# Data that is opened, or a script that is run.
FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.\w{1,8}\b")


def read_texts(repository: Repository, entries: list[TreeEntry]) -> dict[str, str]:
    """Return the text of each entry, by path."""
    blobs = repository.read_blobs([entry.oid for entry in entries])
    return {entry.path: blob.decode(errors="replace") for entry, blob in zip(entries, blobs, strict=True)}


def list_files(repository: Repository, commit: str) -> dict[str, TreeEntry]:
    """Return a commit's files by path. A link to one of them becomes a copy, and any other link is left out."""
    entries = repository.list_entries(commit)
    files = {entry.path: entry for entry in entries if entry.mode not in (LINK, SUBMODULE)}
    for path, target in read_texts(repository, [entry for entry in entries if entry.mode == LINK]).items():
        linked = files.get(posixpath.normpath(posixpath.join(posixpath.dirname(path), target)))
        if linked:
            files[path] = linked._replace(path=path)
    return files


def read_with_dependencies(
    repository: Repository, tree: Mapping[str, TreeEntry], wanted: Iterable[str], new_texts: Mapping[str, str]
) -> dict[str, str]:
    """Return the text of the `wanted` files, and of all that they or `new_texts` refer to, directly or not.

    `new_texts` has the files as they are after the change. Indirect references stop at MAX_FILES.
    """
    found: dict[str, str] = {}
    paths = {*wanted, *_guess_references(new_texts, tree)}
    while unread := sorted(path for path in paths if path in tree and path not in found):
        if found:
            room = max(0, MAX_FILES - len(found))
            unread = unread[:room]
        texts = read_texts(repository, [tree[path] for path in unread])
        found |= texts
        paths = set(_guess_references(texts, tree))
    return found


def _guess_references(texts: Mapping[str, str], tree: Mapping[str, TreeEntry]) -> Iterator[str]:
    """Yield every path that these files may refer to. Most of them do not exist."""
    for path, text in texts.items():
        parts = path.split("/")
        folders = ["/".join(parts[:depth]) for depth in range(len(parts))]  # from the root to the file's own
        own_folder = folders[-1]

        names = set(PROJECT_FILES)
        if is_test(path) or is_code(path):
            names.update(FILE_NAME.findall(text))
        for folder in folders:
            yield from (posixpath.normpath(f"{folder or '.'}/{name}") for name in names)

        for quoted, loaded in RELATIVE_IMPORT.findall(text):
            stem = posixpath.join(own_folder, quoted or loaded)
            yield from (posixpath.normpath(stem + ending) for ending in IMPLIED_ENDINGS)

        if path.endswith(".py"):
            yield from _guess_python_imports(text, folders)
        elif path.endswith((".go", ".rs", ".java")):  # these compile a folder at a time
            yield from (other for other in tree if posixpath.dirname(other) == own_folder)


def _guess_python_imports(text: str, folders: list[str]) -> Iterator[str]:
    added_roots = [posixpath.normpath(folder) for folder in IMPORT_FOLDER.findall(text)]
    for package, names in PYTHON_IMPORT.findall(text):
        leading_dots = len(package) - len(package.lstrip("."))
        roots = [*folders, "src", "lib", *added_roots]
        if leading_dots:  # a relative import has one root
            roots = [folders[max(0, len(folders) - leading_dots)]]
        for name in ("", *re.findall(r"[\w.]+", names)):
            module = "/".join(part for part in f"{package}.{name}".split(".") if part)
            for root in roots:
                stem = posixpath.join(root, module)
                yield f"{stem}.py"
                yield f"{stem}/__init__.py"
