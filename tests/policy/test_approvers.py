from dataclasses import dataclass, field

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.model.config import Protect
from gatebot.model.protection import Approval, Protection, Waiver
from gatebot.policy.approvals import find_approver, find_waiver, find_withdrawn
from gatebot.policy.slash_commands import SlashCommand

DIGEST = "d" * 64
HEAD = "a" * 40
TERMS = Protect(approvals=["comment"])
APPROVE = SlashCommand("approve", DIGEST, "", "maintainer")
WAIVE = SlashCommand("waive", HEAD, "it is urgent", "maintainer")


@dataclass
class Discussion:
    commands: list
    author: str = "agent"
    looked_up: list = field(default_factory=list)

    def can_write(self, login):
        self.looked_up.append(login)
        return login.lower() in ("maintainer", "agent", "helper[bot]")


def test_a_maintainer_approves_and_waives():
    discussion = Discussion([APPROVE._replace(by="reader"), WAIVE, APPROVE])
    assert find_approver(discussion, DIGEST, TERMS) == ("maintainer", [])
    assert find_waiver(discussion, HEAD, TERMS) == (Waiver(by="maintainer", reason="it is urgent"), [])


@pytest.mark.parametrize(
    ("change", "terms", "problem"),
    [
        ({"edited": True}, TERMS, "the comment was edited"),
        ({"subject": DIGEST[:12]}, TERMS, "does not name the whole digest"),
        ({"by": "AGENT"}, TERMS, "they are the pull request's author"),
        ({"by": "helper[bot]"}, TERMS, "it is a bot"),
        ({"by": "reader"}, TERMS, "they have no write access"),
        ({"by": ""}, TERMS, "by a deleted account does not count"),
        ({}, Protect(approvals=["trailer"]), 'does not have "comment"'),
        ({}, TERMS.replace(approvers=["owner"]), "protect.approvers does not list them"),
    ],
)
def test_an_approval_that_does_not_count(change, terms, problem):
    approver, [sentence] = find_approver(Discussion([APPROVE._replace(**change)]), DIGEST, terms)
    assert approver is None
    assert problem in sentence


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"subject": "b" * 40}, "it does not name the whole id of the head commit"),
        ({"reason": "<reason>"}, "it gives no reason"),
        ({"reason": "..."}, "it gives no reason"),
    ],
)
def test_a_waiver_that_does_not_count_costs_no_lookup(change, problem):
    discussion = Discussion([WAIVE._replace(**change)])
    sentence = f"The waiver by maintainer does not count: {problem}."
    assert find_waiver(discussion, HEAD, TERMS) == (None, [sentence])
    assert discussion.looked_up == []


def test_only_the_latest_distinct_problems_are_told():
    discussion = Discussion([APPROVE._replace(by=login) for login in ("one", "two", "three", "three")])
    _, problems = find_approver(discussion, DIGEST, TERMS)
    assert [problem.split()[3] for problem in problems] == ["two", "three"]


@given(st.lists(st.tuples(st.sampled_from(["agent", "Agent", "helper[bot]", "reader", ""]), st.booleans())))
def test_being_listed_does_not_let_the_author_a_bot_or_a_reader_approve(comments):
    discussion = Discussion([APPROVE._replace(by=by, edited=edited) for by, edited in comments])
    terms = TERMS.replace(approvers=["agent", "helper[bot]", "reader"])
    assert find_approver(discussion, DIGEST, terms)[0] is None


@pytest.mark.parametrize(
    ("commands", "method", "waived_head", "expected"),
    [
        ([APPROVE, WAIVE], "comment", HEAD, None),
        ([WAIVE], "comment", HEAD, "approval"),
        ([APPROVE], "comment", HEAD, "waiver"),
        ([APPROVE], "comment", None, None),
        ([], "trailer", None, None),
    ],
)
def test_a_pass_needs_the_comments_that_it_rests_on(commands, method, waived_head, expected):
    protection = Protection(digest=DIGEST, approval=Approval(method=method, by="maintainer"))
    assert (
        find_withdrawn(Discussion(commands), TERMS, protection=protection, waived_head=waived_head)
        == expected
    )
