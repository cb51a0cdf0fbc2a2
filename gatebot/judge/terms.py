"""What each suite must show in this run."""

from dataclasses import dataclass, replace

from gatebot.judge.rule import looks
from gatebot.model.metrics import Metric
from gatebot.model.plan import Bands, Plan
from gatebot.model.suite import Suite
from gatebot.model.verdict import Grading

BASE_ADVICE = "This is not the pull request's fault: fix the base or its suite."


@dataclass(frozen=True)
class Terms:
    suite: str
    metrics: dict[str, Metric]  # with this run's goals
    ids: list[str] | None  # None: the base's first pass names the cases
    looks: dict[int, float]
    alpha: float
    max_errors: float
    grading: Grading
    base_advice: str = ""  # said first when the base fails
    whole: bool = False  # every round is used, with no stopping early
    gapless: frozenset[str] = frozenset()  # watched metrics that still need a score for every case
    max_regressed: int | None = None
    attempts: int = 1  # how many candidates share alpha for a gain
    bands: Bands | None = None  # calibrated half-widths, in place of measured ones

    @property
    def max_rounds(self) -> int:
        return max(self.looks)


def suite_terms(name: str, suite: Suite, metrics: dict[str, Metric], ids: list[str] | None) -> Terms:
    grading: Grading = "base" if suite.grader or not suite.scored_metrics() else "self-reported"
    return Terms(name, metrics, ids, looks(suite.rounds), suite.alpha, suite.max_errors, grading)


def terms_of(plan: Plan) -> list[Terms]:
    def asked(label: str, metric: Metric) -> Metric:
        excused = plan.demand != "improve" or plan.target not in (None, label)
        return metric.replace(goal="hold") if metric.goal == "improve" and excused else metric

    found = []
    for name, suite in plan.suites().items():
        metrics = {key: asked(f"{name}/{key}", metric) for key, metric in suite.metrics.items()}
        terms = suite_terms(name, suite, metrics, list(plan.populations[name]) if suite.has_cases() else None)
        terms = replace(terms, max_regressed=suite.max_regressed, base_advice=BASE_ADVICE)
        if suite.rule == "band":
            terms = replace(terms, looks={suite.rounds: 1.0}, whole=True, bands=plan.bands[name])
        found.append(terms)
    return found
