"""What gatebot measures of a `run` command from outside it."""

import shutil

import pytest

from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.terms import build_suite_terms
from gatebot.model.results import Pass
from gatebot.model.suite import Suite
from tests.support.needs import program
from tests.support.project import PYTHON, answering, commit_base, config, system
from tests.support.sandboxes import use_sandbox
from tests.support.services import START, replica_table, service

WATCH = {"goal": "watch"}
CLOCKS = dict.fromkeys(("wall_seconds", "cpu_seconds", "peak_mb"), WATCH)
OUTPUT = '{"output": i}'
BURN = """
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
"""


@pytest.fixture
def gate(repo, gatebot, tmp_path, monkeypatch):
    def run(base, candidate, metrics=CLOCKS, top="", sandbox="overlay", **suite):
        top = use_sandbox(sandbox, tmp_path, monkeypatch) + top
        commit_base(repo, base, top=top, metrics=metrics, **{"cases": 2} | suite)
        repo.commit("head", {"system.py": candidate + "# changed\n"})
        result = gatebot("gate", "main", "head", "--json", "--out", tmp_path / "run", cwd=repo.path)
        return result.json

    return run


def find_metric(verdict, name):
    assert verdict["metrics"], verdict["reasons"]
    return next(metric for metric in verdict["metrics"] if metric["metric"] == name)


@pytest.mark.parametrize(
    ("child", "sandbox"),
    [
        ("if not os.fork(): burn(0.4); os._exit(0)", "overlay"),
        ("if not os.fork(): os.setsid(); burn(0.4); os._exit(0)", "off"),
        (
            "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN); ended, held = os.pipe()\n"
            "if not os.fork(): burn(0.4); os._exit(0)\n"
            "os.close(held); os.read(ended, 1)",
            "overlay",
        ),
    ],
    ids=["nobody waits", "a daemon without a sandbox", "disowned"],
)
def test_work_in_a_child_counts(gate, child, sandbox):
    verdict = gate(answering(OUTPUT), answering(OUTPUT, BURN + child), sandbox=sandbox)
    for name in ("cpu_seconds", "wall_seconds"):
        metric = find_metric(verdict, name)
        assert metric["candidate"] > 0.3
        assert (metric["better"], metric["self_reported"], metric["summary"]) == ("lower", False, "total")
    assert verdict["suites"][0]["seconds"]["candidate"] > 0.3


def test_the_memory_of_children_adds_up_and_an_idle_one_is_ended(gate):
    children = """
        for _ in range(2):
            ready, held = os.pipe()
            if not os.fork():
                data = b"x" * (60 << 20); os.close(held); time.sleep(600)
            os.close(held); os.read(ready, 1)
        time.sleep(0.5)
    """
    metric = find_metric(gate(answering(OUTPUT), answering(OUTPUT, children), timeout="60s"), "peak_mb")
    assert metric["base"] < 50
    assert 120 < metric["candidate"] < 200


def test_a_candidate_can_neither_report_its_own_figure_nor_reach_the_meter(gate):
    tampering = """
import signal
os.kill(1, signal.SIGSTOP); os.kill(1, signal.SIGKILL); os.kill(1, signal.SIGINT)
try: open("/proc/1/mem", "rb"); sys.exit("its memory is open")
except PermissionError: pass
assert not any("socket" in os.path.realpath(f"/proc/self/fd/{n}") for n in range(3, 200))
burn(0.3)
"""
    verdict = gate(answering(OUTPUT), answering('{"scores": {"cpu_seconds": 1e-9}}', BURN + tampering))
    assert find_metric(verdict, "cpu_seconds")["candidate"] >= 0.3


def test_each_case_has_its_own_figure_where_the_command_starts_for_each(gate):
    slow = answering('{"output": burn(0.4 * i)}', BURN)
    metrics = {"cpu_seconds": {"goal": "hold", "margin": 0.1}}
    verdict = gate(answering(OUTPUT), slow, metrics, case_timeout="60s", shards=2)
    metric = find_metric(verdict, "cpu_seconds")
    assert verdict["status"] == "blocked"
    assert metric["summary"] is None
    assert 0.15 < metric["delta"] < 0.3  # only one of the two cases is slower


def test_a_suite_that_reports_a_score_under_such_a_name_keeps_it(gate):
    def reporting(share):
        return answering(f'{{"scores": {{"instructions": {share}, "peak_mb": 7}}}}')

    metrics = {"instructions": {"goal": "improve", "margin": 0}, "peak_mb": WATCH, "wall_seconds": WATCH}
    verdict = gate(reporting(0.5), reporting(0.9), metrics, cases=8)
    own = find_metric(verdict, "instructions")
    assert verdict["status"] == "pass"
    assert (own["base"], own["better"], own["self_reported"]) == (0.5, "higher", True)
    assert find_metric(verdict, "peak_mb")["candidate"] == 7
    assert not find_metric(verdict, "wall_seconds")["self_reported"]


@pytest.mark.parametrize("name", ["instructions", "cpu_seconds"])
def test_a_suites_own_score_is_better_higher_in_a_stored_plan_too(repo, gatebot, tmp_path, name):
    def reporting(score):
        return answering(f'{{"scores": {{"{name}": {score}}}}}')

    metrics = {name: {"goal": "improve", "margin": 0}, "peak_mb": WATCH}
    commit_base(repo, reporting(0.5), metrics=metrics)
    repo.commit("head", {"system.py": reporting(0.9)})
    folder = tmp_path / "run"
    gatebot("plan", "main", "head", "--out", folder, cwd=repo.path)
    gatebot("run", folder, cwd=repo.path)
    result = gatebot("judge", folder, cwd=repo.path)
    assert result.code == 0
    assert ("counted as a gain" in result.stdout) == (name == "cpu_seconds")
    assert find_metric(gatebot("judge", folder, "--json", cwd=repo.path).json, "peak_mb")["better"] == "lower"


@pytest.mark.parametrize(("is_own", "better", "worst"), [(True, "higher", 0), (False, "lower", None)])
def test_only_a_tools_own_score_has_a_worst_of_zero(is_own, better, worst):
    metrics = {"instructions": {"goal": "hold", "margin": 0}}
    suite = Suite.model_validate({"run": "-", "format": "promptfoo", "metrics": metrics})
    trial = MetricTrial(build_suite_terms("main", suite, suite.metrics, None), "instructions", 1)
    trial.learn_kind(Pass(measured=[] if is_own else ["instructions"]))
    assert (trial.settings.better, trial.settings.worst) == (better, worst)


def test_a_cost_cannot_be_asked_to_fall_by_all_of_it():
    metrics = {"cpu_seconds": {"goal": "improve", "margin": 0, "min_gain": 2, "scale": "log"}}
    with pytest.raises(ValueError, match="fraction below 1"):
        Suite.model_validate({"run": "-", "metrics": metrics})


def test_a_case_that_got_cheaper_with_the_same_answer_counts_as_better(gate):
    metrics = {"peak_mb": {"goal": "improve", "margin": 0, "claim": "panel"}}
    wasteful = answering(OUTPUT, 'data = b"x" * (60 << 20)')
    verdict = gate(wasteful, answering(OUTPUT), metrics, grader="same", case_timeout="60s", rounds=3)
    assert (verdict["suites"][0]["improved"], verdict["suites"][0]["regressed"]) == (2, 0)


def test_each_is_refused_for_a_figure_of_the_whole_pass(gate):
    metrics = {"cpu_seconds": {"goal": "hold", "margin": 100, "each": "id"}}
    verdict = gate(answering(OUTPUT), answering(OUTPUT), metrics, grader="same")
    assert (verdict["status"], verdict["reasons"][0]["code"]) == ("error", "invalid-config")
    assert "`case_timeout`" in verdict["reasons"][0]["advice"]


def test_a_loss_in_one_round_of_timings_is_doubted(gate):
    metrics = {"cpu_seconds": {"goal": "hold", "margin": 0}}
    verdict = gate(answering(OUTPUT), answering(OUTPUT, BURN + "burn(0.5)"), metrics, grader="same", rounds=1)
    assert verdict["status"] == "blocked"
    assert "busier machine" in verdict["reasons"][0]["advice"]


def test_a_calibration_advises_on_a_figure_of_the_whole_pass(repo, gatebot):
    settings = '[suites.main]\nrun = ":"\nmetrics.wall_seconds = { goal = "improve", margin = 0 }'
    repo.commit("main", {"gatebot.toml": settings})
    result = gatebot("calibrate", cwd=repo.path)
    assert "Smallest gain" in result.stdout
    assert "no room" not in result.stdout


def count_to(limit):
    return f"i=0; while [ $i -lt {limit} ]; do i=$((i+1)); done\n"


def gate_script(repo, gatebot, base, candidate):
    settings = '[suites.main]\nrun = "sh work.sh"\nrounds = 1\nmetrics.instructions = { goal = "improve", margin = 0 }'
    repo.commit("main", {"gatebot.toml": settings, "work.sh": base})
    repo.commit("head", {"work.sh": candidate})
    return gatebot("gate", "main", "head", "--json", cwd=repo.path).json


@pytest.mark.parametrize(
    ("candidate", "code"),
    [
        (count_to(4950), None),
        (count_to(5000) + "# the same\n", "no-improvement"),
        (count_to(5000) + """sh -c 'sh -c "kill -9 $$"; :'; :""", "unmeasured"),
    ],
    ids=["1% fewer", "no change", "a count is lost"],
)
def test_instructions_settle_one_percent_in_one_round(repo, gatebot, candidate, code):
    program("valgrind")
    verdict = gate_script(repo, gatebot, count_to(5000), candidate)
    assert [reason["code"] for reason in verdict["reasons"]] == ([code] if code else [])


def test_it_says_when_valgrind_is_missing(repo, gatebot, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **how: None if name == "valgrind" else which(name, **how)
    )
    verdict = gate_script(repo, gatebot, ":", ": changed")
    assert (verdict["status"], verdict["reasons"][0]["code"]) == ("error", "no-valgrind")


FILES = {
    "service.py": service('{"scores": {"answered": len(seen)}}', "seen.append(i)", "seen = []"),
    "data/level": "",
}
REPLICA = replica_table(start=f"{START} --port")


def test_a_service_answers_the_cases_before_it_is_measured(gate):
    suite = {"replica": "store", "request": "/", "run": None, "warmup": 2}
    verdict = gate(system(), system(), {"answered": WATCH}, REPLICA, files=FILES, **suite)
    assert find_metric(verdict, "answered")["base"] == 5.5


def test_a_command_beside_a_service_warms_it_up_and_is_measured(gate):
    asking = BURN + "import urllib.request; burn(0.3); url = 'http://127.0.0.1:' + os.environ['GATEBOT_PORT']"
    client = answering("json.load(urllib.request.urlopen(url, b'1'))", asking)
    metrics = {"answered": WATCH, "cpu_seconds": WATCH}
    verdict = gate(client, client, metrics, REPLICA, files=FILES, replica="store", warmup=1)
    assert find_metric(verdict, "answered")["base"] == 3.5
    assert find_metric(verdict, "cpu_seconds")["base"] >= 0.3


@pytest.mark.parametrize("again", [{"warmup": 1}, {"restart": "stop"}])
def test_printed_metrics_are_those_of_the_run_that_counts(gate, again):
    counting = "runs = open('runs', 'a'); runs.write('.'); print('METRIC runs =', runs.tell())\n"
    suite = {"run": f"{PYTHON} -S system.py", "format": "metrics", "cases": None, "replica": "store", **again}
    files = FILES | {"gatebot.toml": config(replica_table(), {"runs": WATCH}, **suite)}
    verdict = gate(counting, counting, files=files)
    assert find_metric(verdict, "runs")["base"] == 2


def test_counting_instructions_changes_no_other_figure(gate):
    program("valgrind")
    steady = 'echo "METRIC answer=1"\n'
    steady_only_if_counted = (
        "case $LD_PRELOAD in *valgrind*) : >counted;; esac\n"
        'n=$$; [ -e counted ] && n=1; echo "METRIC answer=$n"\n'
    )
    metrics = dict.fromkeys(("instructions", "wall_seconds", "restart_identity"), WATCH)
    suite = {"run": ". ./system.py", "format": "metrics", "cases": None, "replica": "store"}
    files = FILES | {"gatebot.toml": config(replica_table(), metrics, restart="stop", **suite)}
    verdict = gate(steady, steady_only_if_counted, files=files)
    identity = find_metric(verdict, "restart_identity")
    assert (identity["base"], identity["candidate"]) == (1, 0)


def test_a_percentile_shows_the_slow_tail_that_a_median_hides(gate):
    def timed(expression):
        return answering(f'{{"scores": dict.fromkeys(["median", "tail"], {expression})}}')

    guard = {"goal": "hold", "margin": 1, "better": "lower"}
    metrics = {"median": guard | {"summary": "p50"}, "tail": guard | {"summary": "p95"}}
    verdict = gate(timed("i"), timed("i if i < 19 else 100"), metrics, cases=21)
    median, tail = verdict["metrics"]
    assert (median["base"], median["candidate"], median["passed"]) == (10, 10, True)
    assert (tail["base"], tail["candidate"], tail["passed"]) == (19, 100, False)
