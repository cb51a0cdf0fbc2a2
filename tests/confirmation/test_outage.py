"""An outage during a confirmation."""

import json

from tests.support.project import PYTHON, answering, commit_base, lines

GRADER = """\
import json, os
with open(os.environ["GATEBOT_OUT"], "w") as out:
    for row in map(json.loads, open(os.environ["GATEBOT_OUTPUTS"])):
        if os.environ["BROKEN"] == "yes" and row["output"] and "zebra" in row["id"]:
            raise SystemExit(row["id"])
        print(json.dumps({"id": row["id"], "scores": {"accuracy": row["output"]}}), file=out)
"""


def test_a_graders_crash_is_named_leaves_no_trace_and_costs_an_attempt(repo, gate, gatebot, monkeypatch):
    monkeypatch.setenv("GATEBOT_LEDGER_KEY", "the ledger's key")
    sides = {f"q{i}": "visible" for i in range(8)} | {f"zebra-{i}": "holdout" for i in range(10)}
    files = {
        "evals/cases.jsonl": lines({"id": name, "input": name} for name in sides),
        "evals/split.json": json.dumps(sides),
        "evals/grade.py": GRADER,
    }
    settings = {
        "split": "evals/split.json",
        "grader": {"run": f"{PYTHON} -S evals/grade.py"},
        "env": ["BROKEN"],
    }
    commit_base(repo, answering('{"output": 0}'), files, top="[confirm]", **settings)

    ran = gate(answering('{"output": 1}'), "--verbose", env={"BROKEN": "yes"})
    assert (ran.code, ran.codes) == (2, ["confirmation-failed"])
    assert "The grader failed" in ran.message
    assert gatebot("judge", ran.folder, "--json").message == ran.message
    stored = [path.read_text() for path in ran.folder.rglob("*") if path.is_file()]
    assert not any("zebra" in text for text in [ran.text, *stored])

    resumed = gatebot("run", ran.folder, cwd=repo.path, env={"BROKEN": "no"})
    assert resumed.code == 0 and "Ran the confirmation." in resumed.text
    assert "Ran 0 rounds." in gatebot("run", ran.folder, cwd=repo.path).text
    assert gatebot("judge", ran.folder).code == 0
    attempts = gatebot("ledger", "--json", cwd=repo.path).json["attempts"]
    assert [attempt["outcome"] for attempt in attempts] == ["error", "pass"]
