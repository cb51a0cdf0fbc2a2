"""Running a confirmation. It runs, grades and judges in one place, and keeps nothing but the answer."""

import secrets
import tempfile
from pathlib import Path

from gatebot.exam.loader import load_exam, load_holdout
from gatebot.git import Repository
from gatebot.judge.confirmation import build_confirmation_terms, decide_confirmation
from gatebot.model.base import digest_json
from gatebot.model.case import Case
from gatebot.model.config import Config
from gatebot.model.confirmation import Result
from gatebot.model.ledger import Screening
from gatebot.model.plan import Plan, new_seed
from gatebot.run.experiment import Experiment
from gatebot.run.planned import load_planned_conditions, make_planned_arms
from gatebot.run.round_loop import open_round_loop


def load_confirmation_cases(repository: Repository, commit: str, config: Config) -> dict[str, list[Case]]:
    """Return the holdout of each suite that can block or, where it has none, its ordinary cases."""
    suites = {name: suite for name, suite in config.suites.items() if suite.gates()}
    cases = {}
    for name, sides in load_exam(repository, commit, suites).items():
        cases[name] = load_holdout(suites[name], sides) if suites[name].has_holdout() else sides.visible
    return cases


def run_confirmation(
    repository: Repository, plan: Plan, screening: Screening, cases: dict[str, list[Case]]
) -> tuple[Result, str]:
    """Run both arms on the cases. Return the answer, and a salted digest of the results."""
    ids = {name: [case.id for case in each] for name, each in cases.items()}
    with tempfile.TemporaryDirectory(prefix="gatebot-") as private:
        conditions = load_planned_conditions(repository, plan, Path(private))
        experiment = Experiment(
            arms=make_planned_arms(repository, plan),
            cases=cases,
            seed=new_seed(),  # the plan's is public, and the candidate was chosen on it
            logs=Path(private, "logs"),
            announce=lambda _: None,  # even the number of rounds says how close it was
        )
        with open_round_loop(conditions) as loop:
            replay = loop.run_in_memory(experiment, build_confirmation_terms(plan, screening, ids))
    passes = [each.model_dump_json() for result in replay.rounds for each in result.passes.values()]
    return decide_confirmation(replay.trial), digest_json([secrets.token_hex(16), *passes])
