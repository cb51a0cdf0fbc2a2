"""Checking whether evidence is still valid against a commit. What cannot be proven current is stale."""

import contextlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta

from gatebot.errors import Blocked, GateError
from gatebot.exam.citations import explain_outdated
from gatebot.freshness.commit_state import CommitState, PlannedCases
from gatebot.freshness.evidence import Evidence
from gatebot.freshness.lifetime import RUN_AGAIN_ADVICE, require_in_time
from gatebot.git import Change, Repository
from gatebot.model.base import Reason, parse_duration
from gatebot.model.config import CONFIG_FILE, Freshness
from gatebot.model.freshness import FreshnessReport, PopulationChange
from gatebot.model.plan import Population
from gatebot.plan.artifacts import find_earliest_deadline
from gatebot.protect.matcher import PathMatcher
from gatebot.protect.patterns import make_literal_pattern, parse_pattern
from gatebot.snapshot.mounts import require_same_mounts
from gatebot.text import counted, first_few


def check_freshness(
    current: CommitState, evidence: Evidence, at: datetime, max_age: str | None = None
) -> FreshnessReport:
    """Compare evidence with a commit at the time `at`, and report every reason why it is stale."""
    reasons = list(evidence.reasons)
    valid_until = _compute_age_limit(current, evidence, max_age)
    with _collect_errors(reasons):
        deadline = _find_deadline(current, evidence) or valid_until
        valid_until = min(valid_until, deadline).astimezone(UTC)
    with _collect_errors(reasons):
        require_in_time(evidence.created_at, valid_until, at)
    with _collect_errors(reasons):
        reasons.extend(_check_exam(current, evidence))
    with _collect_errors(reasons):
        _check_mounts(current, evidence)
    with _collect_errors(reasons):
        reasons.extend(_check_base(current, evidence))
    population = PopulationChange()
    outdated = None
    with _collect_errors(reasons):
        population = _compare_cases(current, evidence)
        reasons.extend(_check_population(population))
        if evidence.measured:
            outdated = len(current.find_outdated_at(current.commit))
            reasons.extend(_check_citations(current, evidence))
    return FreshnessReport(
        status="blocked" if reasons else "pass",
        reasons=reasons,
        evaluated_at=evidence.created_at,
        valid_until=valid_until,
        checked_at=at,
        against=current.commit,
        population=population,
        outdated=outdated,
    )


def reject_for_other_base(report: FreshnessReport) -> FreshnessReport:
    """Return a stale report, for evidence whose base is not in the history of the branch that it would merge into."""
    message = "The run's base is not in the history of the base branch."
    reason = Reason(code="base-changed", message=message, advice=RUN_AGAIN_ADVICE)
    return report.replace(status="blocked", reasons=[reason])


@contextlib.contextmanager
def _collect_errors(reasons: list[Reason]) -> Iterator[None]:
    """Add the block's GateError to `reasons`, so that the evidence is stale and the other checks still run."""
    try:
        yield
    except GateError as error:
        blocked = error if isinstance(error, Blocked) else _unproven_error(error.message, error.advice)
        reason = Reason.of(blocked)
        if reason not in reasons:
            reasons.append(reason)


def _unproven_error(detail: str, advice: str = "") -> Blocked:
    return Blocked("unproven", f"The evidence cannot be proven current. {detail}", advice or RUN_AGAIN_ADVICE)


def _compute_age_limit(current: CommitState, evidence: Evidence, max_age: str | None) -> datetime:
    """Return when the evidence grows too old: by `max_age`, else by its own limit, else by the commit's setting."""
    if evidence.valid_until and not max_age:
        return evidence.valid_until
    try:
        settings = current.read_settings()
    except GateError:  # the check of the exam reports it
        settings = Freshness()
    return evidence.created_at + timedelta(seconds=parse_duration(max_age or settings.max_age))


def _find_deadline(current: CommitState, evidence: Evidence) -> datetime | None:
    """Return the time past which no `max_age` keeps the evidence valid.

    A commit status has no room for the plan's deadline, so it is read from the artifacts again.
    """
    if evidence.status_fingerprint is None or not evidence.status_fingerprint.covers_anything():
        return evidence.deadline
    repository = current.repository
    base = _require_commit(repository, evidence.base)
    tree = _find_evaluated_tree(current, evidence)
    # It passed, so any change that it makes to the tables was approved.
    reconfigured = repository.list_entries(base, CONFIG_FILE) != repository.list_entries(tree, CONFIG_FILE)
    policy = current.state_at(tree if reconfigured else base).read_policy()
    return find_earliest_deadline(repository, base, tree, policy)


def _check_exam(current: CommitState, evidence: Evidence) -> Iterator[Reason]:
    """Yield a reason if the exam has changed since the run, and one if the snapshot has."""
    exam, snapshot = _find_evaluated_digests(current, evidence)
    # An approved change to the exam, once merged, does not void itself. It does void a measurement.
    if current.digest_exam() != exam and (evidence.measured or not _has_candidates_exam(current, evidence)):
        yield Reason(
            code="exam-changed", message="The exam has changed since the run.", advice=RUN_AGAIN_ADVICE
        )
    if evidence.measured and current.digest_snapshots() != snapshot:
        yield Reason(
            code="snapshot-changed",
            message="The snapshot has changed since the run.",
            advice=RUN_AGAIN_ADVICE,
        )


def _check_mounts(current: CommitState, evidence: Evidence) -> None:
    policy = current.read_policy() if evidence.mounts else None
    if policy:
        require_same_mounts(policy.config.sandbox.mounts, evidence.mounts)


def _find_evaluated_digests(current: CommitState, evidence: Evidence) -> tuple[str | None, str | None]:
    """Return the digests of the run's exam and snapshot. For a commit status, recompute them from its base."""
    if evidence.status_fingerprint is None:
        return evidence.exam, evidence.snapshot
    earlier = _find_exam_state(current, evidence)
    exam = earlier.digest_exam()
    snapshot = earlier.digest_snapshots() if evidence.measured else None
    if not evidence.status_fingerprint.matches_exam(exam, snapshot):
        raise _unproven_error("Its fingerprint is not that of its base.")
    return exam, snapshot


def _has_candidates_exam(current: CommitState, evidence: Evidence) -> bool:
    candidate = current.state_at(_find_evaluated_tree(current, evidence))
    return current.digest_exam() == candidate.digest_exam()


def _check_base(current: CommitState, evidence: Evidence) -> Iterator[Reason]:
    """Yield a reason if the base has changed a file that the pull request changes or `watch` names."""
    base = _require_commit(current.repository, evidence.base)
    tree = _find_evaluated_tree(current, evidence)
    own_paths = {change.path for change in current.repository.list_changes(base, tree)}
    changes = _list_base_changes(current, evidence, tree, own_paths)
    own_patterns = [make_literal_pattern(path) for path in own_paths]
    watched = [
        parse_pattern(text, f"{CONFIG_FILE}, freshness.watch") for text in current.read_settings().watch
    ]
    matcher = PathMatcher([*own_patterns, *watched])
    paths = [
        change.path for change in changes if matcher.find_rule(change.path, change.old_mode, change.new_mode)
    ]
    if paths:
        yield Reason(
            code="base-changed", message=_describe_base_changes(current, paths), advice=RUN_AGAIN_ADVICE
        )


def _list_base_changes(
    current: CommitState, evidence: Evidence, tree: str, own_paths: set[str]
) -> list[Change]:
    """Return how the base has changed since the run. Once the pull request is merged, its own change is left out."""
    repository = current.repository
    changes_since_merge = repository.list_changes(tree, current.commit)
    squashed = own_paths.isdisjoint(change.path for change in changes_since_merge)
    if squashed or repository.is_ancestor(evidence.head, current.commit):
        return changes_since_merge
    return repository.list_changes(evidence.base, current.commit)


def _describe_base_changes(current: CommitState, paths: list[str]) -> str:
    policy = current.read_policy()
    # Protected paths are not named: what is hidden may be a folder of tasks, each named by its id.
    shown = [path for path in paths if policy is None or not policy.find_rule(path)]
    examples = f": {first_few(shown)}" if shown else ""
    return (
        f"The base has changed {counted(len(paths), 'file')} that the pull request changes "
        f"or `watch` names{examples}."
    )


def _check_population(change: PopulationChange) -> Iterator[Reason]:
    """Yield a reason if any case differs. It gives only counts, since a holdout's cases are among them."""
    if change.added or change.removed or change.changed:
        counts = f"{change.added:,} added, {change.removed:,} removed, {change.changed:,} changed"
        yield Reason(
            code="population-changed", message=f"The cases differ: {counts}.", advice=RUN_AGAIN_ADVICE
        )


def _check_citations(current: CommitState, evidence: Evidence) -> Iterator[Reason]:
    """Yield a reason if a case has become outdated since the run. For an earlier one, a new run would be no better."""
    outdated = current.find_outdated_at(current.commit)
    if outdated and outdated - current.find_outdated_at(_find_exam_state(current, evidence).commit):
        yield explain_outdated(len(outdated), "The exam")


def _compare_cases(current: CommitState, evidence: Evidence) -> PopulationChange:
    """Count how today's cases differ from those that were evaluated."""
    if not evidence.measured:
        return PopulationChange()
    try:
        today = current.load_committed_populations() | current.load_exported_populations()
    except GateError as error:
        # Only the code: the message can name a case, or quote what an export printed.
        raise _unproven_error(
            f"The cases do not load today ({error.code}).", "`gatebot plan` on this commit says why."
        ) from error
    return _count_differences(_find_evaluated_cases(current, evidence), today)


def _find_evaluated_cases(current: CommitState, evidence: Evidence) -> dict[str, Population]:
    """Return the cases of the run, holdouts included. Raise Blocked if they cannot be known.

    A store has no history. So exported cases of which the evidence has only a digest are known only if they are
    the same today.
    """
    earlier = _find_exam_state(current, evidence)
    if not earlier.list_exported_suites():  # the exam's digest vouches for the files
        return earlier.load_committed_populations()
    today = current.plan_cases_as(earlier)
    if not _matches_case_digests(evidence, today):
        raise Blocked(
            "population-changed", "The exported cases are not those that were evaluated.", RUN_AGAIN_ADVICE
        )
    visible = today.visible if evidence.populations is None else evidence.populations
    return {name: cases | today.holdouts.get(name, {}) for name, cases in visible.items()}


def _matches_case_digests(evidence: Evidence, cases: PlannedCases) -> bool:
    """Return whether `cases` agree with all that the evidence knows only by a digest."""
    if evidence.populations is not None:
        return cases.holdout_digests == evidence.holdouts
    if evidence.status_fingerprint is not None:
        return evidence.status_fingerprint.matches_population(cases.digest)
    return cases.digest == evidence.population


def _count_differences(before: Mapping[str, Population], after: Mapping[str, Population]) -> PopulationChange:
    if not before and not after:
        return PopulationChange()
    added = removed = changed = unchanged = 0
    for suite in {*before, *after}:
        old = before.get(suite, {})
        new = after.get(suite, {})
        same_id = len(old.keys() & new.keys())
        same_content = len(old.items() & new.items())
        added += len(new) - same_id
        removed += len(old) - same_id
        changed += same_id - same_content
        unchanged += same_content
    return PopulationChange(added=added, removed=removed, changed=changed, unchanged=unchanged)


def _find_evaluated_tree(current: CommitState, evidence: Evidence) -> str:
    """Return the candidate's tree. After a squash merge the tree is there, though the head may be gone."""
    if evidence.tree and current.repository.has_object(evidence.tree):
        return evidence.tree
    head = _require_commit(current.repository, evidence.head)
    return _find_exam_state(current, evidence).merge_head(head)


def _find_exam_state(current: CommitState, evidence: Evidence) -> CommitState:
    """Return the state of the commit that set the run's exam."""
    return current.state_at(_require_commit(current.repository, evidence.exam_commit))


def _require_commit(repository: Repository, commit: str) -> str:
    """Return `commit`, or raise `unproven` if this clone lacks it."""
    if not repository.has_commit(commit):
        raise _unproven_error(
            f"This repository lacks the commit {commit[:12]}.", "Fetch it, or run the gate again."
        )
    return commit
