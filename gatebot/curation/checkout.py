"""One suite as it stands in the checkout, committed or not."""

import contextlib
import json
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from gatebot.codes import Code
from gatebot.errors import GateError
from gatebot.exam.loader import read_sides
from gatebot.exam.split import Sides, SplitMismatchError, list_ids, load_split
from gatebot.exam.tasks import TaskError
from gatebot.files import decode, read_bytes
from gatebot.git import Repository
from gatebot.git.index import list_working_files, write_working_tree
from gatebot.git.scratch import create_empty_repository
from gatebot.model.case import TASK_FILE, Case
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.model.parse import MAX_CONFIG_BYTES, parse_config
from gatebot.protect.policy import Policy, load_policy
from gatebot.text import counted, first_few, printable, suggest_name

# The endings of the files that are kept beside the cases.
PROVENANCE = ".provenance.jsonl"
PANEL = ".panel"

BARE_SUITE = """\
[suites.tasks]
cases = {cases}
grader = "checks"
run = "true"
case_timeout = "5m"
metrics.passed.goal = "watch"
"""


class Checkout:
    """The suite that a `gatebot cases` command works on."""

    def __init__(self, folder: Path, suite: str | None) -> None:
        self.repository = Repository.open(folder)
        self.root = self.repository.root
        if not (self.root / CONFIG_FILE).exists():
            raise GateError("no-policy", f"{self.root} has no {CONFIG_FILE}.", "Write one: `gatebot init`.")
        data = read_bytes(self.root / CONFIG_FILE, MAX_CONFIG_BYTES)
        self.config = parse_config(decode(data, CONFIG_FILE))
        self.name = _choose_suite(self.config, suite)
        self.suite = self.config.suites[self.name]

    @cached_property
    def tree(self) -> str:
        """The tree that committing would give. Reading that with the gate's own code gives the gate's own answers."""
        return self.write_tree()

    def write_tree(self, also: Collection[str] = ()) -> str:
        """Return a tree of the tracked files and the exam's, and of those in `also` that git does not ignore."""
        named = [self.root / file for file in (CONFIG_FILE, *self.config.exam_files())]
        if also:
            named += [self.root / path for path in list_working_files(self.repository).intersection(also)]
        places = set()
        for path in (*named, self.beside_cases(PANEL)):
            if path.exists():  # if it is a link, both it and its target
                places |= {path.parent.resolve() / path.name, path.resolve()}
        return write_working_tree(
            self.repository, also=[each for each in places if each.is_relative_to(self.root)]
        )

    @cached_property
    def policy(self) -> Policy:
        policy = load_policy(self.repository, self.tree)
        assert policy
        return policy

    def beside_cases(self, ending: str) -> Path:
        """Return the path of a file that belongs with the suite's cases."""
        if not isinstance(self.suite.cases, str):
            return self.root / "evals" / f"{self.name}{ending}"
        return self.root / (self.suite.cases.removesuffix(".jsonl") + ending)

    def format_path(self, path: Path) -> str:
        """Return a path as a message shows it, from the checkout's root."""
        return printable(str(path.relative_to(self.root)))

    def require_hidden(self, path: Path) -> None:
        """Raise unless the arms' trees leave the path out."""
        if not self.policy.hides(str(path.relative_to(self.root))):
            raise GateError(
                "not-hidden",
                f"The arms could read {self.format_path(path)}, which tells of the cases.",
                f'Add "{self.format_path(path)}" to `hidden` under [protect] in {CONFIG_FILE}.',
            )

    def load_sides(self, *, holdout_ids: bool = False) -> Sides:
        """Return the cases, unchecked. Unless `holdout_ids`, no error names one that is or may be held out."""
        self._require_file("cases", self.suite.cases, "no-cases")
        self._require_file("split", self.suite.split, "invalid-split")
        advice = "`gatebot cases validate --holdout-ids` says which."
        try:
            return read_sides(self.repository, self.tree, self.suite)
        except TaskError as error:
            if holdout_ids or error.folder not in self._list_held_out_folders():
                raise
            raise GateError(error.code, "A task in the holdout cannot be read.", advice) from None
        except SplitMismatchError as error:
            problem = f"{error.file} and the cases differ in {counted(len(error.ids), 'id')}"
            if holdout_ids:
                raise GateError(error.code, f"{problem}: {first_few(error.ids)}.", error.advice) from None
            raise GateError(error.code, f"{problem}.", advice) from None

    def _list_held_out_folders(self) -> list[str]:
        split = load_split(self.repository, self.tree, self.suite.split) if self.suite.split else {}
        return [f"{self.suite.cases}/{case}" for case in list_ids(split, "holdout")]

    def read_task_file(self, case: Case) -> dict[str, Any]:
        """Return all of a task.json. The case itself has only what an arm may see."""
        data = read_bytes(self.root / case.fields["folder"] / TASK_FILE)
        return dict(from_json(decode(data, TASK_FILE)))

    def _require_file(self, key: str, path: object, code: Code) -> None:
        """Raise if the key names a missing path. The gate's own error would say to commit it, which is not needed."""
        if isinstance(path, str) and not (self.root / path).exists():
            advice = f"Create it, or correct `{key}` in {CONFIG_FILE}."
            raise GateError(code, f"{printable(path)} does not exist.", advice)


@contextlib.contextmanager
def open_tasks_alone(folder: Path) -> Iterator[Checkout]:
    """Yield a throw-away repository whose only suite is this task, or this folder of tasks."""
    real = folder.resolve()
    is_one_task = (real / TASK_FILE).is_file()
    if not (is_one_task or any(real.glob(f"*/{TASK_FILE}"))):
        raise GateError(
            "no-cases",
            f"Neither {printable(str(folder))} nor any folder in it has a {TASK_FILE}.",
            "Name a task, or a folder of tasks. Without FOLDER, the suite's cases are checked.",
        )
    # Under its own name where that is safe, so that messages name its files as the user knows them.
    name = real.parent.name if is_one_task else real.name
    if not re.fullmatch(r"\w[\w-]*", name, re.ASCII):
        name = "tasks"
    with tempfile.TemporaryDirectory(prefix="gatebot-") as scratch:
        root = Path(scratch)
        create_empty_repository(root)
        target = root / name / real.name if is_one_task else root / name
        try:
            shutil.copytree(real, target, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        except shutil.Error as error:
            path, _, cause = error.args[0][0]
            raise GateError("unreadable-file", f"Cannot read {printable(f'{path}: {cause}')}.") from error
        (root / CONFIG_FILE).write_text(BARE_SUITE.format(cases=json.dumps(name)))
        yield Checkout(root, None)


def _choose_suite(config: Config, name: str | None) -> str:
    names = [each for each, suite in config.suites.items() if suite.has_cases()]
    if not names:
        raise GateError("no-cases", f"No suite in {CONFIG_FILE} has `cases`.", "Give one a cases file.")
    if name is None and len(names) == 1:
        return names[0]
    if name in names:
        return name
    advice = suggest_name(name or "", names).strip() or f"Give --suite one of {first_few(names, 10)}."
    subject = f"No suite named {printable(name, 80)} has" if name else "Several suites have"
    raise GateError("usage", f"{subject} cases.", advice)
