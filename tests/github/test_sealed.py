"""A sealed holdout in a workflow, where only the confirm job has the key."""

import json

import pytest
import yaml

from gatebot.exam.cases import parse_cases
from gatebot.exam.sealed_file import encrypt
from gatebot.github.workflows.templates import WorkflowSettings, render_workflow
from gatebot.init.workflow_settings import fit_settings
from gatebot.model.case import mark_cases
from gatebot.model.parse import parse_config
from gatebot.model.sealed import SealedContent
from tests.support.act import ACTION
from tests.support.gated import BETTER, CONFIG, CONFIRM
from tests.support.project import lines, table
from tests.support.sealing import HOLDOUT, KEY, OFF, SEALED, questions

SEALED_CONFIG = CONFIG.replace("rounds = 1\n", f"rounds = 1\n{table({'holdout': HOLDOUT})}") + OFF + CONFIRM
LEDGER_KEY = {"GATEBOT_LEDGER_KEY": "key-of-the-tests"}


@pytest.mark.parametrize(("hardened", "shards"), [(False, 1), (True, 2)])
def test_only_the_confirm_job_names_the_key(hardened, shards):
    config = parse_config(SEALED_CONFIG.replace("rounds = 1\n", f"rounds = 1\nshards = {shards}\n"))
    asked = WorkflowSettings(ACTION, hardened=hardened)
    named = []
    for name in ("gate", "approval", "freshness", "release", "canary"):
        workflow = yaml.safe_load(render_workflow(name, fit_settings(asked, config)))
        assert "env" not in workflow
        named += [(name, job) for job, body in workflow["jobs"].items() if "HOLDOUT_KEY" in json.dumps(body)]
    assert named == [("gate", "confirm")]


def test_the_confirm_job_alone_opens_it_and_a_wrong_key_gives_the_attempt_back(github, propose):
    text = lines(questions(60, 40))
    sealed = encrypt(
        SealedContent(lines=text.splitlines()), KEY, mark_cases(parse_cases(text.encode(), "")), 0
    )
    github.repo.commit("main", {"gatebot.toml": SEALED_CONFIG, SEALED: sealed.to_json()})
    for key, codes in (("another", ["holdout-mismatch"]), (KEY, [])):
        run = propose(BETTER)
        run.variables = LEDGER_KEY
        if run.plan().outputs["evaluate"] == "true":
            run.variables = {}
            run.evaluate()
        run.variables = LEDGER_KEY
        assert (
            run.job("reserve", "reserve", *run.after(*run.needs.keys() - {"plan"})).outputs["confirm"]
            == "true"
        )
        run.variables = {"GATEBOT_HOLDOUT_KEY": key}
        run.evaluate("confirm", "reserve")
        run.variables = LEDGER_KEY
        ran = run.report()
        assert (ran.codes, ran.json["confirmation"]["left"]) == (codes, 2)
    assert ran.json["metrics"][0]["confirmation"] == "confirmed"
