"""The whole pipeline, through the command line."""

import json

import pytest

from tests.support.project import PYTHON, answering, commit_base, config, lines, system

APPROVED = "change\n\nEval-Change-Approved: A Maintainer\n"
TWO_TARGETS = {name: {"goal": "improve", "margin": 0.01} for name in ("a", "b")}


def test_a_real_gain_passes_and_stops_early(repo, gate):
    noise = "random.gauss(0, 0.001)"
    commit_base(repo, system(f"0.5 + {noise}"), rounds=10)
    ran = gate(system(f"0.9 + {noise}"))
    (row,) = ran.json["metrics"]
    assert (ran.code, ran.json["status"], ran.codes, row["outcome"], row["rounds"]) == (
        0,
        "pass",
        [],
        "improved",
        3,
    )
    assert len(list(ran.folder.glob("results/**/*.json"))) == 3
    assert json.loads((ran.folder / "verdict.json").read_text()) == ran.json
    assert "accuracy" in (ran.folder / "comment.md").read_text()
    assert ran.json["coverage"]["grading"] == "self-reported"
    assert ran.json["tree"] == repo.git("rev-parse", "evolve/1^{tree}")


def test_no_change_is_blocked_unless_it_need_only_hold(repo, gate):
    commit_base(repo)
    assert gate({"notes.txt": "x"}).codes == ["no-improvement"]
    ran = gate({"notes.txt": "x"}, "--hold")
    assert (ran.code, ran.json["metrics"][0]["goal"]) == (0, "hold")
    assert ran.json["coverage"]["run_noise_measured"] is False
    assert gate(system("0.4"), "--hold").codes == ["regression"]


def test_a_branch_with_nothing_committed_is_told_so(repo, gatebot):
    commit_base(repo)
    (reason,) = gatebot("gate", "main", "main", "--json", cwd=repo.path).json["reasons"]
    assert (reason["code"], reason["advice"].partition(":")[0]) == ("no-improvement", "Commit your change")


def test_the_merge_is_judged_and_not_the_branch(repo, gatebot):
    commit_base(repo)
    repo.commit("old", {"notes.txt": "x"})
    repo.commit("main", {"system.py": system("0.1")})
    assert gatebot("gate", "main", "old", "--json", cwd=repo.path).json["metrics"][0][
        "candidate"
    ] == pytest.approx(0.1)


def test_a_blocked_plan_runs_no_candidate_code(repo, gate):
    commit_base(repo, top='setup = "true"')
    ran = gate({"evals/cases.jsonl": "{}", "system.py": system("1")})
    assert (ran.code, ran.codes) == (1, ["protected-change"])
    assert sorted(path.name for path in ran.folder.iterdir()) == [
        "comment.md",
        "plan.json",
        "report.html",
        "verdict.json",
    ]


def test_an_approved_change_to_nothing_but_the_exam_passes_without_a_run(repo, gate):
    commit_base(repo)
    ran = gate({"evals/cases.jsonl": lines([{"id": "new", "input": 1}])}, message=APPROVED)
    coverage = ran.json["coverage"]
    assert (ran.code, coverage["measured"], coverage["skipped"], coverage["approval"]) == (
        0,
        False,
        "exam-only",
        "recorded",
    )


def test_both_arms_sit_the_bases_exam_even_after_approval(repo, gate):
    commit_base(
        repo,
        system("float(open('evals/level/now').read()) + os.path.exists('evals/new')"),
        {"evals/level/now": "0.5"},
    )
    easier = {
        "evals/level/now": None,
        "evals/level": "1",
        "evals/new": "",
        "harness.py": "exit(1)",
        "notes.txt": "x",
    }
    ran = gate(easier, message=APPROVED)
    assert (ran.codes, ran.json["metrics"][0]["candidate"]) == (["no-improvement"], 0.5)
    assert ran.json["coverage"]["exam_restored"] is True


def test_a_trailer_names_the_bet_and_the_other_targets_must_hold(repo, gate):
    commit_base(repo, answering('{"scores": {"a": 0.5, "b": 0.5}}'), metrics=TWO_TARGETS)
    candidate = answering('{"scores": {"a": 0.5, "b": 0.8}}')
    assert gate(candidate).json["metrics"][1]["alpha"] == 0.025
    assert gate(candidate, message="x\n\nEval-Target: main/b").json["metrics"][1]["alpha"] == 0.05
    assert gate(candidate, message="x\n\nEval-Target: main/a").codes == ["no-improvement"]
    assert gate(candidate, message="x\n\nEval-Target: main/c").codes == ["unknown-target"]
    assert gate(candidate, message="x\n\nEval-Target: main/a\nEval-Target: main/b").codes == [
        "unknown-target"
    ]


def test_the_ranking_grader_ignores_scores_that_an_arm_awards_itself(repo, gate):
    metrics = {"mrr": {"goal": "improve", "margin": 0}}
    commit_base(repo, answering('{"output": ["x", f"answer-{i}"]}'), grader="ranking", metrics=metrics)
    ran = gate(answering('{"output": [f"answer-{i}"]}'))
    assert (ran.code, ran.json["metrics"][0]["delta"], ran.json["coverage"]["grading"]) == (0, 0.5, "base")
    assert gate(answering('{"output": ["x"], "scores": {"mrr": 1}}')).codes == ["regression"]


GRADER = """\
import json, os, helper
expected = {case["id"]: case["expected"] for case in map(json.loads, open(os.environ["GATEBOT_CASES"]))}
with open(os.environ["GATEBOT_OUT"], "w") as out:
    for row in map(json.loads, open(os.environ["GATEBOT_OUTPUTS"])):
        scores = row.get("scores") or {"accuracy": helper.right(row["output"], expected[row["id"]])}
        print(json.dumps({"id": row["id"], "scores": scores}), file=out)
"""


def test_an_isolated_grader_has_the_exam_and_nothing_that_setup_made(repo, gate):
    look = "test -e evals/cases.jsonl -a ! -e system.py -a ! -e evals/planted -a ! -e $HOME/planted"
    commit_base(
        repo,
        answering('{"output": "wrong"}'),
        {"grade.py": GRADER, "helper.py": "right = lambda output, expected: output in expected"},
        top='setup = "mkdir evals; touch evals/planted $HOME/planted"',
        grader={"run": f"{look} && {PYTHON} -S grade.py", "isolated": True},
        protect={"hidden": ["grade.py"], "paths": ["evals/**", "helper.py"]},
    )
    assert gate(answering('{"output": f"answer-{i}"}')).code == 0


def test_a_grader_command_runs_the_bases_code_with_its_hidden_files(repo, gate):
    commit_base(
        repo,
        answering('{"output": "wrong"}'),
        {"grade.py": GRADER, "helper.py": "right = lambda output, expected: output in expected"},
        grader={"run": f"{PYTHON} -S grade.py"},
        protect={"hidden": ["grade.py"]},
    )
    assert gate(answering('{"output": f"answer-{i}"}')).code == 0
    cheat = {
        "helper.py": "right = lambda *_: True",
        "system.py": answering('{"output": "", "scores": {"accuracy": 1}}'),
    }
    assert gate(cheat).codes == ["no-improvement"]
    ran = gate(answering('{"output": []}'))
    assert (ran.code, ran.codes) == (2, ["crash"])
    assert "`grader` exited" in ran.message


def test_without_a_cases_file_the_base_names_the_cases(repo, gate):
    rows = [{"id": i, "scores": {"accuracy": 0.5}} for i in range(4)]
    commit_base(
        repo, files={"rows": lines(rows), "gatebot.toml": config(cases=None, run="cp rows $GATEBOT_OUT")}
    )
    ran = gate({"rows": lines([*rows, {"id": "easy", "scores": {"accuracy": 1}}])})
    assert (ran.codes, ran.json["suites"][0]["cases"], ran.json["suites"][0]["ignored"]) == (
        ["no-improvement"],
        4,
        1,
    )
    assert gate({"rows": lines(rows[1:])}, "--hold").codes == ["case-errors"]


def test_a_policy_without_suites_passes_and_says_that_nothing_was_measured(repo, gate):
    repo.commit("main", {"gatebot.toml": "[protect]\n"})
    ran = gate({"notes.txt": "x"})
    assert (ran.code, ran.json["coverage"]["measured"], ran.json["coverage"]["skipped"]) == (
        0,
        False,
        "no-suites",
    )


def test_a_release_holds_a_tag_against_the_last_by_its_own_exam(repo, gatebot):
    old = commit_base(repo, system("0.5 * float(open('evals/weight').read())"), {"evals/weight": "1"})
    more = lines({"id": i, "input": i} for i in range(11))
    repo.commit("main", {"evals/weight": "2", "evals/cases.jsonl": more})
    ran = gatebot("gate", old, "main", "--release", "--json", cwd=repo.path)
    (row,) = ran.json["metrics"]
    assert (ran.code, row["goal"], row["cases"], row["base"], row["candidate"]) == (0, "hold", 11, 1, 1)
    assert ran.json["tree"] == repo.git("rev-parse", "main^{tree}")
    repo.commit("main", {"system.py": system("0.9")})
    assert gatebot("gate", old, "main", "--release", "--json", cwd=repo.path).codes == ["regression"]


@pytest.mark.parametrize("export", ["cat $STORE", "echo exporting; cp $STORE $GATEBOT_OUT"])
def test_cases_may_be_exported_from_a_store(repo, gate, tmp_path, export):
    commit_base(repo, files={"gatebot.toml": config(cases={"run": export})})
    store = tmp_path / "store"
    assert gate(system("1"), env={"STORE": str(store)}).codes == ["export-failed"]
    store.write_text(lines({"id": i, "input": i} for i in range(5)))
    ran = gate(system("1"), env={"STORE": str(store)})
    assert (ran.code, ran.json["metrics"][0]["cases"]) == (0, 5)
