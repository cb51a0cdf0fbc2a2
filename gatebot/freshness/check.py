"""Is this evidence still good? What cannot be proven current is stale."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from gatebot.errors import Blocked, GateError
from gatebot.freshness.commit_state import Current
from gatebot.freshness.evidence import HALF, Evidence, fingerprint, short
from gatebot.freshness.lifetime import RENEW, require_in_time
from gatebot.freshness.population import difference, evaluated_cases
from gatebot.model.base import Reason, seconds
from gatebot.model.config import CONFIG_FILE, Freshness
from gatebot.model.freshness import FreshnessReport, PopulationChange
from gatebot.plan.artifacts import earliest_deadline
from gatebot.protect.matcher import Matcher
from gatebot.protect.patterns import literal, parse
from gatebot.text import counted, first_few

__all__ = ["Current", "Evidence", "check_freshness", "fingerprint"]


def check_freshness(
    examiner: Current, evidence: Evidence, at: datetime, max_age: str | None = None
) -> FreshnessReport:
    reasons = list(evidence.faults)
    population = PopulationChange()
    valid_until = _valid_until(examiner, evidence, max_age)
    with _collecting(reasons):
        valid_until = min(valid_until, _deadline(examiner, evidence) or valid_until).astimezone(UTC)
    with _collecting(reasons):
        require_in_time(evidence.created_at, valid_until, at)
    with _collecting(reasons):
        reasons += _exam_changes(examiner, evidence)
    with _collecting(reasons):
        reasons += _base_changes(examiner, evidence)
    with _collecting(reasons):
        population = _population_change(examiner, evidence)
    if population.added or population.removed or population.changed:
        counts = f"{population.added:,} added, {population.removed:,} removed, {population.changed:,} changed"
        reasons.append(
            Reason(code="population-changed", message=f"The cases differ: {counts}.", advice=RENEW)
        )
    return FreshnessReport(
        status="blocked" if reasons else "pass",
        reasons=reasons,
        evaluated_at=evidence.created_at,
        valid_until=valid_until,
        checked_at=at,
        against=examiner.commit,
        population=population,
    )


@contextlib.contextmanager
def _collecting(reasons: list[Reason]) -> Iterator[None]:
    """A check that fails leaves the evidence stale, and the other checks still run."""
    try:
        yield
    except GateError as error:
        reason = Reason.of(error if isinstance(error, Blocked) else _unproven(error.message, error.advice))
        if reason not in reasons:
            reasons.append(reason)


def _unproven(cause: str, advice: str = "") -> Blocked:
    return Blocked("unproven", f"The evidence cannot be proven current. {cause}", advice or RENEW)


def _valid_until(now: Current, evidence: Evidence, max_age: str | None) -> datetime:
    if evidence.valid_until and not max_age:
        return evidence.valid_until
    settings = Freshness()
    with contextlib.suppress(GateError):  # the check of the exam reports it
        settings = now.settings()
    return evidence.created_at + timedelta(seconds=seconds(max_age or settings.max_age))


def _deadline(now: Current, evidence: Evidence) -> datetime | None:
    """A commit status has no room for the plan's, so it is read from the artifacts again."""
    if evidence.fingerprint is None or evidence.fingerprint[HALF:] == short(None):
        return evidence.deadline
    base, tree = _present(now, evidence.base), _tree(now, evidence)
    # It passed, so any change that it makes to the tables was approved.
    reconfigured = now.repository.entries(base, CONFIG_FILE) != now.repository.entries(tree, CONFIG_FILE)
    return earliest_deadline(now.repository, base, tree, now.at(tree if reconfigured else base).policy())


def _exam_changes(now: Current, evidence: Evidence) -> Iterator[Reason]:
    exam, snapshot = evidence.exam, evidence.snapshot
    if evidence.fingerprint is not None:
        then = now.at(_present(now, evidence.examiner))
        exam, snapshot = then.exam(), then.snapshot() if evidence.measured else None
        if short([exam, snapshot]) != evidence.fingerprint[:HALF]:
            raise _unproven("Its fingerprint is not that of its base.")
    # An approved change to the exam, once merged, does not void itself. It does void a measurement.
    if now.exam() != exam and (evidence.measured or now.exam() != now.at(_tree(now, evidence)).exam()):
        yield Reason(code="exam-changed", message="The exam has changed since the run.", advice=RENEW)
    if evidence.measured and now.snapshot() != snapshot:
        yield Reason(code="snapshot-changed", message="The snapshot has changed since the run.", advice=RENEW)


def _base_changes(now: Current, evidence: Evidence) -> Iterator[Reason]:
    repository = now.repository
    base, tree = _present(now, evidence.base), _tree(now, evidence)
    own = {change.path for change in repository.changes(base, tree)}
    # Once the pull request is merged, its own change is no change to the base.
    changes = repository.changes(tree, now.commit)
    squashed = own.isdisjoint(change.path for change in changes)
    if (
        not squashed
        and repository.git("merge-base", "--is-ancestor", evidence.head, now.commit, check=False).status
    ):
        changes = repository.changes(base, now.commit)
    watch = (parse(text, f"{CONFIG_FILE}, freshness.watch") for text in now.settings().watch)
    matcher = Matcher([*map(literal, own), *watch])
    if paths := [c.path for c in changes if matcher.rule(c.path, c.old_mode, c.new_mode)]:
        # What is hidden may be a folder of tasks, each named by its id.
        policy = now.policy()
        shown = [path for path in paths if not (policy and policy.rule(path))]
        yield Reason(
            code="base-changed",
            message=f"The base has changed {counted(len(paths), 'file')} that the pull request changes "
            f"or `watch` names{f': {first_few(shown)}' if shown else ''}.",
            advice=RENEW,
        )


def _tree(now: Current, evidence: Evidence) -> str:
    """The merge result. After a squash merge the tree is there though the head may be gone."""
    if evidence.tree and not now.repository.git("cat-file", "-e", evidence.tree, check=False).status:
        return evidence.tree
    head = _present(now, evidence.head)
    return now.at(_present(now, evidence.examiner)).merged(head)


def _present(now: Current, commit: str) -> str:
    if not now.repository.has_commit(commit):
        raise _unproven(
            f"This repository lacks the commit {commit[:12]}.", "Fetch it, or run the gate again."
        )
    return commit


def _population_change(now: Current, evidence: Evidence) -> PopulationChange:
    if not evidence.measured:
        return PopulationChange()
    try:
        after = now.committed() | now.exported()
    except GateError as error:
        # Only the code: the message can name a case, or quote what an export printed.
        raise _unproven(
            f"The cases do not load today ({error.code}).", "`gatebot plan` on this commit says why."
        ) from error
    return difference(evaluated_cases(now, now.at(_present(now, evidence.examiner)), evidence), after)
