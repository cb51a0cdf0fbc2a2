"""One suite's evidence: which rounds can be used, and whose fault it is if one cannot."""

from collections import Counter

import numpy as np

from gatebot.errors import Blocked, GateError
from gatebot.judge.metric import MetricTrial
from gatebot.judge.pairing import Aligned, align, pair
from gatebot.judge.terms import Terms
from gatebot.model.base import ARMS, Arm, Reason, digest_json
from gatebot.model.results import Pass
from gatebot.text import counted, printable


class SuiteTrial:
    def __init__(self, terms: Terms, targets: int) -> None:
        self.terms = terms
        self.ids = terms.ids or []
        self.metrics = [MetricTrial(terms, name, targets) for name in terms.metrics]
        self._deciding = [
            metric for metric in self.metrics if metric.settings.decides() or metric.name in terms.gapless
        ]
        self._covered: dict[str, list[int]] = {}  # the place of each case that a metric applies to
        self.rounds = 0
        self.error_rounds: Counter[tuple[Arm, str]] = Counter()
        self.error_messages: dict[tuple[Arm, str], str] = {}
        self.strangers: set[str] = set()
        self.failed: Arm | None = None
        self.failure: Reason | None = None

    def add(self, base: Pass, candidate: Pass) -> None:
        """Take the next round, or record why it cannot be taken."""
        aligned = []
        # The base goes first: where both fail, the pull request is not to blame.
        for arm, result in zip(ARMS, (base, candidate), strict=True):
            try:
                aligned.append(self._admit(arm, result))
            except GateError as error:
                self._fail(arm, error)
                return
        self.rounds += 1
        for metric in self.metrics:
            before, after = (each.scores[metric.name][self._covered[metric.name]] for each in aligned)
            metric.add(pair(before, after, metric.settings))

    def _fail(self, arm: Arm, error: GateError) -> None:
        ours = arm == "base" and not isinstance(error, Blocked)
        self.failed = arm
        self.failure = Reason.of(error).replace(
            message=f"The {arm} failed in round {self.rounds + 1} of {self.terms.suite}: {error.message}",
            advice=f"{self.terms.base_advice} {error.advice}".strip() if ours else error.advice,
            status="error" if ours else "blocked",
        )

    def _admit(self, arm: Arm, result: Pass) -> Aligned:
        if result.failure:
            raise GateError(result.failure.code, result.failure.message, result.failure.advice)
        if result.dry_run:
            raise Blocked(
                "dry-run", f"it marked {counted(result.dry_run, 'row')} as a dry run.", "Run it for real."
            )
        if result.unconfirmed:
            raise Blocked(
                "unconfirmed",
                f"it marked {counted(result.unconfirmed, 'row')} as not confirmed.",
                "Make sure that the treatment reaches the system, and run it again.",
            )
        if arm == "base" and not self.rounds:
            self.ids = self.ids or result.ids
            self._take_population(result)
        aligned = align(result, self.ids, list(self.terms.metrics))
        self.strangers |= aligned.strangers
        for case, message in aligned.errors.items():
            self.error_rounds[arm, case] += 1
            self.error_messages.setdefault((arm, case), message)
        self._check_errors(arm, aligned)
        self._check_scale(aligned)
        return aligned

    def _take_population(self, base: Pass) -> None:
        bands = self.terms.bands
        if bands and not self.terms.ids and bands.population != digest_json(sorted(self.ids)):
            raise GateError(
                "foreign-calibration",
                "it named other cases than those of the calibration.",
                "Run `gatebot calibrate` on the base, and commit what it writes.",
            )
        for metric in self.metrics:
            exempt = set(base.exempt.get(metric.name, ()))
            self._covered[metric.name] = [place for place, case in enumerate(self.ids) if case not in exempt]
            metric.ids = [self.ids[place] for place in self._covered[metric.name]]
            metric.self_reported = (
                metric.name in base.self_reported if base.self_reported else metric.self_reported
            )
            if not metric.ids:
                raise GateError("no-cases", "it reported no cases.")
            if len(metric.ids) == 1 and metric.claim(metric.settings.goal, 1) == "general":
                raise GateError(
                    "too-few-cases",
                    f"one case cannot support a general claim about {printable(metric.name)}.",
                    'Add cases, or set `claim = "panel"` to speak of this case alone.',
                )

    def _check_errors(self, arm: Arm, aligned: Aligned) -> None:
        if not aligned.errors:
            return
        case, message = next(iter(aligned.errors.items()))
        summary = (
            f"{len(aligned.errors):,} of {counted(len(self.ids), 'case')} errored or went missing "
            f"({printable(case, 80)}: {printable(message, 200)})"
        )
        share, allowed = len(aligned.errors) / len(self.ids), self.terms.max_errors
        # A base with no scores at all is no yardstick, whatever `max_errors` says.
        if arm == "base" and (share > allowed or share == 1):
            raise GateError("too-many-errors", f"{summary}, and `max_errors` is {allowed:g}.")
        for metric in self._deciding:
            if metric.settings.worst is None and np.isnan(aligned.scores[metric.name]).any():
                raise GateError(
                    "case-errors",
                    f"{summary}, and {printable(metric.name)} has no `worst` score to give them.",
                    "Fix those cases, or give the metric a `worst`.",
                )

    def _check_scale(self, aligned: Aligned) -> None:
        for metric in self._deciding:
            scores = aligned.scores[metric.name]
            if metric.settings.scale == "log" and len(bad := np.flatnonzero(scores <= 0)):
                raise GateError(
                    "invalid-score",
                    f"case {printable(self.ids[bad[0]], 80)} has {printable(metric.name)} = {scores[bad[0]]:g}.",
                    "The log scale needs scores above zero.",
                )
