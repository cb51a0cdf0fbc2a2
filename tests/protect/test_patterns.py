import os
import subprocess

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from gatebot.errors import GateError
from gatebot.git import LINK, SUBMODULE
from gatebot.protect.matcher import PathMatcher
from gatebot.protect.patterns import glob_matches, make_literal_pattern, parse_pattern, parse_pattern_list

NAMES = ["a", "A", "b", "ab", "ba", "é", "É", "ß", "1", "-", "]", "[ab]", "*", "\\", "\udcff", "a b", "\n"]
FOLDERS = ["", "a/", "B/", "ab/", "é/", "a/b/", "a/a/b/"]
PIECES = [
    *"ab/A*?é1-][\\!^",
    *("**", "***", "**/", "/**", "/**/", "??", "\\*", "\\a", "\\/", "\udcff", "./", "[ab]", "[!a]", "[^A]"),
    *("[a-b]", "[b-a]", "[Z-a]", "[]]", "[!]]", "[]-a]", "[a-]", "[--1]", "[a/]", "[\\]]", "[A-\\]]", "[é]"),
    *("[[:alpha:]]", "[![:upper:]]", "[[:digit:]-a]", "[[:space:][:punct:]]", "[[:nope:]]", "[[:a]", "[!ß]"),
]


def rule(pattern, path, *modes):
    return PathMatcher([parse_pattern(pattern, "here")]).find_rule(path, *modes)


@pytest.fixture
def git_matches(repo):
    """The paths that git's own pathspec selects, among every name in every folder."""
    # A name cannot be a file and a folder in one tree, so each folder gets its own.
    trees = [repo.commit(f"b{n}", {f + name: "" for name in NAMES}, start="") for n, f in enumerate(FOLDERS)]
    empty = repo.git("mktree")
    pairs = "".join(f"{empty} {repo.git('rev-parse', tree + '^{tree}')}\n" for tree in trees)

    def matches(pattern):
        command = ["git", "diff-tree", "--stdin", "-r", "-z", "--raw", "--", f":(glob){pattern}"]
        done = subprocess.run(command, cwd=repo.path, input=pairs.encode(), capture_output=True, check=True)
        return os.fsdecode(done.stdout).split("\0")[1::2]

    return matches


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(pattern=st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join))
@example(pattern="a**/b")
@example(pattern="a**/**/b")
@example(pattern="[ab]")
@example(pattern="[!a]")
@example(pattern="??")
def test_never_protects_less_than_git(git_matches, pattern):
    if pattern.startswith("!"):
        pattern = f"\\{pattern}"
    matcher = PathMatcher([parse_pattern(pattern, "here")])
    assert [path for path in git_matches(pattern.lstrip("/") or ".") if not matcher.find_rule(path)] == []


def test_the_reference_selects_what_it_should(git_matches):
    assert git_matches("a/b/[[:digit:]]") == ["a/b/1"]
    assert "é" in git_matches("??")


@pytest.mark.parametrize(
    ("pattern", "covered", "free"),
    [
        ("evals/*.json", "Evals/A.JSON", "evals/deep/a.json"),
        ("données/*é", "DONNÉES/CAFÉ", "donnees/café"),
        ("a/**", "a", "ab"),
        ("a/**/b", "a/x/y/b/c", "a/x/bb"),
        ("app/[id]/page", "app/[id]/page", "app/x/page"),
        ("[![:digit:]]x", "ax", "1x"),
        ("a*b*c", "abxbc", "acb"),
        ("ab*bc", "abbc", "abc"),
        (r"\{a\}", "{a}", "a"),
        (r"a \#1", "a #1", "a"),
        ("a\\ ", "a ", "a"),
        ("a[", "a[", "a"),
    ],
)
def test_covers(pattern, covered, free):
    assert rule(pattern, covered) == pattern
    assert rule(pattern, free) is None


@pytest.mark.parametrize("mode", [LINK, SUBMODULE])
def test_a_link_or_submodule_is_covered_at_folders_before_the_first_double_star(mode):
    pattern = "tasks/*/**/gold/x"
    assert rule(pattern, "tasks", mode) == rule(pattern, "tasks/one", mode) == pattern
    assert rule(pattern, "tasks/one/gold", mode) is None
    assert rule(pattern, "tasks/one", "100644") is None


def test_a_literal_has_no_wildcards():
    matcher = PathMatcher([make_literal_pattern("a*.jsonl")])
    assert (matcher.find_rule("a*.jsonl"), matcher.find_rule("ab.jsonl")) == ("a*.jsonl", None)


@pytest.mark.parametrize("text", ["{a,b}", "a}", "!a", ":(glob)a", "a/../b", "a\t# why", "a" * 1025])
def test_a_refusal_names_the_line(text):
    with pytest.raises(GateError, match=r"^list\.txt, line 3: ") as refused:
        list(parse_pattern_list(f"# note\r\n\r\n{text}", "list.txt"))
    assert refused.value.code == "invalid-pattern"
    assert refused.value.advice


def test_patterns_that_would_make_a_backtracking_matcher_hang():
    assert rule("*a" * 400 + "*b*", "a" * 4000) is None
    assert rule("**/a/" * 100 + "b", "a/" * 1000 + "c") is None
    assert rule("[:" * 500, "a") is None
    assert not glob_matches("**/a/" * 100 + "b", "a/" * 200 + "c")


def test_work_past_the_budget_is_refused():
    matcher = PathMatcher([parse_pattern(f"*a{n}*", "here") for n in range(100)], budget=100_000)
    with pytest.raises(GateError, match="more work than the limit"):
        matcher.find_rule("a" * 200)


@pytest.mark.parametrize(
    ("pattern", "matched", "missed"),
    [
        ("evolve/**", ["evolve/a", "evolve/a/b"], ["evolve", "Evolve/a", "evolved/a"]),
        ("auto/*", ["auto/a"], ["auto/a/b", "auto"]),
        ("**/fix-[0-9]", ["fix-1", "a/b/fix-2"], ["fix-a", "FIX-1", "fix-1/a"]),
        ("main", ["main"], ["main/a", "Main"]),
        ("**", ["a", "a/b"], []),
        ("a/**/**/b", ["a/b", "a/x/y/b"], ["b", "a"]),
    ],
)
def test_plain_globs_are_not_widened(pattern, matched, missed):
    assert [name for name in matched + missed if glob_matches(pattern, name)] == matched
