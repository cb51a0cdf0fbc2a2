"""A gateway in a workflow: its key, and its spend from job to job."""

import os

import pytest

from examples.mock_model import Fault, MockModel
from tests.github.test_dispatch import OFF, with_key
from tests.support.gated import CONFIRM
from tests.support.gateways import KEY, asking, commit_gateway_base


def test_a_job_that_is_run_again_keeps_to_the_cap_and_the_verdict_has_the_spend(github, propose, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with MockModel() as model:
        settings = {"top": '[sandbox]\nmode = "off"', "rounds": 1, "cases": 4}
        commit_gateway_base(github.repo, model.url, gateway={"max_calls": 4}, **settings)
        assert propose({"notes.txt": "a"}, "evolve/a").all().json["spend"]["model"]["calls"] == 4

        model.received.clear()
        commit_gateway_base(github.repo, model.url, gateway={"max_calls": 3}, **settings)
        run = propose({"notes.txt": "b"}, "evolve/b")
        run.plan()
        assert run.evaluate().codes == run.evaluate().codes == run.report().codes == ["spend-limit"]
        assert len(model.received) == run.report().json["spend"]["model"]["calls"] == 3


@pytest.mark.parametrize(
    ("cap", "faults", "codes"),
    [(1000, [], []), (45, [], ["spend-limit"]), (1000, [Fault(401)], ["provider-failed"])],
    ids=["pass", "cap", "outage"],
)
def test_the_verdict_has_the_confirm_jobs_spend_and_outage(cap, faults, codes, github, propose, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with MockModel(
        lambda prompt, _: str(int(prompt.split()[2]) + 1) if "please" in prompt else "no"
    ) as model:
        settings = {"top": OFF + CONFIRM, "rounds": 1, "cases": 20}
        commit_gateway_base(github.repo, model.url, gateway={"max_calls": cap}, **settings)
        run = propose({"system.py": asking('f"What is {i} + 1? please"')})
        with_key(run, run.plan)
        run.evaluate()
        screening_calls = len(model.received)
        with_key(run, run.job, "reserve", "reserve", *run.after("evaluate"))
        model.faults.extend(faults)
        run.evaluate("confirm", "reserve")
        reported = with_key(run, run.report)
    assert (reported.json["status"], reported.codes) == ("error" if codes else "pass", codes)
    assert screening_calls < reported.json["spend"]["model"]["calls"] == len(model.received) <= cap


def test_the_jobs_of_a_sharded_workflow_keep_to_one_cap(github, propose, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with MockModel() as model:
        commit_gateway_base(
            github.repo, model.url, gateway={"max_calls": 6}, top=OFF, rounds=1, shards=2, cases=8
        )
        run = propose({"notes.txt": "a"})
        run.plan()
        for shard in (1, 2):
            assert run.evaluate(matrix={"shard": shard, "look": 1}).codes == ["spend-limit"]
    assert run.report().json["spend"]["model"]["calls"] == len(model.received) == 6


def test_the_key_comes_on_standard_input_and_is_in_no_environment(github, propose, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    seen = set()
    with MockModel(lambda *_: seen.update(os.environ.values()) or "2") as model:
        commit_gateway_base(github.repo, model.url, top=OFF, rounds=1, cases=4)
        run = propose({"notes.txt": "a"})
        run.plan()
        for keys, code in [("OPENAI_API_KEY=", "unset-variable"), (KEY, "invalid-workflow")]:
            run.keys = keys
            ran = run.evaluate()
            assert ran.codes == [code] and KEY not in ran.log
        run.keys = f"OTHER=\nOPENAI_API_KEY={KEY}\r\n\n"
        assert run.evaluate().code == 0
    assert {call.headers["authorization"] for call in model.received} == {f"Bearer {KEY}"}
    assert seen and KEY not in seen
