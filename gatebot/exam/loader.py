"""A suite's cases, wherever they are kept."""

import os
import tempfile
from pathlib import Path

from gatebot.errors import GateError
from gatebot.exam.cases import load_cases, load_qrels, parse_cases, with_judgments
from gatebot.exam.split import Sides, divide, load_split
from gatebot.files import MAX_FILE_BYTES, read_bytes
from gatebot.git import Repository
from gatebot.git.export import expanded, write_files
from gatebot.graders.table import check_cases
from gatebot.model.base import digest_bytes, seconds
from gatebot.model.case import Case
from gatebot.model.confirmation import Sealed
from gatebot.model.parse import CONFIG_ADVICE
from gatebot.model.suite import Suite
from gatebot.model.values import Command
from gatebot.sandbox import process
from gatebot.sandbox.environment import token_from
from gatebot.sandbox.log import Log, Masks
from gatebot.text import counted, first_few, printable


def suite_cases(repository: Repository, commit: str, suite: Suite) -> list[Case]:
    """Empty for a suite whose cases are named by the base's first pass."""
    if isinstance(suite.cases, Command):
        cases = _exported(repository, commit, suite.cases.run, suite.timeout)
    else:
        cases = load_cases(repository, commit, suite.cases) if suite.cases else []
    folder = isinstance(suite.cases, str) and repository.read(commit, suite.cases) is None
    if folder != (suite.grader == "checks"):
        raise GateError(
            "invalid-config", 'A folder of tasks and `grader = "checks"` go together.', CONFIG_ADVICE
        )
    return with_judgments(cases, load_qrels(repository, commit, suite.qrels)) if suite.qrels else cases


def visible_cases(repository: Repository, commit: str, suite: Suite) -> list[Case]:
    """The cases that screening, and every detail of a report, may use."""
    return sides_of(repository, commit, suite).visible


def holdout_cases(repository: Repository, commit: str, suite: Suite) -> list[Case]:
    """No error of this function names a case."""
    sides = sides_of(repository, commit, suite)
    data = _sealed(suite.holdout) if suite.holdout else None
    try:
        cases = _checked(suite, sides.holdout if data is None else parse_cases(data, "The holdout"))
    except GateError as error:
        advice = "Try it as the cases of a suite, on your own machine, to see which."
        raise GateError(error.code, "The holdout has a case that cannot be used, or none.", advice) from None
    if not cases:
        raise GateError("holdout-too-small", "The split holds no case out.", "Move some into the holdout.")
    if shared := len({case.id for case in cases} & {case.id for case in sides.visible}):
        raise GateError(
            "invalid-split", f"The holdout shares {counted(shared, 'id')} with the visible cases."
        )
    return cases


def sides_of(repository: Repository, commit: str, suite: Suite) -> Sides:
    """The cases on each side of the split, if there is one. Only the visible side is checked."""
    cases = suite_cases(repository, commit, suite)
    sides = Sides(cases, [])
    if suite.split:
        sides = divide(cases, load_split(repository, commit, suite.split), printable(suite.split))
    _checked(suite, sides.visible)
    return sides


def _checked(suite: Suite, cases: list[Case]) -> list[Case]:
    check_cases(suite, cases)
    if unread := [case.id for case in cases if suite.grader == "checks" and case.fields["needs_review"]]:
        raise GateError(
            "invalid-cases",
            f"These tasks are marked as needing review: {first_few(unread)}.",
            'Review each, and drop its "needs_review".',
        )
    return cases


def _sealed(holdout: Sealed) -> bytes:
    from gatebot.snapshot.download import download, is_url  # httpx is slow to import

    with tempfile.TemporaryDirectory(prefix="gatebot-") as scratch:  # never cached: it would be a trace
        path = Path(scratch, "holdout") if is_url(holdout.source) else Path(holdout.source)
        if is_url(holdout.source):
            token = token_from(holdout.token_env)
            download(holdout.source, path, token=token, progress=lambda _: None, limit=MAX_FILE_BYTES)
        try:
            data = read_bytes(path)
        except GateError as error:
            raise GateError(
                error.code, error.message, "Put the holdout there, or correct its `source`."
            ) from error
    if (found := digest_bytes(data)) != holdout.digest:
        raise GateError(
            "holdout-mismatch",
            f"The holdout has the digest {found}, and {holdout.digest} was expected.",
            "Restore the file, or update its `digest`.",
        )
    return data


def _exported(repository: Repository, commit: str, command: str, timeout: str) -> list[Case]:
    """The command is the base's own and has to reach the store, so it gets the caller's environment."""
    with tempfile.TemporaryDirectory(prefix="gatebot-") as scratch, tempfile.TemporaryFile() as errors:
        tree, out, printed = (Path(scratch, name) for name in ("tree", "cases.jsonl", "printed"))
        tree.mkdir()
        write_files(list(expanded(repository, repository.entries(commit))), tree)
        argv = ["/bin/sh", "-c", 'exec /bin/sh -c "$1" > "$2"', "sh", command, str(printed)]
        launch = process.Launch(argv, tree, {**os.environ, "GATEBOT_OUT": str(out)})
        status = process.run(launch, errors, seconds(timeout))
        if status != 0:
            how = f"was still running after {timeout}" if status is None else f"exited with status {status}"
            last_words = Log(errors, "", Masks(os.environ.values())).last_words()
            raise GateError(
                "export-failed",
                f"The command that exports the cases {how}.{last_words}",
                "Check that the store can be reached from here.",
            )
        return parse_cases(read_bytes(out if out.exists() else printed), "The export of the cases")
