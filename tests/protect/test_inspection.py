import pytest

from gatebot.git import Repository
from gatebot.plan.inspection import inspect_merge

CONFIG = '[protect]\npaths = ["evals/**"]\napprovals = ["trailer"]\n'
SUITE = '[suites.s]\nrun = "true"\ncases = "evals/cases.jsonl"\nmetrics.m.goal = "watch"\n'
APPROVED = "change\n\nEval-Change-Approved: Reviewer\n"
LINES = "".join(f"line {n}\n" for n in range(30))


@pytest.fixture
def protect(repo, gatebot):
    repo.commit("main", {"gatebot.toml": CONFIG, "evals/gold": "1", "src/a": LINES})
    return lambda *flags: gatebot("protect", "main", "topic", *flags, cwd=repo.path)


def test_the_verdict_names_each_change_and_rule(repo, protect):
    head = repo.commit("topic", {"evals/gold": None, "evals/new": "", "src/a": ""})
    verdict = protect("--json").json
    assert verdict["protected"]["changes"] == [
        {"path": "evals/gold", "rule": "evals/**", "kind": "deleted"},
        {"path": "evals/new", "rule": "evals/**", "kind": "added"},
    ]
    assert (verdict["head"], verdict["tree"]) == (head, repo.git("rev-parse", "topic^{tree}"))
    assert verdict["coverage"]["skipped"] == "protect-only"


def test_a_merge_that_carries_an_edit_into_the_exam(repo, protect):
    repo.commit("topic", {"src/a": LINES + "more\n"})
    repo.commit("main", {"src/a": None, "evals/a": LINES})
    assert [change["path"] for change in protect("--json").json["protected"]["changes"]] == ["evals/a"]


def test_a_conflict_and_unrelated_history_block(repo, protect, gatebot):
    repo.commit("topic", {"src/a": "ours"})
    repo.commit("main", {"src/a": "theirs"})
    repo.commit("orphan", {"b": ""}, start="")
    conflict, unrelated = protect("--json"), gatebot("protect", "main", "orphan", "--json", cwd=repo.path)
    assert (conflict.code, conflict.codes, conflict.json["tree"]) == (1, ["merge-conflict"], None)
    assert (unrelated.code, unrelated.codes) == (1, ["unrelated-history"])


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_odd_names_are_printed_safely(repo, protect, flags):
    names = ["\n::error::x", "\x1b[2J", "\udcff", "##[error]", "\u202egnp"]
    repo.commit("topic", {f"evals/{name}": "" for name in names})
    ran = protect(*flags)
    assert ran.code == 1
    assert "xff" in ran.text
    assert not [raw for raw in ("\n::", "\x1b[2J", "##[", "\u202e") if raw in ran.text]


def test_the_digest_survives_a_rebase_and_dies_with_an_edit(repo, gatebot, protect):
    def digest(branch, files):
        repo.commit(branch, files)
        return gatebot("protect", "main", branch, "--json", cwd=repo.path).json["protected"]["digest"]

    first = digest("topic", {"evals/gold": "2"})
    repo.commit("main", {"src/b": "", "evals/other": ""})
    assert digest("rebased", {"evals/gold": "2", "src/c": ""}) == first
    edits = [{"evals/gold": "3"}, {"evals/gold": ("100755", "2")}, {"evals/gold": "2", "evals/more": ""}]
    assert len({first, *(digest(f"edit{n}", edit) for n, edit in enumerate(edits))}) == 4


def test_the_heads_patterns_only_widen_what_needs_approval(repo, protect):
    head = repo.commit(
        "topic", {"gatebot.toml": '[protect]\nhidden = ["src"]', "src/a": "", "evals/gold": ""}
    )
    found = inspect_merge(Repository.open(repo.path), repo.git("rev-parse", "main"), head)
    assert [change.path for change in found.protection.changes] == ["evals/gold", "gatebot.toml", "src/a"]
    assert [change.path for change in found.exam_changes] == ["evals/gold", "gatebot.toml"]
    assert not found.policy.hides("src/a")


@pytest.mark.parametrize(
    "config", ["[protect", '[protect]\npaths = ["{a,b}"]', '[protect]\nlists = ["gone"]', b"\xff", None]
)
def test_a_broken_policy_in_the_head_blocks_even_if_approved(repo, protect, config):
    repo.commit("topic", {"gatebot.toml": config})
    assert protect("--json").codes == ["protected-change", "invalid-exam"]
    repo.commit("topic", {}, APPROVED)
    ran = protect("--json")
    assert (ran.code, ran.codes) == (1, ["invalid-exam"])


@pytest.mark.parametrize(("cases", "codes"), [('{"id": "a", "input": 1}', []), ("{", ["invalid-exam"])])
def test_approved_cases_must_load(repo, protect, cases, codes):
    repo.commit("topic", {"gatebot.toml": CONFIG + SUITE, "evals/cases.jsonl": cases}, APPROVED)
    assert protect("--json").codes == codes


@pytest.mark.parametrize(
    ("config", "message", "code", "codes"),
    [
        ("[protect]", "change", 1, ["protected-change"]),
        ("[protect]", APPROVED, 0, []),
        ("[protect", APPROVED, 1, ["invalid-exam"]),
    ],
)
def test_the_first_policy(repo, gatebot, config, message, code, codes):
    repo.commit("main", {"a": ""})
    repo.commit("topic", {"gatebot.toml": config}, message)
    ran = gatebot("protect", "main", "topic", "--json", cwd=repo.path)
    assert (ran.code, ran.codes) == (code, codes)


def test_the_checkout_is_neither_read_nor_touched(repo, protect):
    repo.commit("topic", {"evals/gold": "2"})
    repo.commit("main", {"src/b": ""})
    repo.checkout("topic")
    (repo.path / "gatebot.toml").write_text("[protect]")

    def state():
        files = [path for path in repo.path.rglob("*") if path.is_file() and "objects" not in path.parts]
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

    before = state()
    assert protect("--json").codes == ["protected-change"]
    assert state() == before
