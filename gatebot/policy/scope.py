"""Decides what `[scope]` demands of a pull request."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from gatebot.model.config import Config, Scope
from gatebot.model.plan import Demand
from gatebot.policy.logins import list_spellings
from gatebot.protect.patterns import glob_matches

STRICTEST_FIRST: tuple[Demand, ...] = ("improve", "hold", "protect")


class PullRequest(NamedTuple):
    """The facts about a pull request that policy looks at."""

    number: int
    author: str  # empty for a deleted account
    branch: str
    head: str
    base_branch: str  # for a layer of a stack, the trunk
    fork: bool = False
    author_app: str = ""  # SLUG[bot], if the author is an App. Its login may be another name
    state: Literal["open", "closed", "merged"] = "open"


def find_demand(scope: Scope, branch: str, author: str, author_app: str = "") -> Demand | None:
    """Return what is demanded of a pull request, or None if it is out of scope.

    `hold` is tried first, because it lists the exceptions to `branches` and `authors`.
    """
    if any(glob_matches(pattern, branch) for pattern in scope.hold):
        return "hold"
    if any(glob_matches(pattern, branch) for pattern in scope.branches):
        return "improve"
    spellings = list_spellings(author) | list_spellings(author_app or author)
    if any(login.lower() in spellings for login in scope.authors):
        return "improve"
    if scope.others == "skip":
        return None
    return scope.others


def find_strictest(demands: Iterable[Demand | None]) -> Demand | None:
    """Return the strictest of these demands, or None if there is none."""
    demanded = set(demands)
    for demand in STRICTEST_FIRST:
        if demand in demanded:
            return demand
    return None


def find_commit_demand(config: Config | None, pulls: Iterable[PullRequest]) -> Demand | None:
    """Return what is demanded of the commit that these pull requests have as their head.

    A check attaches to a commit, so it must satisfy all of them.
    """
    scope = config.scope if config else Scope()
    return find_strictest(find_demand(scope, pull.branch, pull.author, pull.author_app) for pull in pulls)


def relax_for_merge_queue(demand: Demand) -> Demand:
    """Return what is demanded in the merge queue. A gain was shown before the pull request joined it."""
    return "hold" if demand == "improve" else demand
