"""A gateway's spend, carried from job to job."""

from examples.mock_model import MockModel
from tests.support.gateways import KEY, commit_gateway_base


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
        assert len(model.received) == 3
