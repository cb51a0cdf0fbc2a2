"""Read the rounds behind a verdict. They have visible cases only: a confirmation stores none."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.replay import Replay, Slot
from gatebot.judge.suite_trial import SuiteTrial
from gatebot.model.base import digest_json
from gatebot.model.results import Round
from gatebot.model.verdict import MetricVerdict, Verdict
from gatebot.report import wording
from gatebot.run_folder import RunFolder


class JudgedMetric(NamedTuple):
    row: MetricVerdict
    suite: SuiteTrial
    trial: MetricTrial


class JudgedRounds:
    """Reads a run's rounds once, for both the comment and the page."""

    def __init__(self, folder: RunFolder, verdict: Verdict) -> None:
        self.folder = folder
        self.verdict = verdict
        self.rounds: list[Round] = []  # filled when `metrics` is first read

    @cached_property
    def metrics(self) -> list[JudgedMetric]:
        """The metrics, failing ones first, or none unless the folder has the very rounds that were judged."""
        if not self.verdict.metrics:
            return []
        try:
            replay = Replay.of_plan(self.folder.read_plan(), self._read_round)
        except GateError:
            return []
        with suppress(GateError):  # the judge stopped at the same round, or else the digests differ
            replay.advance()
        if digest_json(replay.digests) != self.verdict.digests.results:
            return []
        trials = {
            (suite.terms.suite, metric.name): (suite, metric)
            for suite in replay.trial.suites
            for metric in suite.metrics
        }
        return [
            JudgedMetric(row, *trials[row.suite, row.metric]) for row in wording.sort_metrics(self.verdict)
        ]

    def _read_round(self, slot: Slot) -> Round | None:
        stored = self.folder.read_round(slot)
        if stored:
            self.rounds.append(stored)
        return stored
