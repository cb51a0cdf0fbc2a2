"""The ratchet in a workflow, whose jobs each start from a clone of one commit."""

from gatebot.github.actions import checkout
from tests.support.project import commit_base, system

SETTINGS = {
    "top": '[scope]\nhold = ["evolve/**"]\n[sandbox]\nmode = "off"',
    "metrics": {"accuracy": {"goal": "improve", "margin": 0.01, "ratchet": True}},
}


def test_the_jobs_fetch_an_anchor_that_lies_far_back(github, propose, monkeypatch):
    monkeypatch.setattr(checkout, "USUAL_DEPTH", 2)
    anchor = commit_base(github.repo, **SETTINGS)
    for score in (0.498, 0.496, 0.495, 0.494):
        github.repo.commit("main", {"system.py": system(score)})
    ran = propose({"system.py": system(0.488)}).all()
    assert ran.codes == ["regression"] and anchor[:12] in ran.message
