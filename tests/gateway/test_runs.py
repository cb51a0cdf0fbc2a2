"""Whole runs through a gateway."""

import io
import json

import pytest

from examples.mock_model import Fault
from gatebot.gateway.provider import PAUSES
from gatebot.gateway.recording import Spool
from gatebot.model.base import digest_bytes
from tests.support.gateways import JUDGE, JUDGE_GRADER, KEY, asking, commit_gateway_base
from tests.support.project import PYTHON, answering, lines
from tests.support.sandboxes import use_sandbox

CASES = 8
NO_OP = {"notes.txt": "nothing"}
OFF = '[sandbox]\nmode = "off"\n'
HOLD = {"goal": "hold", "margin": 0.01}
WATCH = {"goal": "watch"}
OUTAGE = [Fault(500)] * (len(PAUSES) + 1)


def find_metric(verdict, name):
    return next(metric for metric in verdict["metrics"] if metric["metric"] == name)


def plan(repo, gatebot, tmp_path, *flags):
    repo.commit("evolve/x", NO_OP)
    folder = tmp_path / "run"
    assert gatebot("plan", "main", "evolve/x", "--out", folder, *flags, cwd=repo.path).code == 0
    return folder


@pytest.mark.parametrize(("kind", "network"), [("overlay", False), ("overlay", True), ("off", False)])
def test_a_no_op_holds_for_the_price_of_three_evaluations(
    kind, network, repo, gate, model, tmp_path, monkeypatch
):
    telling = asking(before="print(dict(os.environ))")
    sandbox = use_sandbox(kind, tmp_path, monkeypatch)
    commit_gateway_base(repo, model.url, telling, top=sandbox, network=network, grader=JUDGE_GRADER)
    ran = gate(NO_OP, "--hold")
    assert ran.code == 0, ran
    accuracy = find_metric(ran.json, "accuracy")
    assert (accuracy["low"], accuracy["high"]) == (0, 0)
    assert len(model.received) == 3 * 2 * CASES
    assert ran.json["spend"] == {"model": {"calls": len(model.received), "tokens": model.tokens}}
    assert {each.headers["authorization"] for each in model.received} == {f"Bearer {KEY}"}
    written = "".join(path.read_text() for path in ran.folder.rglob("*") if path.is_file())
    assert "gatebot-placeholder" in written
    for view in ("comment.md", "report.html"):
        assert f"48 calls and {model.tokens} tokens through model" in (ran.folder / view).read_text()
    assert KEY not in written + ran.text


def test_the_sandbox_stays_offline_and_keeps_no_way_out(repo, gate, model, tmp_path, monkeypatch):
    looking = f"""
        import signal, socket, stat
        assert socket.socket().connect_ex(("127.0.0.1", {model.server_port})) != 0
        assert not [n for n in range(3, 200) if os.path.exists(f"/dev/fd/{{n}}") and stat.S_ISSOCK(os.fstat(n).st_mode)]
    """
    sandbox = use_sandbox("overlay", tmp_path, monkeypatch)
    commit_gateway_base(repo, model.url, asking(before=looking), top=sandbox, rounds=1)
    ran = gate(NO_OP, "--hold")
    assert ran.code == 0, ran
    assert ran.json["coverage"]["network"] is False
    assert len(model.received) == CASES


def test_usage_is_measured_over_all_shards_and_cannot_be_forged(repo, gate, model):
    metrics = {"model_calls": HOLD, "model_tokens": WATCH}
    commit_gateway_base(repo, model.url, top=OFF, metrics=metrics, rounds=1, shards=2, grader=JUDGE_GRADER)
    row = '{"output": [client.ask(f"What is {i} + 1?") for _ in "ab"][0], "scores": {"model_calls": 0}}'
    ran = gate(answering(row, "import client"), "--hold")
    assert ran.codes == ["regression"], ran
    calls, tokens = (find_metric(ran.json, name) for name in metrics)
    assert (calls["base"], calls["candidate"], calls["self_reported"]) == (CASES, 2 * CASES, False)
    assert (tokens["base"], tokens["candidate"]) == (6 * CASES, 12 * CASES)


def test_a_suite_without_gateways_keeps_its_own_model_calls(repo, gate, model):
    base = answering('{"scores": {"model_calls": 7}}')
    commit_gateway_base(repo, model.url, base, top=OFF, metrics={"model_calls": HOLD}, rounds=1, gateways=[])
    calls = find_metric(gate(NO_OP, "--hold").json, "model_calls")
    assert (calls["base"], calls["better"]) == (7, "higher")


@pytest.mark.parametrize("calls_before", [2, CASES + 2], ids=["arm", "judge"])
def test_an_outage_is_no_zero_and_the_run_goes_on(calls_before, repo, gate, gatebot, model):
    model.answer = lambda prompt, _: "CORRECT"
    commit_gateway_base(
        repo,
        model.url,
        top=OFF,
        rounds=1,
        grader=JUDGE_GRADER,
        metrics={"accuracy": HOLD, "model_calls": HOLD},
    )
    model.faults.extend([Fault()] * calls_before + OUTAGE)
    ran = gate(NO_OP, "--hold")
    assert (ran.code, ran.codes) == (2, ["provider-failed"]), ran
    assert len(model.received) == calls_before + len(OUTAGE)

    assert gatebot("run", ran.folder, cwd=repo.path).code == 0
    verdict = gatebot("judge", ran.folder, "--json").json
    assert verdict["status"] == "pass"
    assert find_metric(verdict, "accuracy")["base"] == 1
    assert find_metric(verdict, "model_calls")["base"] == CASES
    assert verdict["spend"]["model"]["calls"] == len(model.received)


def test_a_case_that_runs_out_of_time_during_a_retry_is_an_outage(repo, gate, model):
    commit_gateway_base(repo, model.url, top=OFF, rounds=1, cases=2, case_timeout="2s")
    model.faults.append(Fault(429, {"retry-after": "2.5"}))
    assert gate(NO_OP, "--hold").codes == ["provider-failed"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_cap_holds_across_shards_and_resumed_runs(jobs, repo, gate, gatebot, model):
    commit_gateway_base(repo, model.url, gateway={"max_calls": 13}, top=OFF, shards=2)
    ran = gate(NO_OP, "--hold", "--jobs", jobs)
    assert (ran.code, ran.codes) == (2, ["spend-limit"]), ran
    assert ran.json["spend"]["model"]["calls"] == 13
    assert gatebot("run", ran.folder, "--json", cwd=repo.path).codes == ["spend-limit"]
    judged = gatebot("judge", ran.folder, "--json")
    assert judged.codes == ["spend-limit"]
    assert judged.json["spend"]["model"]["calls"] == len(model.received) == 13


def test_workers_that_share_no_folder_keep_to_the_cap_together(repo, gatebot, model, tmp_path):
    commit_gateway_base(repo, model.url, gateway={"max_calls": 15}, top=OFF, shards=2)
    folder = plan(repo, gatebot, tmp_path, "--hold")
    for shard in (1, 2):
        own = tmp_path / f"machine-{shard}"
        own.mkdir()
        (own / "plan.json").write_bytes((folder / "plan.json").read_bytes())
        assert gatebot("run", own, "--shard", shard, "--json", cwd=repo.path).codes == ["spend-limit"]
    assert len(model.received) == 14


def test_a_service_can_call_and_a_shared_reply_is_as_slow(repo, gate, model, tmp_path, monkeypatch):
    service = """
import client, http.server, os
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        said = client.ask("Add " + self.rfile.read(int(self.headers["content-length"])).decode() + " + 1")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(said.encode())
http.server.HTTPServer(("127.0.0.1", int(os.environ["GATEBOT_PORT"])), Handler).serve_forever()
"""
    replica = f'[replicas.app]\nsnapshot = "data"\nstart = "{PYTHON} -S service.py"\n'
    commit_gateway_base(
        repo,
        model.url,
        top=use_sandbox("overlay", tmp_path, monkeypatch) + replica,
        files={"service.py": service, "data/empty": ""},
        metrics={"latency_ms": WATCH, "model_calls": HOLD},
        cases=3,
        rounds=1,
        run=None,
        request="/",
        replica="app",
    )
    model.seconds = 0.1
    ran = gate(NO_OP, "--hold")
    assert ran.code == 0, ran
    latency = find_metric(ran.json, "latency_ms")
    assert min(latency["base"], latency["candidate"]) >= 100
    assert len(model.received) == 3


def test_a_missing_key_stops_the_run_before_any_arm_runs(repo, gate, model):
    commit_gateway_base(repo, model.url, top=OFF)
    ran = gate(NO_OP, env={"OPENAI_API_KEY": ""})
    assert ran.codes == ["unset-variable"]
    assert "gateways.model.key_env" in ran.message
    assert not (ran.folder / "logs").exists()


def test_no_pass_is_remembered(repo, gate, model, tmp_path, monkeypatch):
    model.answer = lambda prompt, _: "1"
    commit_gateway_base(repo, model.url, top=use_sandbox("overlay", tmp_path, monkeypatch), rounds=1)
    spent = [gate(NO_OP).json["spend"]["model"]["calls"] for _ in range(3)]
    assert spent == [CASES] * 3


def test_a_holdout_stays_sealed_and_its_replies_stay_in_memory(repo, gate, model, tmp_path, monkeypatch):
    spooled = set()

    def append(spool, data, append=Spool.append):
        spooled.add((b'"1001"' in data, isinstance(spool._file, io.BytesIO)))
        return append(spool, data)

    monkeypatch.setattr(Spool, "append", append)
    model.answer = lambda prompt, _: str(int(prompt.split()[2]) + 1) if "please" in prompt else "no"
    holdout = tmp_path / "holdout.jsonl"
    holdout.write_text(lines({"id": f"secret-{n}", "input": 1000 + n} for n in range(20)))
    commit_gateway_base(
        repo,
        model.url,
        top=use_sandbox("overlay", tmp_path, monkeypatch) + "[confirm]\nbudget = 2\n",
        holdout={"source": str(holdout), "digest": digest_bytes(holdout.read_bytes())},
        rounds=1,
    )
    ran = gate(asking('f"What is {i} + 1? please"'))
    assert ran.code == 0, ran
    assert ran.json["coverage"]["holdout"] == "sealed"
    assert (True, True) in spooled and (True, False) not in spooled
    spend = ran.json["spend"]["model"]
    assert spend["calls"] == len(model.received)
    assert model.tokens <= spend["tokens"] < model.tokens + 20
    assert (
        json.loads((ran.folder / "spend/confirmation.json").read_text())["spend"]["model"]["tokens"] % 10 == 0
    )


@pytest.mark.parametrize("broken", ["base", "candidate"])
def test_a_crash_after_a_refusal_names_its_cause(broken, repo, gate, model):
    crashing = asking(before='client.post("/chat/completions", model="other")')
    base = crashing if broken == "base" else None
    commit_gateway_base(repo, model.url, base, gateway={"models": ["mock"]}, top=OFF, rounds=1)
    ran = gate(NO_OP if base else crashing)
    assert ran.codes == ["crash"]
    assert "the model other is not in `models`" in str(ran.json["reasons"])


@pytest.mark.parametrize("calls_before", [2, CASES + 2], ids=["arm", "judge"])
def test_a_resumed_round_still_shares_its_replies(calls_before, repo, gate, gatebot, model):
    model.answer = lambda prompt, chance: str(chance.random())
    commit_gateway_base(repo, model.url, top=OFF, rounds=1, grader=JUDGE_GRADER, metrics={"accuracy": HOLD})
    model.faults.extend([Fault()] * calls_before + OUTAGE)
    ran = gate(NO_OP, "--hold")
    assert ran.codes == ["provider-failed"], ran

    assert gatebot("run", ran.folder, cwd=repo.path).code == 0
    assert len(model.received) == 2 * CASES + len(OUTAGE)  # nothing was drawn, or paid for, twice
    assert not list(ran.folder.rglob("*.replies"))


def test_a_reply_on_which_the_grader_crashed_is_drawn_again(repo, gate, gatebot, model):
    strict = JUDGE.replace('said == "CORRECT"', '{"CORRECT": 1}[said]')
    model.answer = lambda prompt, _: "Hmm"
    settings = {"top": OFF, "rounds": 1, "grader": JUDGE_GRADER, "metrics": {"accuracy": HOLD}}
    commit_gateway_base(repo, model.url, files={"judge.py": strict}, **settings)
    ran = gate(NO_OP, "--hold")
    assert ran.code == 2

    model.answer = lambda prompt, _: "CORRECT"
    assert gatebot("run", ran.folder, cwd=repo.path).code == 0
    assert len(model.received) == 2 * CASES + 1
