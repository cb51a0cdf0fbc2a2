import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.policy.slash_commands import (
    WORKFLOW_LOGIN,
    SlashCommand,
    has_misplaced_command,
    parse_slash_commands,
)

HEAD = "ab" * 20
LINE = f"/gatebot waive {HEAD} it is urgent"


def test_each_line_gives_one_command():
    body = f"Looks fine.\r\n/gatebot\twaive  {HEAD.upper()}  it is urgent \r\n/gatebot approve\r\n"
    assert parse_slash_commands(body, "maintainer", edited=True) == [
        SlashCommand("waive", HEAD, "it is urgent", "maintainer", True),
        SlashCommand("approve", "", "", "maintainer", True),
    ]


@pytest.mark.parametrize(
    ("body", "misplaced"),
    [
        (f"Fine: {LINE}", True),
        (f"  {LINE}", True),
        (f"> {LINE}", False),
        (f"<!--\n{LINE}\n-->", False),
        (f"<!--\n{LINE}", False),
        (f"/gatebot waived {HEAD}", False),
        ("Use /gatebot waive for that.", False),
    ],
)
def test_text_that_is_no_command(body, misplaced):
    assert parse_slash_commands(body, "maintainer") == []
    assert has_misplaced_command(body, "maintainer") == misplaced


def test_a_comment_with_a_command_has_no_misplaced_one():
    assert not has_misplaced_command(f"Fine: {LINE}\n{LINE}", "maintainer")


def test_gatebots_own_comment_is_never_read():
    assert parse_slash_commands(LINE, WORKFLOW_LOGIN) == []
    assert not has_misplaced_command(f"Post {LINE}", WORKFLOW_LOGIN)


@given(st.lists(st.sampled_from([LINE, "", "text", "<!--"])))
def test_a_quoted_comment_has_no_command(lines):
    assert parse_slash_commands("\n".join(f"> {line}" for line in lines), "maintainer") == []
