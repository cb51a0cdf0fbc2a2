"""Hold a metric's margin against an earlier commit too, so that many small losses share one margin."""

from collections.abc import Mapping
from dataclasses import replace

from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.rule import Reading
from gatebot.judge.suite_trial import SuiteTrial
from gatebot.judge.terms import Terms
from gatebot.model.anchor import Anchor
from gatebot.model.base import Reason
from gatebot.model.metrics import Goal, Metric
from gatebot.model.results import Pass

FAILURE_ADVICE = "This is not the pull request's fault. Any change to gatebot.toml moves the anchor."


class AnchorTrial:
    """One more guard: the candidate is within the margin of the anchor.

    If the base is already past that margin, no candidate could be blamed for it, so it need only lose no more.
    """

    def __init__(self, terms: Terms, anchor: Anchor) -> None:
        self.terms = terms
        self.anchor = anchor
        self.failure: Reason | None = None  # why the anchor's pass could not be used
        # Bounds, slices and `max_regressed` are the base's business.
        guard = terms.metrics[anchor.metric].replace(goal="hold", min=None, max=None, each=None)
        self._candidate_vs_anchor = self._make_trial(guard)
        self._base_vs_anchor = self._make_trial(guard)
        # With no margin, run noise would leave even an unchanged candidate inconclusive.
        self._candidate_vs_base = self._make_trial(guard.replace(margin=0.0, inconclusive="pass"))

    @property
    def against_anchor(self) -> MetricTrial:
        return self._candidate_vs_anchor.metrics[0]

    @property
    def deciding(self) -> MetricTrial:
        """The comparison whose answer counts."""
        return self._candidate_vs_base.metrics[0] if self.is_base_past_margin() else self.against_anchor

    def add(self, passes: Mapping[str, Pass]) -> None:
        """Take a round whose base and candidate the suite has accepted."""
        anchor = passes.get(self.anchor.arm) or Pass()
        self._candidate_vs_anchor.add(anchor, passes["candidate"])
        self._base_vs_anchor.add(anchor, passes["base"])
        self._candidate_vs_base.add(passes["base"], passes["candidate"])
        error = self._candidate_vs_anchor.error or self._base_vs_anchor.error
        if error:
            where = f"{self.terms.suite}/{self.anchor.metric}, commit {self.anchor.commit[:12]}"
            message = f"The anchor of {where}, gave no usable scores: {error.message}"
            self.failure = Reason(code=error.code, message=message, advice=FAILURE_ADVICE, status="error")

    def passed(self, goal: Goal) -> bool | None:
        return self.deciding.passed(goal)

    def is_base_past_margin(self) -> bool:
        metric = self._base_vs_anchor.metrics[0]
        return bool(metric.rounds) and compute_margin_left(metric.read("hold")) < 0

    def _make_trial(self, guard: Metric) -> SuiteTrial:
        return SuiteTrial(replace(self.terms, metrics={self.anchor.metric: guard}, anchors=()), targets=0)


def compute_margin_left(reading: Reading) -> float:
    """Return how much more the mean could lose, in the unit of the differences. It is below zero past the margin."""
    left = reading.spread.mean + reading.question.margin
    return 0.0 if abs(left) <= reading.tolerance else left
