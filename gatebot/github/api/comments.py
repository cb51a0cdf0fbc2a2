"""Writes gatebot's comments and its issue. Each starts with a marker, by which it is found again.

Every attempt looks first: a POST that was answered with 502 may still have landed.
"""

from github.Issue import Issue
from github.IssueComment import IssueComment

from gatebot.github.api.client import Client
from gatebot.github.api.retries import call_with_retries
from gatebot.policy.slash_commands import WORKFLOW_LOGIN


def mark_text(marker: str, text: str) -> str:
    """Return the body of a comment or an issue with this marker and text."""
    return f"{marker}\n{text}"


def write_comment(
    client: Client, number: int, marker: str, text: str, *, head: str | None, create: bool = True
) -> bool:
    """Edit a pull request's one comment with this marker. If it has none, create it only if `create` is set.

    Return False, having written nothing, if `head` is given and the pull request has another head.
    """
    body = mark_text(marker, text)

    def attempt() -> bool:
        issue = client.repository.get_issue(number)
        comment = _find_comment(issue, marker)
        if comment is None and not create:
            return True
        if comment is not None and comment.body == body:
            return True
        if head and client.repository.get_pull(number).head.sha != head:
            return False
        client.count_write()
        if comment is None:
            issue.create_comment(body)
        else:
            comment.edit(body)
        return True

    return call_with_retries(f"comment on pull request #{number}", attempt)


def write_issue(client: Client, purpose: str, marker: str, title: str, text: str, *, is_open: bool) -> None:
    """Edit the open issue with this marker, and close it unless `is_open`. If one is needed, create it."""
    body = mark_text(marker, text)

    def attempt() -> None:
        candidates = client.repository.get_issues(state="open", creator=WORKFLOW_LOGIN)
        issues = [issue for issue in candidates if (issue.body or "").startswith(marker)]
        if is_open and not issues:
            client.repository.create_issue(title, body)
        for issue in issues:
            issue.edit(body=body, state="open" if is_open else "closed")

    call_with_retries(purpose, attempt)


def _find_comment(issue: Issue, marker: str) -> IssueComment | None:
    for comment in issue.get_comments():
        if comment.user and comment.user.login == WORKFLOW_LOGIN and comment.body.startswith(marker):
            return comment
    return None
