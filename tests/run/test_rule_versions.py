"""A plan of 0.1.0 names no rule and has the old default rounds. It is still run, confirmed and judged by rule 1."""

import json

from tests.support.project import commit_base, system


def test_an_unfinished_plan_of_rule_1_goes_on_under_it(repo, gatebot, tmp_path):
    commit_base(repo, cases=4, rounds=None, top="[confirm]")
    repo.commit("better", {"system.py": system("0.9")})
    run = tmp_path / "run"
    gatebot("plan", "main", "better", "--out", run, cwd=repo.path)
    plan = json.loads((run / "plan.json").read_text())
    assert (plan.pop("rule"), plan["config"]["suites"]["main"]["rounds"]) == (2, 15)
    plan["config"]["suites"]["main"]["rounds"] = 10
    plan["config"]["confirm"]["rounds"] = 20
    (run / "plan.json").write_text(json.dumps(plan))

    gatebot("run", run, cwd=repo.path)
    verdict = gatebot("judge", run, "--json", cwd=repo.path).json
    # Rule 2's sign test would put four wins down to chance.
    assert (verdict["status"], verdict["confirmation"]["outcome"]) == ("pass", "pass")
    assert verdict["suites"][0]["max_rounds"] == 10
