"""Every open pull request with gatebot's statuses and freshness comment, from a few GraphQL pages."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gatebot.github.api.client import IDENTITY, Client, PullRequest, login_of
from gatebot.github.api.statuses import CommitStatus
from gatebot.github.freshness_comment import MARKER

QUERY = """
query($owner: String!, $name: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(states: OPEN, first: 50, after: $after, orderBy: {field: CREATED_AT, direction: ASC}) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number headRefName headRefOid baseRefName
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
fragment actor on Actor { __typename login }
fragment status on StatusContext { context state description targetUrl creator { ...actor } }
"""


class Listed(NamedTuple):
    pull: PullRequest
    statuses: list[CommitStatus] | None  # None if only the head's whole history of statuses can tell
    comment: str | None  # None if it is not among the first comments


def open_pull_requests(client: Client) -> Iterator[Listed | None]:
    """None stands for a pull request that GitHub could not give."""
    cursor = None
    while True:
        reply = client.query("list the open pull requests", QUERY, after=cursor)
        page = reply["data"]["repository"]["pullRequests"]
        # A field that failed is null, which would read as "no status". The fourth step is the node's index.
        damaged = {step for error in reply.get("errors", []) for step in (error.get("path") or [])[3:4]}
        for index, node in enumerate(page["nodes"]):
            yield node and _listed(node, index in damaged, client.status_identity)
        if not page["pageInfo"]["hasNextPage"]:
            return
        cursor = page["pageInfo"]["endCursor"]


def _listed(node: dict[str, Any], damaged: bool, identity: str) -> Listed:
    pull = PullRequest(
        node["number"], login_of(node["author"]), node["headRefName"], node["headRefOid"], node["baseRefName"]
    )
    if damaged:
        return Listed(pull, None, None)
    ours = (c["body"] for c in node["comments"]["nodes"] if login_of(c["author"]) == IDENTITY)
    return Listed(
        pull, _statuses(node, identity), next((body for body in ours if body.startswith(MARKER)), None)
    )


def _statuses(node: dict[str, Any], identity: str) -> list[CommitStatus] | None:
    commits = [each["commit"] for each in node["commits"]["nodes"]]
    if [commit["oid"] for commit in commits] != [node["headRefOid"]]:
        return None
    found = [status for status in (commits[0]["status"] or {}).values() if status]
    if any(login_of(status["creator"]) != identity for status in found):  # ours may lie beneath it
        return None
    return [
        CommitStatus(s["context"], s["state"].lower(), s["description"] or "", s["targetUrl"] or "")
        for s in found
    ]
