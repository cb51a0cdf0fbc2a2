"""Cases that are folders: a task.json, a fixture to work in, and hidden files that check the work."""

import json
import posixpath
from collections import defaultdict
from typing import Any

from pydantic_core import from_json

from gatebot.errors import FileError, GateError
from gatebot.files import MIB, check_size, decode
from gatebot.git import Repository, TreeEntry
from gatebot.jsonl import read_id
from gatebot.model.base import digest_json
from gatebot.model.case import FIXTURES, HIDDEN, SOLUTION, TASK_FILE, Case
from gatebot.text import printable, storable

# The checks, the text that gives the answer, and what mining records of the change that solved the task.
WITHHELD = ("check_cmd", "treatment_cmd", "citation", "commits", "evidence", "needs_review", "provenance")


class TaskError(GateError):
    """One task cannot be read. `folder` lets a caller tell whether it is held out."""

    def __init__(self, folder: str, error: GateError) -> None:
        super().__init__(error.code, error.message, error.advice)
        self.folder = folder


def load_tasks(repository: Repository, tree: str, path: str) -> list[Case]:
    """Read each task in the folder `path`. A task's digest covers all of its files."""
    folders = _list_folders(repository, tree, path)
    task_files = [_find_task_file(folder, entries) for folder, entries in folders.items()]
    tasks = []
    for (folder, entries), data in zip(folders.items(), repository.read_blobs(task_files), strict=True):
        try:
            fields = parse_task(data, folder, {entry.path.partition("/")[0] for entry in entries})
        except GateError as error:
            raise TaskError(folder, error) from error
        digest = digest_json([[storable(entry.path), entry.mode, entry.oid] for entry in entries])
        tasks.append(Case(fields["id"], fields, digest))
    if len({task.id for task in tasks}) < len(tasks):
        raise GateError("invalid-cases", f"Two tasks in {printable(path)} have one id.", "Give each its own.")
    return tasks


def _list_folders(repository: Repository, tree: str, path: str) -> dict[str, list[TreeEntry]]:
    """Return the files of each folder in `path`, with their paths from that folder."""
    folders: dict[str, list[TreeEntry]] = defaultdict(list)
    for entry in repository.list_entries(tree, path):
        name, _, inner = entry.path.removeprefix(f"{path}/").partition("/")
        if inner and entry.path.startswith(f"{path}/"):
            folders[f"{path}/{name}"].append(entry._replace(path=inner))
    return folders


def _find_task_file(folder: str, entries: list[TreeEntry]) -> str:
    """Return the blob of a folder's task.json. A task that silently dropped out would shrink the exam."""
    for entry in entries:
        if entry.path == TASK_FILE:
            return entry.oid
    error = FileError("invalid-cases", printable(folder), f"has no {TASK_FILE}", "Add one, or move it.")
    raise TaskError(folder, error)


def parse_task(data: bytes, folder: str, contents: set[str]) -> dict[str, Any]:
    """Return a task's fields as a case has them. `contents` names what is in the task's folder."""
    name = printable(f"{folder}/{TASK_FILE}")
    check_size(name, len(data), MIB)
    try:
        task = from_json(decode(data, name), allow_inf_nan=False)
    except ValueError as error:
        raise FileError("invalid-cases", name, f"is not JSON: {error}") from error
    command = task.get("check_cmd") if isinstance(task, dict) else None
    if not isinstance(command, str) or not command.strip():
        problem = 'needs a "check_cmd": a shell command that succeeds if the task is done'
        raise FileError("invalid-cases", name, problem)
    treatment = task.get("treatment_cmd")
    if treatment is not None and not (isinstance(treatment, str) and treatment.strip()):
        raise FileError("invalid-cases", name, 'has a "treatment_cmd" that is not a shell command')
    fixture = _choose_fixture(task, name, contents)
    return {
        "id": read_id({"id": storable(posixpath.basename(folder))} | task, name, "invalid-cases"),
        "input": {key: value for key, value in task.items() if key not in WITHHELD},
        "check_cmd": command,
        "treatment_cmd": treatment,
        "needs_review": bool(task.get("needs_review")),
        "citation": task.get("citation"),
        "folder": folder,
        "fixture": fixture,
    }


def _choose_fixture(task: dict[str, Any], name: str, contents: set[str]) -> str | None:
    stated = task.get("repo_fixture")
    if not stated:
        return next((each for each in FIXTURES if each in contents), None)
    fixture = posixpath.normpath(str(stated))
    if fixture not in contents - {HIDDEN, SOLUTION, TASK_FILE}:
        problem = f"names the fixture {printable(json.dumps(stated), 80)}, which is no folder beside it"
        raise FileError("invalid-cases", name, problem)
    return fixture
