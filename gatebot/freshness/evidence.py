"""Evidence in the one form that freshness needs, from a run, a release artifact or a commit status."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from gatebot.judge.verdict import snapshot_digest
from gatebot.model.base import Reason, digest_json
from gatebot.model.plan import Plan, Population
from gatebot.model.release import Statement
from gatebot.model.verdict import Verdict
from gatebot.run_folder import RunFolder

HALF = 8  # hex digits; nobody gains from a collision, since all that is digested is the base's
ONLY_ARTIFACTS = "artifacts"  # in place of the population, if artifacts were checked and nothing was measured


def fingerprint(verdict: Verdict) -> str:
    """16 hex digits. The first half can be recomputed from the base commit; the second may need a store."""
    checked = verdict.digests.population or (ONLY_ARTIFACTS if verdict.artifacts else None)
    return short([verdict.digests.exam, verdict.digests.snapshot]) + short(checked)


def short(value: object) -> str:
    return digest_json(value)[-HALF:]


@dataclass(frozen=True)
class Evidence:
    base: str
    head: str
    created_at: datetime
    examiner: str  # the commit that set the exam
    measured: bool
    tree: str | None = None
    valid_until: datetime | None = None
    deadline: datetime | None = None  # which no `max_age` extends
    exam: str | None = None
    snapshot: str | None = None
    # What is known of the cases, from most to least. Each source gives one.
    populations: Mapping[str, Population] | None = None
    holdouts: Mapping[str, str] | None = None  # with `populations`
    population: str | None = None
    fingerprint: str | None = None
    faults: tuple[Reason, ...] = ()  # why it was no good in the first place

    @classmethod
    def of_plan(cls, plan: Plan) -> Self:
        """Says nothing of how the run went: see `of_run`."""
        return cls(
            plan.base,
            plan.head,
            plan.created_at,
            plan.examiner(),
            measured=not plan.skipped,
            tree=plan.tree,
            valid_until=plan.valid_until(),
            deadline=plan.deadline,
            exam=plan.exam,
            snapshot=snapshot_digest(plan.snapshots),
            populations=plan.populations,
            holdouts=plan.holdouts,
        )

    @classmethod
    def of_run(cls, folder: RunFolder) -> Self:
        evidence, verdict = cls.of_plan(folder.read_plan()), folder.judged()
        if verdict.status == "pass":
            return evidence
        # Only the code: a verdict's messages can name cases.
        fault = Reason(
            code="no-evidence",
            message=f"The run has not passed ({verdict.reasons[0].code}), so it is no evidence.",
            advice="`gatebot judge` says why.",
        )
        return replace(evidence, faults=(fault,))

    @classmethod
    def of_release(cls, statement: Statement) -> Self:
        said = statement.predicate
        return cls(
            said.base,
            said.head,
            said.created_at,
            said.head if said.demand == "release" else said.base,
            measured=True,
            tree=said.tree,
            valid_until=said.valid_until,
            deadline=said.valid_until,
            exam=said.digests.exam,
            snapshot=said.digests.snapshot,
            population=said.digests.population,
        )

    @classmethod
    def of_record(cls, base: str, head: str, created_at: datetime, fingerprint: str) -> Self:
        """All that a commit status can hold. The rest is recomputed from the base commit."""
        measured = fingerprint[HALF:] not in (short(None), short(ONLY_ARTIFACTS))
        return cls(base, head, created_at, base, measured, fingerprint=fingerprint)
