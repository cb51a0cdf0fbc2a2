"""Feed the judge from arrays of scores."""

from gatebot.judge.schedule import schedule_looks
from gatebot.judge.summary import summarise_trial
from gatebot.judge.terms import Terms
from gatebot.judge.trial import Trial
from gatebot.model.groups import collect_field
from gatebot.model.metrics import Metric
from gatebot.model.results import Pass
from gatebot.model.rule_version import CURRENT_RULE


def judge_metrics(metrics, alpha=0.05, max_errors=0.05, rule=CURRENT_RULE, cluster=None, groups=None):
    """Judge {"name" or "suite/name": (settings, base, candidate)}, with scores as [round][case].

    `groups` gives, for each field, every case's value or list of values.
    """
    suites = {}
    for label, entry in metrics.items():
        suite, _, name = label.rpartition("/")
        suites.setdefault(suite or "main", {})[name] = entry
    terms = []
    for suite, entries in suites.items():
        base = next(iter(entries.values()))[1]
        settings = {name: Metric(**{"margin": 0.0} | entry[0]) for name, entry in entries.items()}
        ids = [f"q{i}" for i in range(len(base[0]))]
        terms.append(
            Terms(
                suite,
                settings,
                ids,
                schedule_looks(len(base), rule),
                alpha,
                max_errors,
                "base",
                cluster=cluster,
                rule=rule,
            )
        )
    trial = Trial(terms)
    while suite := trial.next_suite():
        entries = suites[suite.terms.suite]
        base = {name: rounds[suite.rounds] for name, (_, rounds, _) in entries.items()}
        candidate = {name: rounds[suite.rounds] for name, (_, _, rounds) in entries.items()}
        suite.add(_build_pass(suite, base, groups or {}), _build_pass(suite, candidate, {}))
    return summarise_trial(trial)


def _build_pass(suite, columns, groups):
    scores = {name: [None if x is None else float(x) for x in column] for name, column in columns.items()}
    ids = suite.terms.ids
    values = {
        field: collect_field(((case, {field: value}) for case, value in zip(ids, column, strict=True)), field)
        for field, column in groups.items()
    }
    return Pass(ids=ids, scores=scores, groups=values)


def judge_one_metric(settings, base, candidate, **suite):
    """Judge a single metric, named "score"."""
    return judge_metrics({"score": (settings, base, candidate)}, **suite)


def list_codes(found):
    return [reason.code for reason in found.reasons]
