"""What `init`, `doctor`, `calibrate` and the workflow's jobs do about gateways."""

import yaml

from tests.doctor import conftest as doctor_fixtures
from tests.support.gateways import JUDGE_GRADER, commit_gateway_base
from tests.support.project import config

doctor = doctor_fixtures.doctor
init = doctor_fixtures.init
offline = doctor_fixtures.offline
write = doctor_fixtures.write

CASES = {"evals/cases.jsonl": '{"id": "q1", "input": 1}\n'}
GATEWAY = '[gateways.model]\nurl = "https://model.invalid/v1"\nkey_env = "OPENAI_API_KEY"\n'


def test_doctor_suggests_a_gateway_for_a_key_and_the_network(doctor):
    for env, is_suggested in ((["OPENAI_API_KEY"], True), (["MAX_TOKENS"], False)):
        ran = doctor(CASES | {"gatebot.toml": config(network=True, env=env)})
        assert ("use a gateway" in str(ran.checks["sandbox"])) == is_suggested


def test_doctor_notices_a_workflow_that_lacks_the_key(doctor):
    ran = doctor(CASES | {"gatebot.toml": config(GATEWAY, gateways=["model"])})
    assert "does not set OPENAI_API_KEY" in str(ran.checks["workflows"])


def test_only_gatebots_run_steps_get_the_key(repo, init, write):
    write(CASES | {"gatebot.toml": config(f"{GATEWAY}[confirm]\n", gateways=["model"])})
    assert init("--agent", "agent").code == 0
    text = (repo.path / ".github/workflows/gatebot.yml").read_text()
    steps = [step for job in yaml.safe_load(text)["jobs"].values() for step in job["steps"]]
    with_key = [step for step in steps if "OPENAI_API_KEY=" in step.get("with", {}).get("gateway-keys", "")]
    assert with_key == [step for step in steps if step.get("with", {}).get("step") == "run"]
    assert len(with_key) == 2  # screening and confirmation
    assert str(yaml.safe_load(text)).count("secrets.OPENAI_API_KEY") == len(with_key)


def test_calibrate_says_what_a_verdict_costs(repo, gatebot, model):
    off = '[sandbox]\nmode = "off"\n'
    commit_gateway_base(repo, model.url, gateway={"max_calls": 300}, top=off, grader=JUDGE_GRADER)
    ran = gatebot("calibrate", "--passes", 3, cwd=repo.path)
    assert "One pass sends 16 calls (88 tokens) through model. A verdict takes from 32 calls" in ran.stdout, (
        ran
    )
    assert "to 320 calls" in ran.stdout and "`max_calls` is 300" in ran.stdout
