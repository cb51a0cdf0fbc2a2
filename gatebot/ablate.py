"""Measuring one commit under several conditions, each against none."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gatebot.arm.trees import ArmSpec
from gatebot.exam.loader import load_exam
from gatebot.gateway.budget import Budget
from gatebot.git import Repository
from gatebot.judge.summary import TrialSummary, summarise_trial
from gatebot.judge.terms import BASE_ADVICE, Terms, build_watching_terms
from gatebot.model.case import Case
from gatebot.model.plan import new_seed
from gatebot.model.suite import Suite
from gatebot.run.experiment import Experiment
from gatebot.run.one_commit import load_policy_with_suites, make_conditions
from gatebot.run.round_loop import open_round_loop
from gatebot.text import Announce


def ablate(
    repository: Repository,
    ref: str,
    variants: Mapping[str, Mapping[str, str]],
    logs: Path,
    announce: Announce,
) -> Iterator[tuple[str, TrialSummary]]:
    """Yield the name and the findings of each set of variables. A base that fails ends them."""
    commit = repository.resolve(ref)
    policy = load_policy_with_suites(repository, commit)
    suites = policy.config.suites
    cases = {name: sides.visible for name, sides in load_exam(repository, commit, suites).items()}
    terms = [_make_terms(name, suites[name], cases[name], len(variants)) for name in suites]
    conditions = make_conditions(repository, commit, policy, suites, logs.parent)
    conditions = replace(conditions, withheld={name for env in variants.values() for name in env})
    seed = new_seed()
    budget = Budget()  # the caps hold for all the variants together
    with open_round_loop(conditions) as loop:
        for number, (name, env) in enumerate(variants.items(), 1):
            arms = [conditions.base, ArmSpec("candidate", commit, env)]
            experiment = Experiment(
                arms, cases, seed, logs, announce, log_prefix=f"condition-{number}/", budget=budget
            )
            trial = loop.run_in_memory(experiment, terms).trial
            yield name, summarise_trial(trial)
            if any(suite.failed == "base" for suite in trial.suites):
                return


def _make_terms(name: str, suite: Suite, cases: Sequence[Case], variants: int) -> Terms:
    """Ask for every round, and one look at them. Harm is as much an answer as gain, so nothing gives up early."""
    terms = build_watching_terms(name, suite, [case.id for case in cases] or None)
    return replace(terms, looks={suite.rounds: 1.0}, alpha=suite.alpha / variants, base_advice=BASE_ADVICE)
