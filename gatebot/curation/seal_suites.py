"""Reads what the checkout's gatebot.toml says about the files that `split seal` is given. It may say nothing."""

import contextlib
import tomllib
from pathlib import Path
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.files import decode, read_bytes
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.model.parse import MAX_CONFIG_BYTES, parse_config
from gatebot.model.suite import Suite
from gatebot.text import first_few


class SealSuites(NamedTuple):
    """The suites that the cases or the sealed file belong to, and what they ask of a seal."""

    by_name: dict[str, Suite]
    lacking_holdout: list[str]  # those whose `holdout` does not name the sealed file yet
    cases_files: set[Path]
    qrels: Path | None
    cluster_fields: set[str]
    has_confirm: bool


def find_suites(root: Path, cases_file: Path, sealed_file: Path, *, seals_all: bool) -> SealSuites:
    """Return the suites that name either file. Both paths are resolved ones.

    A file that no suite names, and that is sealed whole, brings new cases for the only suite that has any.
    """
    config = _read_config(root / CONFIG_FILE)
    with_cases = {
        name: suite for name, suite in (config.suites if config else {}).items() if suite.has_cases()
    }
    suites = {
        name: suite
        for name, suite in with_cases.items()
        if _locate_cases(root, suite) == cases_file or _locate_holdout(root, suite) == sealed_file
    }
    if seals_all and not suites and len(with_cases) == 1:
        suites = with_cases
    lacking_holdout = []
    cases_files = set()
    qrels_files = set()
    cluster_fields = set()
    for name, suite in suites.items():
        own_cases = _locate_cases(root, suite)
        if suite.has_tasks():
            raise GateError(
                "usage", f"suites.{name} has tasks, which cannot be sealed.", "Give it a `split`."
            )
        if suite.split:
            raise GateError(
                "usage",
                f"suites.{name} has a `split`, and a suite can have only one holdout.",
                f"Take `split` out of {CONFIG_FILE} first.",
            )
        if _locate_holdout(root, suite) != sealed_file:
            lacking_holdout.append(name)
        if own_cases:
            cases_files.add(own_cases)
        if suite.qrels:
            qrels_files.add((root / suite.qrels).resolve())
        if suite.cluster:
            cluster_fields.add(suite.cluster)
    if len(qrels_files) > 1:
        raise GateError(
            "usage",
            f"The suites {first_few(list(suites))} have different `qrels`, and a sealed file can carry only one set.",
            "Give each suite a cases file and a sealed file of its own.",
        )
    has_confirm = bool(config and config.confirm)
    return SealSuites(
        suites, lacking_holdout, cases_files, min(qrels_files, default=None), cluster_fields, has_confirm
    )


def _locate_cases(root: Path, suite: Suite) -> Path | None:
    return (root / suite.cases).resolve() if isinstance(suite.cases, str) else None


def _locate_holdout(root: Path, suite: Suite) -> Path | None:
    return (root / suite.holdout.source).resolve() if suite.holdout else None


def _read_config(path: Path) -> Config | None:
    """Return the configuration, unless it has no suite yet. One that has must be valid, or a cluster could be cut."""
    if not path.exists():
        return None
    text = decode(read_bytes(path, MAX_CONFIG_BYTES), CONFIG_FILE)
    with contextlib.suppress(tomllib.TOMLDecodeError, RecursionError):  # `parse_config` explains these
        if "suites" not in tomllib.loads(text):
            return None
    return parse_config(text)
