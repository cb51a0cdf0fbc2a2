import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.model.config import Scope
from gatebot.policy.scope import find_demand, find_strictest

TEAM = Scope(authors=["Agent[bot]"], hold=["evolve/refactor/**", "deps/*"])


@pytest.mark.parametrize(
    ("scope", "branch", "author", "expected"),
    [
        (Scope(), "evolve/a", "someone", "improve"),
        (Scope(), "auto/a/b", "someone", "improve"),
        (Scope(), "evolved", "someone", None),
        (Scope(), "fix/evolve/a", "someone", None),
        (Scope(branches=[]), "evolve/a", "someone", None),
        (TEAM, "anything", "agent[BOT]", "improve"),
        (TEAM, "anything", "agent", None),
        (TEAM, "evolve/refactor/a", "agent[bot]", "hold"),
        (TEAM, "deps/numpy", "someone", "hold"),
        (Scope(others="protect"), "fix", "someone", "protect"),
        (Scope(others="hold"), "fix", "someone", "hold"),
        (Scope(others="protect"), "evolve/a", "someone", "improve"),
    ],
)
def test_demand(scope, branch, author, expected):
    assert find_demand(scope, branch, author) == expected


@pytest.mark.parametrize(
    ("short_name", "slug"),
    [("Copilot", "copilot-swe-agent"), ("Claude", "anthropic-code-agent"), ("Codex", "openai-code-agent")],
)
def test_any_name_of_an_agent_puts_it_in_scope(short_name, slug):
    for listed in (short_name, f"{short_name}[bot]", slug, f"{slug}[bot]", f"app/{slug}"):
        for author in (short_name, f"{slug}[bot]"):
            assert find_demand(Scope(authors=[listed]), "fix", author) == "improve"
        assert find_demand(Scope(authors=[listed]), "fix", "other[bot]") is None


@given(st.text(min_size=1))
def test_no_branch_name_frees_a_listed_author(branch):
    assert find_demand(TEAM, branch, "agent[bot]") in ("improve", "hold")


@given(st.lists(st.sampled_from([None, "protect", "hold", "improve"])))
def test_the_strictest_demand_wins(demands):
    assert find_strictest(demands) == max(
        demands, key=[None, "protect", "hold", "improve"].index, default=None
    )
