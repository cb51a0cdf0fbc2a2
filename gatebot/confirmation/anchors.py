"""Finding the earlier commits against which metrics must also hold."""

from collections.abc import Iterator, Sequence

from gatebot.confirmation.ledger_branch import Ledger
from gatebot.confirmation.ledger_queries import ConfirmedGain, list_confirmed_gains
from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.git.first_parents import BranchCommit, find_fork_point, find_last_change, list_branch_commits
from gatebot.git.repository import UNSHALLOW_ADVICE
from gatebot.model.anchor import Anchor, AnchorKind
from gatebot.model.config import CONFIG_FILE
from gatebot.model.plan import Plan


def find_anchors(repository: Repository, plan: Plan, ledger: Ledger | None) -> list[Anchor]:
    """Return each ratcheted metric's anchor and, for a loop's step, the start of its branch for every guard."""
    base_tree = repository.resolve_as_tree(plan.parent or plan.base)
    anchors: dict[tuple[str, str, str], Anchor] = {}
    for suite, metric, commit, kind in (
        *_list_ratchets(repository, plan, ledger),
        *_list_guards(repository, plan),
    ):
        arm = "base" if repository.resolve_as_tree(commit) == base_tree else f"anchor-{commit[:12]}"
        anchors.setdefault(
            (suite, metric, arm), Anchor(suite=suite, metric=metric, commit=commit, kind=kind, arm=arm)
        )
    return list(anchors.values())


def _list_ratchets(
    repository: Repository, plan: Plan, ledger: Ledger | None
) -> Iterator[tuple[str, str, str, AnchorKind]]:
    ratchets = plan.list_ratchets()
    if not ratchets:
        return
    configured = _find_last_configuration(repository, plan.base)
    later = list_branch_commits(repository, plan.base, configured.oid)
    gains = list_confirmed_gains(ledger.entries) if ledger else []
    for suite, metric in ratchets:
        confirmed = _find_newest_merge(
            repository, later, [gain for gain in gains if gain.label == f"{suite}/{metric}"]
        )
        if confirmed:
            yield suite, metric, confirmed.oid, "confirmed"
        # Anyone can write to a ledger that has no key, so its word may add an anchor and never lift one.
        if not (confirmed and ledger and ledger.key):
            yield suite, metric, configured.oid, "configured"


def _list_guards(repository: Repository, plan: Plan) -> Iterator[tuple[str, str, str, AnchorKind]]:
    """Yield the start of a step's branch for each metric that may have to hold."""
    if not plan.parent:
        return
    start = find_fork_point(repository, plan.base, plan.parent)
    if start == plan.parent:
        return
    metrics = [
        (name, key, metric.goal)
        for name, suite in plan.suites().items()
        for key, metric in suite.metrics.items()
    ]
    has_one_target = [goal for _, _, goal in metrics].count("improve") == 1
    for suite, metric, goal in metrics:
        # An only target has gained in every step that was kept.
        if goal == "hold" or (goal == "improve" and not has_one_target):
            yield suite, metric, start, "start"


def _find_last_configuration(repository: Repository, base: str) -> BranchCommit:
    found = find_last_change(repository, base, CONFIG_FILE)
    # Where a shallow clone ends, every file looks new, and the anchor would move up to there.
    if found is None or repository.is_cut_off(found.oid):
        raise GateError(
            "shallow-clone",
            f"`ratchet` needs the base's history back to the last change of {CONFIG_FILE}.",
            UNSHALLOW_ADVICE,
        )
    return found


def _find_newest_merge(
    repository: Repository, commits: Sequence[BranchCommit], gains: Sequence[ConfirmedGain]
) -> BranchCommit | None:
    """Return the newest of the commits that brought one of the gains, by a merge, a rebase or a squash."""
    heads = {gain.head for gain in gains}
    trees = {gain.tree for gain in gains}
    # After a squash onto a base that had moved, only the changed files are the same.
    changes = [
        set(repository.list_changes(gain.base, gain.tree))
        for gain in gains
        if gain.base and repository.has_commit(gain.base) and repository.has_object(gain.tree)
    ]
    for commit in reversed(commits):
        # A later commit can return to a confirmed tree too, and then has its score.
        if commit.tree in trees or heads.intersection([commit.oid, *commit.parents[1:]]):
            return commit
        if changes and set(repository.list_changes(commit.parents[0], commit.oid)) in changes:
            return commit
    return None
