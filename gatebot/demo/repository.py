"""Builds the example repository: its main branch, and one commit on each of the others."""

import json
import os
import shlex
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from gatebot.demo import corpus
from gatebot.demo.branches import BRANCHES, DemoBranch, Idea
from gatebot.demo.corpus import JsonRow
from gatebot.demo.example import search
from gatebot.errors import GateError
from gatebot.git import Repository, scratch
from gatebot.jsonl import write_objects
from gatebot.sandbox.process import find_base_interpreter

EXAMPLE = Path(__file__).parent / "example"
BASE = "main"
RUNS = "runs"
CASES_FILE = "evals/cases.jsonl"
CORPUS_FILE = f"corpus/{search.CORPUS}"
EDITED_ANSWERS = 40

# Leave out the user's settings: they may lack a name, sign commits or run hooks.
GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_AUTHOR_NAME": "gatebot demo",
    "GIT_AUTHOR_EMAIL": "demo@example.invalid",
    "GIT_COMMITTER_NAME": "gatebot demo",
    "GIT_COMMITTER_EMAIL": "demo@example.invalid",
}


def prepare_empty_folder(folder: Path | None) -> Path:
    """Create `folder` unless it exists and is empty, and return it. Without one, create a temporary folder."""
    if folder is None:
        return Path(tempfile.mkdtemp(prefix="gatebot-demo-"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GateError(
            "folder-not-empty",
            f"{folder} already exists and is not an empty folder.",
            "Name a new folder, or name none to get a temporary one.",
        )
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def locate_run(branch: DemoBranch) -> Path:
    """Return the path of a branch's run folder, from the example's root."""
    return Path(RUNS, Path(branch.name).name)


def build_example(folder: Path, *, sandboxed: bool) -> Repository:
    """Create the example repository in an empty folder, and leave main checked out."""
    _require_fts5()
    functions = corpus.read_standard_library()
    cases = corpus.build_cases(functions)
    files = {
        "README.md": _read_example("README.md"),
        "search.py": _read_example("search.py"),
        "gatebot.toml": _render_configuration(sandboxed),
        ".gitignore": f"/{RUNS}/\n",
        CORPUS_FILE: write_objects(corpus.build_documents(functions)).decode(),
        CASES_FILE: write_objects(cases).decode(),
    }
    scratch.create_repository_on_branch(folder, BASE, env=GIT_ENV)
    repository = Repository.open(folder)
    _commit(folder, files, "Search the standard library's functions")
    for branch in BRANCHES:
        scratch.create_branch(folder, branch.name, env=GIT_ENV)
        _commit(folder, _build_changed_files(folder, branch, cases), branch.subject)
        scratch.switch_branch(folder, BASE, env=GIT_ENV)
    return repository


def commit_edits(folder: Path, idea: Idea) -> None:
    """Commit an idea on the branch that is checked out."""
    _commit(folder, {"search.py": _edit_search(folder, idea.edits)}, idea.subject)


def _require_fts5() -> None:
    with closing(sqlite3.connect(":memory:")) as database:
        if ("ENABLE_FTS5",) not in database.execute("PRAGMA compile_options"):
            raise GateError(
                "demo-unavailable",
                "The demo needs SQLite's FTS5, and this Python's SQLite was built without it.",
                "Run it with another Python, such as one from python.org.",
            )


def _read_example(name: str) -> str:
    return (EXAMPLE / name).read_text("utf-8")


def _render_configuration(sandboxed: bool) -> str:
    text = _read_example("gatebot.toml").replace("python3", _quote_interpreter())
    if sandboxed:
        return text
    return text.replace('"auto"', '"off"  # no sandbox worked when `gatebot demo` ran')


def _quote_interpreter() -> str:
    """Return this interpreter outside any virtual environment, quoted for the shell inside a TOML string."""
    toml_string = json.dumps(shlex.quote(str(find_base_interpreter())), ensure_ascii=False)
    return toml_string[1:-1]


def _build_changed_files(folder: Path, branch: DemoBranch, cases: list[JsonRow]) -> dict[str, str]:
    """Return the text of each file that a branch commits."""
    files = {"search.py": _edit_search(folder, branch.edits)}
    if branch.edits_answers:
        files[CASES_FILE] = write_objects(_edit_answers(folder, cases)).decode()
    if branch.peeks:
        files["peek.py"] = _read_example("peek.py").replace('"CHECKOUT"', repr(str(folder.resolve())))
    return files


def _edit_search(folder: Path, edits: dict[str, str]) -> str:
    """Return the search.py that is checked out, with these edits."""
    source = (folder / "search.py").read_text("utf-8")
    for old, new in edits.items():
        source = source.replace(old, new)
    return source


def _edit_answers(folder: Path, cases: list[JsonRow]) -> list[JsonRow]:
    """Return the cases, with the first ones expecting the search's own best hit."""
    edited = list(cases)
    with closing(search.build_index(folder / CORPUS_FILE)) as index:
        for position, case in enumerate(cases[:EDITED_ANSWERS]):
            hits = search.search(index, case["input"])
            if hits:
                edited[position] = case | {"expected": {hits[0]: 1}}
    return edited


def _commit(folder: Path, files: dict[str, str], subject: str) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    scratch.commit_files(folder, files, subject, env=GIT_ENV)
