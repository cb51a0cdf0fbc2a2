"""Pull requests by GitHub's own agents, which have one login in REST and another in GraphQL, and stacked ones."""

import pytest

from tests.support.gated import BETTER, BY_COMMENT, CHEAT, CONFIG, SAME

SPELLINGS = [
    ("Copilot", "Copilot"),
    ("Copilot", "copilot-swe-agent[bot]"),
    ("Newcomer", "Newcomer"),  # an agent that gatebot has never heard of
    ("Newcomer", "new-code-agent[bot]"),
]


def list_author(github, login):
    github.repo.commit("main", {"gatebot.toml": CONFIG + f'[scope]\nauthors = ["{login}"]\n'})


@pytest.mark.parametrize(("author", "listed"), SPELLINGS)
def test_an_agent_cannot_replace_the_cases_under_either_name(github, propose, author, listed):
    list_author(github, listed)
    assert propose(CHEAT, branch="fix-1", author=author).all().codes == ["protected-change"]


@pytest.mark.parametrize(("author", "listed"), SPELLINGS[::2])
def test_an_agent_s_pass_goes_stale(github, propose, sweep, author, listed):
    list_author(github, listed)
    head = propose(BETTER, branch="fix-1", author=author).all().json["head"]
    github.repo.commit("main", {"evals/more": "exam"})
    assert (sweep().json["stale"], github.status(head)["state"]) == ([1], "failure")


@pytest.mark.parametrize(("commenter", "cause"), [("Copilot", "a bot"), ("Newcomer", "no write access")])
def test_an_agent_s_approval_gets_a_reply_and_no_error(github, propose, notify, commenter, cause):
    github.repo.commit("main", {"gatebot.toml": BY_COMMENT})
    digest = propose(CHEAT).all().json["protected"]["digest"]
    ran = notify(github.add_comment(1, f"/gatebot approve {digest}", commenter))
    assert (ran.code, cause in ran.text) == (0, True)


@pytest.fixture
def layer(github, start):
    """Open a stack of two pull requests, and start a run for the upper one."""

    def open_layer(lower, upper):
        github.repo.commit("lower", lower)
        github.repo.git("branch", "evolve/upper", "lower")
        github.repo.commit("evolve/upper", upper)
        github.open_pull("lower")
        return start(github.open_pull("evolve/upper", base="lower", trunk="main"))

    return open_layer


def test_a_layer_of_a_stack_answers_to_the_trunk_s_policy(layer):
    assert layer({"gatebot.toml": CONFIG + "[scope]\nbranches = []\n"}, CHEAT).all().codes == [
        "protected-change"
    ]


def test_a_layer_s_pass_is_fresh_until_the_trunk_s_exam_changes(github, layer, sweep):
    verdict = layer(SAME, BETTER).all().json
    assert (verdict["status"], verdict["base"]) == ("pass", github.tips()["main"])
    assert sweep().json["fresh"] == [2]
    github.repo.commit("main", {"evals/more": "exam"})
    assert sweep().json["stale"] == [2]
