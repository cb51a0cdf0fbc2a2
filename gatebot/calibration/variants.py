"""Runs what a calibration needs only for its advice: the base under one seed, and an earlier commit.

None of it goes into the calibration's file, and a failure here costs only a note.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from gatebot.arm.trees import ArmSpec
from gatebot.calibration.baseline import Baseline, stack_scores
from gatebot.calibration.past_change import PastChange, compare_passes
from gatebot.errors import GateError
from gatebot.judge.interval import Scores
from gatebot.judge.metric_trial import MetricTrial
from gatebot.model.metrics import TIMINGS
from gatebot.run.round_loop import RoundLoop
from gatebot.text import Announce

FIXED_SEED_PASSES = 5
PAST_CHANGE_PASSES = 3


@dataclass
class Variants:
    """The further runs of one suite, once its baseline has run. Failures are added to `notes`."""

    baseline: Baseline
    loop: RoundLoop
    announce: Announce
    notes: list[str]

    def run_with_one_seed(self, commit: str) -> dict[str, Scores]:
        """Return each metric's scores in passes that share a seed. Timings are left out: they vary anyway."""
        metrics = [metric for metric in self.baseline.trial.metrics if metric.name not in TIMINGS]
        if any(map(_varies, metrics)):
            self.announce("repeating one GATEBOT_SEED")
            arm = ArmSpec("base", commit, {"GATEBOT_SEED": "1"})
            passes = min(FIXED_SEED_PASSES, self.baseline.trial.rounds)
            try:
                trial = self.baseline.run_variant(self.loop, arm, passes, self.announce, "one-seed")
            except GateError as error:
                self.notes.append(f"The effect of GATEBOT_SEED could not be measured. {error.message}")
                return {}
            metrics = [metric for metric in trial.metrics if metric.name not in TIMINGS]
        # What is the same under every seed needs no run to show that it is the same under one.
        return {metric.name: stack_scores(metric) for metric in metrics}

    def measure_past_change(self, commits: Sequence[str]) -> PastChange | None:
        """Run the commits in turn, until one scores differently on a metric that matters."""
        present = self.baseline.trial.metrics
        may_improve = [metric for metric in present if metric.settings.goal != "hold"]
        wanted = [metric for metric in present if metric.settings.goal == "improve"] or may_improve
        if not wanted:
            return None
        passes = min(PAST_CHANGE_PASSES, self.baseline.trial.rounds) if any(map(_varies, may_improve)) else 1
        for commit in commits:
            self.announce(f"running {commit[:12]}, to measure a real change")
            try:
                trial = self.baseline.run_variant(
                    self.loop, ArmSpec("base", commit), passes, self.announce, commit[:12]
                )
            except GateError as error:
                self.notes.append(
                    f"{commit[:12]} could not be run, to measure a real change. {error.message}"
                )
                return None
            moved = {}
            for earlier, metric in zip(trial.metrics, present, strict=True):
                differences = compare_passes(earlier, metric) if metric in may_improve else None
                if differences is not None:
                    moved[metric.name] = differences
            if any(metric.name in moved for metric in wanted):
                return PastChange(commit, moved)
        if commits:
            self.notes.append(f"No real change was found: the cases score alike in {commits[-1][:12]}.")
        return None


def _varies(metric: MetricTrial) -> bool:
    scores = stack_scores(metric)
    return bool((scores != scores[0]).any())
