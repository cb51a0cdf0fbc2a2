"""The places that a suite's cases can come from: a file, a folder of tasks, a command, or a sealed holdout."""

import os
import tempfile
from pathlib import Path

from gatebot.errors import FileError, GateError
from gatebot.exam.cases import parse_cases
from gatebot.exam.tasks import load_tasks
from gatebot.files import MAX_FILE_BYTES, read_bytes
from gatebot.git import Repository
from gatebot.git.export import expand_submodules, write_files
from gatebot.model.base import digest_bytes, parse_duration
from gatebot.model.case import Case
from gatebot.model.confirmation import Sealed
from gatebot.model.parse import CONFIG_ADVICE
from gatebot.model.suite import Suite
from gatebot.model.values import WEB_SCHEMES, Command
from gatebot.sandbox import process
from gatebot.sandbox.log import Log, SecretMasker
from gatebot.sandbox.scratch import open_scratch
from gatebot.sandbox.variables import read_token
from gatebot.text import printable


def read_source(repository: Repository, tree: str, suite: Suite) -> list[Case]:
    """Return what the suite's `cases` key leads to, or no cases if it has no such key."""
    if suite.cases is None:
        return []
    if isinstance(suite.cases, Command):
        return _run_export_command(repository, tree, suite.cases.run, suite.timeout)
    data = repository.read(tree, suite.cases)
    is_folder = data is None
    cases = load_tasks(repository, tree, suite.cases) if data is None else _parse_file(data, suite.cases)
    if not cases:
        raise GateError(
            "no-cases",
            f"There are no cases at {printable(suite.cases)} in the commit.",
            "Commit it, or correct `cases` in gatebot.toml.",
        )
    if is_folder != suite.has_tasks():
        raise GateError(
            "invalid-config", 'A folder of tasks and `grader = "checks"` go together.', CONFIG_ADVICE
        )
    return cases


def _parse_file(data: bytes, path: str) -> list[Case]:
    name = printable(path)
    if data.startswith(b"version https://git-lfs"):
        raise FileError(
            "invalid-cases", name, "is stored in Git LFS", "Commit the cases as an ordinary file."
        )
    return parse_cases(data, name)


def _run_export_command(repository: Repository, tree: str, command: str, timeout: str) -> list[Case]:
    """Run the command in a copy of the tree. It is the base's own and must reach the store, so it is not confined."""
    with open_scratch() as scratch, tempfile.TemporaryFile() as errors:
        folder = scratch / "tree"
        out = scratch / "cases.jsonl"
        printed = scratch / "printed"
        folder.mkdir()
        write_files(list(expand_submodules(repository, repository.list_entries(tree))), folder)
        argv = ["/bin/sh", "-c", 'exec /bin/sh -c "$1" > "$2"', "sh", command, str(printed)]
        launch = process.Launch(argv, folder, {**os.environ, "GATEBOT_OUT": str(out)})
        status = process.run(launch, errors, parse_duration(timeout))
        if status != 0:
            ending = (
                f"was still running after {timeout}" if status is None else f"exited with status {status}"
            )
            last_words = Log(errors, "", SecretMasker(os.environ.values())).quote_last_line()
            raise GateError(
                "export-failed",
                f"The command that exports the cases {ending}.{last_words}",
                "Check that the store can be reached from here.",
            )
        return parse_cases(read_bytes(out if out.exists() else printed), "The export of the cases")


def fetch_outside_holdout(holdout: Sealed) -> bytes:
    """Return the content of a holdout that is kept outside the repository, checked against its digest."""
    data = (
        _download(holdout)
        if holdout.source.startswith(WEB_SCHEMES)
        else _read_holdout_file(Path(holdout.source))
    )
    digest = digest_bytes(data)
    if digest != holdout.digest:
        raise GateError(
            "holdout-mismatch",
            f"The holdout has the digest {digest}, and {holdout.digest} was expected.",
            "Restore the file, or update its `digest`.",
        )
    return data


def _download(holdout: Sealed) -> bytes:
    from gatebot.snapshot.download import download  # httpx is slow to import

    with open_scratch() as scratch:  # never cached: that would be a trace
        path = scratch / "holdout"
        token = read_token(holdout.token_env)
        download(holdout.source, path, token=token, announce=lambda _: None, limit=MAX_FILE_BYTES)
        return _read_holdout_file(path)


def _read_holdout_file(path: Path) -> bytes:
    try:
        return read_bytes(path)
    except GateError as error:
        raise GateError(
            error.code, error.message, "Put the holdout there, or correct its `source`."
        ) from error
