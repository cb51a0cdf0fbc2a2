"""A pull request's own tests, through the workflow's separate jobs."""

import json

from tests.support import gated
from tests.support.tested import APPROVED, CONFIG, FILES, check

SHARDED_QUIZ = gated.SHARDED[gated.SHARDED.index("[suites") :]


def test_an_added_test_that_fails_blocks_a_sharded_gain(github, propose):
    github.repo.commit("main", FILES | {"gatebot.toml": SHARDED_QUIZ + CONFIG})
    run = propose(gated.BETTER | {"tests/test_more.py": check("more", 5, "tax")})
    for shard in json.loads(run.plan().outputs["matrix"])["shard"]:
        assert run.evaluate(matrix={"look": 1, "shard": shard}).code == 0
    assert run.report().codes == ["new-failure"]


def test_an_approved_change_to_the_tests_alone_runs_them(github, propose):
    github.repo.commit("main", FILES | {"gatebot.toml": SHARDED_QUIZ + CONFIG})
    failing = propose({"tests/test_tax.py": check("tax", 5)}, "evolve/failing", APPROVED)
    assert failing.all().codes == ["new-failure"]
    passing = propose({"tests/test_tax.py": check("rate", 1, "tax")}, "evolve/passing", APPROVED).all()
    assert (passing.code, [suite["suite"] for suite in passing.json["suites"]]) == (0, ["tests"])
