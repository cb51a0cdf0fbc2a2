"""Running a confirmation. It runs, grades and judges in one place, and keeps nothing but the answer."""

import secrets
import tempfile
from collections.abc import Callable
from pathlib import Path

from gatebot.exam.loader import holdout_cases, visible_cases
from gatebot.git import Repository
from gatebot.judge.confirmation import confirmation_terms, result_of
from gatebot.judge.trial import Trial
from gatebot.model.base import digest_json
from gatebot.model.case import Case
from gatebot.model.config import Config
from gatebot.model.confirmation import Result
from gatebot.model.ledger import Screening
from gatebot.model.plan import MAX_SEED, Plan
from gatebot.run.materials import Materials, planned_policy
from gatebot.run.runner import open_runner


def confirmation_cases(repository: Repository, commit: str, config: Config) -> dict[str, list[Case]]:
    """For each suite that can block: its holdout, or where it has none its ordinary cases."""
    return {
        name: (holdout_cases if suite.split or suite.holdout else visible_cases)(repository, commit, suite)
        for name, suite in config.suites.items()
        if suite.gates()
    }


def run_confirmation(
    repository: Repository,
    plan: Plan,
    screening: Screening,
    cases: dict[str, list[Case]],
    announce: Callable[[str], None],
) -> tuple[Result, str]:
    """The answer, and a digest of the results."""
    policy = planned_policy(repository, plan)
    ids = {name: [case.id for case in each] for name, each in cases.items()}
    trial = Trial(confirmation_terms(plan, screening, ids))
    # The plan's seed is public, and the candidate was chosen on it.
    materials = Materials(repository, plan.replace(seed=secrets.randbelow(MAX_SEED + 1)), policy, cases)
    record = [secrets.token_hex(16)]
    announce("confirming")
    # Nothing more is announced: even the number of rounds says how close it was.
    with (
        tempfile.TemporaryDirectory(prefix="gatebot-") as private,
        open_runner(materials, Path(private, "logs"), lambda _: None) as runner,
    ):
        while suite := trial.next_suite():
            passes = runner.run_round(suite.terms.suite, suite.rounds + 1)
            suite.add(*passes)
            record += [each.model_dump_json() for each in passes]
    return result_of(trial), digest_json(record)
