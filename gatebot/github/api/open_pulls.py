"""Lists every open pull request with gatebot's statuses and one of its comments, in a few GraphQL pages."""

from typing import Any, NamedTuple

from gatebot.github.api.client import Client
from gatebot.github.api.graphql import ACTOR_FRAGMENT, query_pages, read_login
from gatebot.github.api.pull_requests import list_pull_requests
from gatebot.github.api.statuses import CommitStatus
from gatebot.policy.logins import is_bot
from gatebot.policy.scope import PullRequest
from gatebot.policy.slash_commands import WORKFLOW_LOGIN

QUERY = (
    """
query($owner: String!, $name: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(states: OPEN, first: 50, after: $after, orderBy: {field: CREATED_AT, direction: ASC}) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number headRefName headRefOid baseRefName isCrossRepository
        author { ...actor }
        comments(first: 30) { nodes { body author { ...actor } } }
        commits(last: 1) { nodes { commit { oid status {
          gate: context(name: "gatebot") { ...status }
          record: context(name: "gatebot/evidence") { ...status }
        } } } }
      }
    }
  }
}
fragment status on StatusContext { context state description targetUrl creator { ...actor } }
"""
    + ACTOR_FRAGMENT
)


class ListedPull(NamedTuple):
    """An open pull request, and what the listing shows of gatebot's work on it."""

    pull: PullRequest
    statuses: list[CommitStatus] | None  # None if only the head's whole history of statuses can tell
    comment: str | None  # None if it is not among the first comments


def list_open_pulls(client: Client, marker: str) -> list[ListedPull | None]:
    """Return the open pull requests, each with gatebot's comment that has this marker.

    None stands for a pull request that GitHub could not give.
    """
    listing: list[ListedPull | None] = []
    for reply in query_pages(client, "list the open pull requests", QUERY, ["pullRequests"]):
        incomplete = _find_incomplete_nodes(reply)
        for index, node in enumerate(reply["data"]["repository"]["pullRequests"]["nodes"]):
            if not node:
                listing.append(None)
            elif index in incomplete:  # a field that failed is null, which would read as "no status"
                listing.append(ListedPull(_read_pull(node), None, None))
            else:
                statuses = _read_statuses(node, client.status_login)
                listing.append(ListedPull(_read_pull(node), statuses, _find_comment(node, marker)))
    return _complete_from_rest(client, listing)


def _complete_from_rest(client: Client, listing: list[ListedPull | None]) -> list[ListedPull | None]:
    """Give the pull requests the facts that the gate's own run sees, where GraphQL's may differ.

    It shows some bots under another login, and not every server has its field for a stack.
    """
    pulls = [listed.pull for listed in listing if listed]
    branches = {pull.branch for pull in pulls if not pull.fork}
    if not any(is_bot(pull.author) or pull.base_branch in branches for pull in pulls):
        return listing
    by_number = {pull.number: pull for pull in list_pull_requests(client)}
    completed: list[ListedPull | None] = []
    for listed in listing:
        if listed and listed.pull.number in by_number:
            pull = by_number[listed.pull.number]._replace(head=listed.pull.head)  # whose statuses were read
            completed.append(listed._replace(pull=pull))
        else:
            completed.append(listed)
    return completed


def _find_incomplete_nodes(reply: dict[str, Any]) -> set[int]:
    """Return the indexes of the pull requests in which a field failed."""
    # A path goes: repository, pullRequests, nodes, index, field.
    paths = [error.get("path") or [] for error in reply.get("errors", [])]
    return {path[3] for path in paths if len(path) > 3}


def _read_pull(node: dict[str, Any]) -> PullRequest:
    author = read_login(node["author"])
    fork = bool(node.get("isCrossRepository"))
    return PullRequest(
        node["number"], author, node["headRefName"], node["headRefOid"], node["baseRefName"], fork
    )


def _find_comment(node: dict[str, Any], marker: str) -> str | None:
    for comment in node["comments"]["nodes"]:
        if read_login(comment["author"]) == WORKFLOW_LOGIN and comment["body"].startswith(marker):
            return str(comment["body"])
    return None


def _read_statuses(node: dict[str, Any], status_login: str) -> list[CommitStatus] | None:
    """Return gatebot's newest statuses on the head, or None if the listing cannot tell."""
    commits = [entry["commit"] for entry in node["commits"]["nodes"]]
    if [commit["oid"] for commit in commits] != [node["headRefOid"]]:
        return None
    statuses = []
    for status in (commits[0]["status"] or {}).values():
        if not status:
            continue
        if read_login(status["creator"]) != status_login:  # gatebot's own may lie beneath it
            return None
        description = status["description"] or ""
        url = status["targetUrl"] or ""
        statuses.append(CommitStatus(status["context"], status["state"].lower(), description, url))
    return statuses
