"""Collect one suite's evidence: decide which rounds can be used, and which arm is to blame if one cannot."""

from collections import Counter

import numpy as np

from gatebot.errors import Blocked, GateError
from gatebot.judge.identity import adopt_base_ids, refuse_new_failures, require_same_unit
from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.pairing import AlignedPass, align_pass, pair_scores
from gatebot.judge.terms import Terms
from gatebot.model.base import ARMS, Arm, Reason, digest_json
from gatebot.model.calibration import RECALIBRATE_ADVICE
from gatebot.model.groups import list_group_fields
from gatebot.model.metrics import USAGE
from gatebot.model.results import Pass
from gatebot.text import counted, printable


class SuiteTrial:
    """The trials of one suite's metrics, which all get the same rounds."""

    def __init__(self, terms: Terms, targets: int) -> None:
        self.terms = terms
        self.ids = terms.ids or []
        self.metrics = [MetricTrial(terms, name, targets) for name in terms.metrics]
        self.rounds = 0
        self.error_rounds: Counter[tuple[Arm, str]] = Counter()  # in how many rounds each case errored
        self.error_messages: dict[tuple[Arm, str], str] = {}  # the first message of each
        self.seconds: dict[Arm, list[float]] = {}  # that each of an arm's passes took
        self.unknown_ids: set[str] = set()  # reported by an arm, and not in the population
        self.failed: Arm | None = None  # the arm whose pass could not be used
        self.failure: Reason | None = None
        self._first_base = Pass()  # which names the cases
        self._latest_base = Pass()
        self.error: GateError | None = None  # its cause, for a caller whose arms have other names
        # By metric: where the cases that it applies to are in `ids`.
        self._positions: dict[str, list[int]] = {}
        self._strict_metrics = [  # those that need a usable score for every case
            metric for metric in self.metrics if metric.settings.decides() or metric.name in terms.gapless
        ]

    def add(self, base: Pass, candidate: Pass) -> None:
        """Take the next round, or record why it cannot be taken."""
        aligned: dict[Arm, AlignedPass] = {}
        # The base goes first: where both fail, the pull request is not to blame.
        for arm, result in zip(ARMS, (base, candidate), strict=True):
            try:
                aligned[arm] = self._accept_pass(arm, result)
            except GateError as error:
                self._record_failure(arm, error)
                return
        self.rounds += 1
        for arm, result in zip(ARMS, (base, candidate), strict=True):
            if result.seconds is not None:
                self.seconds.setdefault(arm, []).append(result.seconds)
        for metric in self.metrics:
            positions = self._positions[metric.name]
            base_scores = aligned["base"].scores[metric.name][positions]
            candidate_scores = aligned["candidate"].scores[metric.name][positions]
            metric.add(pair_scores(base_scores, candidate_scores, metric.settings, self.terms.rule))

    def _record_failure(self, arm: Arm, error: GateError) -> None:
        """Record that a pass cannot be used. The candidate's failure blocks, and the base's leaves it undecided."""
        reason = Reason.of(error).replace(
            message=f"The {arm} failed in round {self.rounds + 1} of {self.terms.suite}: {error.message}",
            advice=error.advice,
            status="blocked",
        )
        if arm == "base" and not isinstance(error, Blocked):
            advice = f"{self.terms.base_advice} {error.advice}".strip()
            reason = reason.replace(advice=advice, status="error")
        self.error = error
        self.failed = arm
        self.failure = reason

    def _accept_pass(self, arm: Arm, result: Pass) -> AlignedPass:
        """Align a pass and record its errored cases. Raise if it cannot be used."""
        _require_real_run(result)
        if arm == "base" and not self.rounds:
            self._set_population(result)
        result = adopt_base_ids(result, self._first_base)
        if arm == "base":
            self._latest_base = result
        else:
            refuse_new_failures(result, self._latest_base, self.ids)
            require_same_unit(self._latest_base.unit, result.unit)
        aligned = align_pass(result, self.ids, list(self.terms.metrics))
        self.unknown_ids |= aligned.unknown_ids
        for case, message in aligned.errors.items():
            self.error_rounds[arm, case] += 1
            self.error_messages.setdefault((arm, case), message)
        self._check_errors(arm, aligned)
        self._check_log_scale(aligned)
        return aligned

    def _set_population(self, base: Pass) -> None:
        """Fix the cases of each metric from the base's first pass, so that the candidate has no say in them."""
        self._first_base = base
        if not self.ids:
            self.ids = base.ids
            self._require_calibrated_population()
        for metric in self.metrics:
            exempt = set(base.exempt.get(metric.name, ()))
            positions = [position for position, case in enumerate(self.ids) if case not in exempt]
            self._positions[metric.name] = positions
            metric.learn_kind(base)
            metric.set_cases([self.ids[position] for position in positions], base.groups)
            _require_fields(metric, base)
            _require_figures_by_case(metric)
            _require_enough_cases(metric)

    def _require_calibrated_population(self) -> None:
        bands = self.terms.bands
        if bands and bands.population != digest_json(sorted(self.ids)):
            raise GateError(
                "foreign-calibration",
                "it named other cases than those of the calibration.",
                RECALIBRATE_ADVICE,
            )

    def _check_errors(self, arm: Arm, aligned: AlignedPass) -> None:
        """Raise if the base errored on too many cases, or if an errored case cannot be given a score."""
        if not aligned.errors:
            return
        case, message = next(iter(aligned.errors.items()))
        summary = (
            f"{len(aligned.errors):,} of {counted(len(self.ids), 'case')} errored or went missing "
            f"({printable(case, 80)}: {printable(message, 200)})"
        )
        share = len(aligned.errors) / len(self.ids)
        allowed = self.terms.max_errors
        # Nothing can be compared with a base that has no scores at all, whatever `max_errors` says.
        if arm == "base" and (share > allowed or share == 1):
            raise GateError("too-many-errors", f"{summary}, and `max_errors` is {allowed:g}.")
        for metric in self._strict_metrics:
            if metric.settings.worst is None and np.isnan(aligned.scores[metric.name]).any():
                raise GateError(
                    "case-errors",
                    f"{summary}, and {printable(metric.name)} has no `worst` score to give them.",
                    "Fix those cases, or give the metric a `worst`.",
                )

    def _check_log_scale(self, aligned: AlignedPass) -> None:
        """Raise if a score on the log scale has no logarithm."""
        for metric in self._strict_metrics:
            if metric.settings.scale != "log":
                continue
            scores = aligned.scores[metric.name]
            not_positive = np.flatnonzero(scores <= 0)
            if len(not_positive):
                first = not_positive[0]
                raise GateError(
                    "invalid-score",
                    f"case {printable(self.ids[first], 80)} has {printable(metric.name)} = {scores[first]:g}.",
                    "The log scale needs scores above zero.",
                )


def _require_real_run(result: Pass) -> None:
    """Raise if the pass failed, or if it says itself that its scores are no evidence."""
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


def _require_fields(metric: MetricTrial, base: Pass) -> None:
    """Raise if `cluster` or `each` names a field that no case has. A mistyped name would otherwise check nothing."""
    for field in list_group_fields(metric.terms.cluster, [metric.settings]):
        if not base.groups.get(field):
            raise GateError(
                "missing-field",
                f'no case has the field "{printable(field, 80)}".',
                "Add it to the cases or to their results, or correct the name.",
            )


def _require_figures_by_case(metric: MetricTrial) -> None:
    """Raise if `each` is asked of a pass's total, in which one case's loss could hide behind another's gain."""
    if not (metric.settings.each and metric.summary and len(metric.ids) > 1):
        return
    advice = "Remove `each` from that metric."
    if metric.name in USAGE:
        advice = "Give the suite `cases` and a `case_timeout`, so that `run` starts once for each, or remove `each`."
    raise GateError(
        "invalid-config",
        f"{metric.name} is one figure for the whole pass, so `each` has nothing to judge.",
        advice,
    )


def _require_enough_cases(metric: MetricTrial) -> None:
    """Raise unless the metric has a case, or two for a general claim: one shows nothing of how cases differ."""
    if not metric.ids:
        raise GateError("no-cases", "it reported no cases.")
    if metric.count_clusters() == 1 and metric.choose_claim(metric.settings.goal) == "general":
        unit = "case" if len(metric.ids) == 1 else "cluster"
        raise GateError(
            "too-few-cases",
            f"one {unit} cannot support a general claim about {printable(metric.name)}.",
            f'Add {unit}s, or set `claim = "panel"` to speak of this {unit} alone.',
        )
