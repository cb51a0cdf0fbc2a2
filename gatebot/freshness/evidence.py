"""Evidence in the one form that freshness needs, from a run, a release artifact or a commit status.

A commit status has no room for digests, so it carries a fingerprint of 16 hex digits. The first half stands for the
exam and the snapshot, and can be recomputed from the base commit. The second stands for the cases, and may need an
export.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from gatebot.judge.verdict import combine_snapshot_digests
from gatebot.model.base import Reason, digest_json
from gatebot.model.plan import Plan, Population
from gatebot.model.release import Statement
from gatebot.model.verdict import Verdict
from gatebot.run_folder import RunFolder

HALF_LENGTH = 8  # nobody gains from a collision, since all that is digested is the base's
ONLY_ARTIFACTS = "artifacts"  # in place of the population, if artifacts were checked and nothing was measured


def compute_fingerprint(verdict: Verdict) -> str:
    """Return the fingerprint of what a verdict rests on."""
    population = verdict.digests.population
    if population is None and verdict.artifacts:
        population = ONLY_ARTIFACTS
    return _exam_half(verdict.digests.exam, verdict.digests.snapshot) + _population_half(population)


def _exam_half(exam: str | None, snapshot: str | None) -> str:
    return digest_json([exam, snapshot])[-HALF_LENGTH:]


def _population_half(population: str | None) -> str:
    return digest_json(population)[-HALF_LENGTH:]


@dataclass(frozen=True)
class Fingerprint:
    """A fingerprint that was read from a commit status."""

    digits: str

    def matches_exam(self, exam: str | None, snapshot: str | None) -> bool:
        """Return whether it was made from these digests of the exam and the snapshot."""
        return self.digits[:HALF_LENGTH] == _exam_half(exam, snapshot)

    def matches_population(self, population: str | None) -> bool:
        """Return whether it was made from this digest of the cases."""
        return self.digits[HALF_LENGTH:] == _population_half(population)

    def covers_anything(self) -> bool:
        """Return whether the run measured a suite or checked an artifact."""
        return not self.matches_population(None)

    def covers_measurement(self) -> bool:
        """Return whether the run measured a suite."""
        return self.covers_anything() and not self.matches_population(ONLY_ARTIFACTS)


@dataclass(frozen=True)
class Evidence:
    """What a past run rested on. A field is None where the source does not record it."""

    base: str
    head: str
    created_at: datetime
    exam_commit: str  # the commit that set the exam
    measured: bool
    tree: str | None = None
    valid_until: datetime | None = None
    deadline: datetime | None = None  # which no `max_age` extends
    exam: str | None = None
    snapshot: str | None = None
    mounts: str | None = None
    # What is known of the cases, from most to least. Each source gives one.
    populations: Mapping[str, Population] | None = None
    holdouts: Mapping[str, str] | None = None  # with `populations`
    population: str | None = None
    status_fingerprint: Fingerprint | None = None
    reasons: tuple[Reason, ...] = ()  # why it was never valid

    @classmethod
    def from_plan(cls, plan: Plan) -> Self:
        """Return the evidence that a plan gives if its run passes. `from_run` checks that it did."""
        return cls(
            base=plan.base,
            head=plan.head,
            created_at=plan.created_at,
            exam_commit=plan.exam_commit(),
            measured=not plan.skipped,
            tree=plan.tree,
            valid_until=plan.valid_until(),
            deadline=plan.deadline,
            exam=plan.exam,
            snapshot=combine_snapshot_digests(plan.snapshots),
            mounts=plan.mounts,
            populations=plan.populations,
            holdouts=plan.holdouts,
        )

    @classmethod
    def from_run(cls, folder: RunFolder) -> Self:
        """Return the evidence in a run folder, with a reason against it if the run has not passed."""
        evidence = cls.from_plan(folder.read_plan())
        verdict = folder.compute_verdict()
        if verdict.step:
            message = "The run is from `gatebot try`, which claims nothing, so it is no evidence."
            return replace(
                evidence, reasons=(Reason(code="no-evidence", message=message, advice="Gate the branch."),)
            )
        if verdict.status == "pass":
            return evidence
        # Only the code: a verdict's messages can name cases.
        reason = Reason(
            code="no-evidence",
            message=f"The run has not passed ({verdict.reasons[0].code}), so it is no evidence.",
            advice="`gatebot judge` says why.",
        )
        return replace(evidence, reasons=(reason,))

    @classmethod
    def from_release(cls, statement: Statement) -> Self:
        """Return the evidence that a release artifact states."""
        predicate = statement.predicate
        return cls(
            base=predicate.base,
            head=predicate.head,
            created_at=predicate.created_at,
            exam_commit=predicate.head if predicate.demand == "release" else predicate.base,
            measured=True,
            tree=predicate.tree,
            valid_until=predicate.valid_until,
            deadline=predicate.valid_until,
            exam=predicate.digests.exam,
            snapshot=predicate.digests.snapshot,
            mounts=predicate.digests.mounts,
            population=predicate.digests.population,
        )

    @classmethod
    def from_status(cls, base: str, head: str, created_at: datetime, digits: str) -> Self:
        """Return the evidence in a commit status with the fingerprint `digits`."""
        status_fingerprint = Fingerprint(digits)
        return cls(
            base=base,
            head=head,
            created_at=created_at,
            exam_commit=base,
            measured=status_fingerprint.covers_measurement(),
            status_fingerprint=status_fingerprint,
        )
