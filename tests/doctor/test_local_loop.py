"""`init` and `doctor` in a repository that has no GitHub."""

import shutil

from tests.support.project import config, lines


def test_without_workflows_doctor_checks_the_exam_and_warns(doctor, repo):
    shutil.rmtree(repo.path / ".github")
    ran = doctor(
        {"gatebot.toml": config(), "harness.py": "", "evals/cases.jsonl": lines([{"id": "a", "input": 1}])}
    )
    assert (ran.code, ran.checks["workflows"]["state"]) == (0, "warning"), ran
    assert "no pull request is gated" in ran.checks["workflows"]["notes"][0]
    assert not {"scope", "required check"} & set(ran.checks)
    assert doctor({"evals/cases.jsonl": "{"}).codes == ["invalid-cases"]


def test_init_offers_the_local_loop_where_there_is_no_origin(init, repo):
    assert "gatebot try" in init().stdout
    repo.git("remote", "add", "origin", "https://example.invalid/acme/search")
    assert "gatebot try" not in init().stdout
