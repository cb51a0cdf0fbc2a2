"""One suite as it stands in the checkout, committed or not."""

import contextlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from gatebot.codes import Code
from gatebot.errors import GateError
from gatebot.exam.loader import suite_cases
from gatebot.exam.split import Sides, divide, load_split
from gatebot.exam.tasks import TASK_FILE
from gatebot.files import decode, read_bytes
from gatebot.git import Repository, run_git
from gatebot.model.case import Case
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.model.parse import MAX_CONFIG_BYTES, parse_config
from gatebot.protect.policy import Policy, load_policy
from gatebot.text import counted, first_few, printable, suggestion

PROVENANCE, PANEL = ".provenance.jsonl", ".panel"  # beside the cases
BARE_SUITE = """\
[suites.tasks]
cases = {cases}
grader = "checks"
run = "true"
case_timeout = "5m"
metrics.passed.goal = "watch"
"""


class Checkout:
    def __init__(self, folder: Path, suite: str | None) -> None:
        self.repository = Repository.open(folder)
        self.root = self.repository.root
        if not (self.root / CONFIG_FILE).exists():
            raise GateError("no-policy", f"{self.root} has no {CONFIG_FILE}.", "Write one: `gatebot init`.")
        self.config = parse_config(decode(read_bytes(self.root / CONFIG_FILE, MAX_CONFIG_BYTES), CONFIG_FILE))
        self.name = _chosen(self.config, suite)
        self.suite = self.config.suites[self.name]

    @cached_property
    def tree(self) -> str:
        """What committing would give. Reading that with the gate's own code gives the gate's own answers."""
        named = [self.root / file for file in (CONFIG_FILE, *self.config.exam_files())]
        found = [path for path in (*named, self.beside_cases(PANEL)) if path.exists()]
        places = {place for path in found for place in (path.parent.resolve() / path.name, path.resolve())}
        with tempfile.TemporaryDirectory(prefix="gatebot-") as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}  # the user's own is left alone
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(self.repository.git_dir / "index", scratch)
            self.repository.git("add", "--update", env=env)
            inside = [str(place) for place in places if place.is_relative_to(self.root)]
            self.repository.git("add", "--all", "--", *inside, env=env)
            return self.repository.git("write-tree", env=env).stdout.decode().strip()

    @cached_property
    def policy(self) -> Policy:
        policy = load_policy(self.repository, self.tree)
        assert policy
        return policy

    def beside_cases(self, suffix: str) -> Path:
        if not isinstance(self.suite.cases, str):
            return self.root / "evals" / f"{self.name}{suffix}"
        return self.root / (self.suite.cases.removesuffix(".jsonl") + suffix)

    def shown(self, path: Path) -> str:
        return printable(str(path.relative_to(self.root)))

    def require_hidden(self, path: Path) -> None:
        if not self.policy.hides(str(path.relative_to(self.root))):
            raise GateError(
                "not-hidden",
                f"The arms could read {self.shown(path)}, which tells of the cases.",
                f'Add "{self.shown(path)}" to `hidden` under [protect] in {CONFIG_FILE}.',
            )

    def sides(self, *, holdout_ids: bool = False) -> Sides:
        """Unless `holdout_ids` allows it, no error names a case that is or may be held out."""
        # The gate's own errors would say to commit a file, which these commands do not need.
        required: tuple[tuple[str, object, Code], ...] = (
            ("cases", self.suite.cases, "no-cases"),
            ("split", self.suite.split, "invalid-split"),
        )
        for key, path, code in required:
            if isinstance(path, str) and not (self.root / path).exists():
                advice = f"Create it, or correct `{key}` in {CONFIG_FILE}."
                raise GateError(code, f"{printable(path)} does not exist.", advice)
        if not self.suite.split:
            return Sides(self._cases(), [])
        split, name = load_split(self.repository, self.tree, self.suite.split), printable(self.suite.split)
        advice = "`gatebot cases validate --holdout-ids` says which."
        try:
            cases = self._cases()
        except GateError as error:
            held = (f"{self.suite.cases}/{case}" for case, side in split.items() if side == "holdout")
            if holdout_ids or not any(printable(folder) in error.message for folder in held):
                raise
            raise GateError(error.code, "A task in the holdout cannot be read.", advice) from None
        if odd := sorted(split.keys() ^ {case.id for case in cases}):
            fault = f"{name} and the cases differ in {counted(len(odd), 'id')}"
            if holdout_ids:
                fault, advice = f"{fault}: {first_few(odd)}", "Give every case exactly one side."
            raise GateError("invalid-split", f"{fault}.", advice)
        return divide(cases, split, name)

    def task_file(self, case: Case) -> dict[str, Any]:
        """All of a task.json. The case itself carries only what an arm may see."""
        data = read_bytes(self.root / case.fields["folder"] / TASK_FILE)
        return dict(from_json(decode(data, TASK_FILE)))

    def _cases(self) -> list[Case]:
        return suite_cases(self.repository, self.tree, self.suite)


@contextlib.contextmanager
def on_its_own(folder: Path) -> Iterator[Checkout]:
    """A task or a folder of them, as the only suite of a throw-away repository."""
    real = folder.resolve()
    single = (real / TASK_FILE).is_file()
    if not (single or any(real.glob(f"*/{TASK_FILE}"))):
        raise GateError(
            "no-cases",
            f"Neither {printable(str(folder))} nor any folder in it has a {TASK_FILE}.",
            "Name a task, or a folder of tasks. Without FOLDER, the suite's cases are checked.",
        )
    # Under its own name where that is safe, so that messages name its files as the user knows them.
    name = (real.parent if single else real).name
    name = name if re.fullmatch(r"\w[\w-]*", name, re.ASCII) else "tasks"
    with tempfile.TemporaryDirectory(prefix="gatebot-") as scratch:
        root = Path(scratch)
        run_git(root, "init", "--quiet")
        try:
            shutil.copytree(
                real, root / name / (real.name if single else ""), True, shutil.ignore_patterns(".git")
            )
        except shutil.Error as error:
            path, _, cause = error.args[0][0]
            raise GateError("unreadable-file", f"Cannot read {printable(f'{path}: {cause}')}.") from error
        (root / CONFIG_FILE).write_text(BARE_SUITE.format(cases=json.dumps(name)))
        yield Checkout(root, None)


def _chosen(config: Config, name: str | None) -> str:
    names = [each for each, suite in config.suites.items() if suite.has_cases()]
    if not names:
        raise GateError("no-cases", f"No suite in {CONFIG_FILE} has `cases`.", "Give one a cases file.")
    if name in names or (name is None and len(names) == 1):
        return name or names[0]
    advice = suggestion(name or "", names).strip() or f"Give --suite one of {first_few(names, 10)}."
    fault = f"No suite named {printable(name, 80)} has" if name else "Several suites have"
    raise GateError("usage", f"{fault} cases.", advice)
