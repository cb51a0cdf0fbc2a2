"""Calibrating a commit's suites, and writing each calibration into the checkout."""

import posixpath
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from gatebot.calibration.advice import Advice, advise
from gatebot.calibration.baseline import Baseline
from gatebot.errors import GateError
from gatebot.exam.loader import holdout_cases
from gatebot.files import write_atomically
from gatebot.git import Repository
from gatebot.model.base import Reason
from gatebot.model.calibration import Calibration
from gatebot.model.config import Config
from gatebot.plan.solo import policy_with_suites
from gatebot.protect.policy import Policy
from gatebot.run.runner import Announce
from gatebot.text import first_few, printable, suggestion


@dataclass
class Calibrated:
    """What came of one suite."""

    suite: str
    file: str
    calibration: Calibration | None = None  # what was written
    failure: Reason | None = None
    advice: dict[str, Advice] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def calibrate(
    repository: Repository, ref: str, names: list[str], passes: int, folder: Path, announce: Announce
) -> tuple[Config, list[Calibrated]]:
    """No `names` means every suite. Logs go into `folder`."""
    commit = repository.resolve(ref)
    policy = policy_with_suites(repository, commit)
    results = [Calibrated(name, file) for name, file in _files(repository, policy.config, names).items()]
    for result in results:
        try:
            _calibrate(repository, commit, policy, result, passes, folder, announce)
        except GateError as error:
            result.failure = Reason.of(error).replace(status="error")
    return policy.config, results


def _files(repository: Repository, config: Config, names: list[str]) -> dict[str, str]:
    """Where each suite's calibration goes. All is checked before hours are spent on passes."""
    for name in set(names) - config.suites.keys():
        advice = suggestion(name, config.suites).strip() or f"Name one of {first_few(config.suites, 10)}."
        raise GateError("usage", f"There is no suite {printable(name, 80)}.", advice)
    if repository.root == repository.git_dir:
        raise GateError("usage", "A bare repository has no checkout to write to.", "Run it in a clone.")
    files: dict[str, str] = {}
    for name, suite in config.suites.items():
        beside = posixpath.dirname(suite.cases) if isinstance(suite.cases, str) else "evals"
        file = suite.calibration or posixpath.join(beside, f"{name}.calibration.json")
        if file in (*files.values(), *config.case_files()):
            raise GateError(
                "invalid-config",
                f"The calibration of {name} would overwrite {printable(file)}, which has another use.",
                "Give each suite a `calibration` of its own.",
            )
        files[name] = file
    return {name: file for name, file in files.items() if not names or name in names}


def _calibrate(
    repository: Repository,
    commit: str,
    policy: Policy,
    result: Calibrated,
    passes: int,
    folder: Path,
    announce: Announce,
) -> None:
    baseline = Baseline(repository, commit, policy, result.suite)
    suite, path = baseline.suite, repository.root / result.file

    def write(errors: list[str]) -> None:
        result.calibration = Calibration(
            created_at=datetime.now(UTC).replace(microsecond=0),
            commit=commit,
            suite=result.suite,
            binding=baseline.binding(),
            acceptance_ready=not errors,
            errors=errors,
            metrics=baseline.noise(),
        )
        write_atomically(path.resolve(), result.calibration.to_json())

    try:
        baseline.run(passes, folder, announce)
    except GateError as error:
        if not path.exists():  # a failure must not cost the calibration that is there
            write([Reason.of(error).message])
        raise
    write([])

    ids = baseline.trial.ids
    confirming = len(ids) if policy.config.confirm else None
    if suite.split or suite.holdout:
        try:
            confirming = len(holdout_cases(repository, commit, suite))
        except GateError as error:
            confirming = None
            result.notes.append(f"The holdout could not be counted. {error.message}")
    scores = baseline.scores()
    for metric in baseline.trial.metrics:
        # A metric that applies to some of the visible cases is taken to apply to that share of any others.
        cases = confirming and max(1, round(confirming * len(metric.ids) / len(ids)))
        result.advice[metric.name] = advise(
            policy.config, suite, metric.settings, metric.ids, scores[metric.name], cases
        )
    if errored := {case for _, case in baseline.trial.error_rounds}:
        result.notes.append(
            f"Errored in some passes, and scored as the gate would: {first_few(sorted(errored))}."
        )
