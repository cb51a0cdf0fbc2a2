"""`restart = "crash"`, on examples/crash."""

import re

import pytest

from tests.support.manual import run_readme
from tests.support.needs import ROOT
from tests.support.project import PYTHON
from tests.support.sandboxes import use_sandbox

EXAMPLE = ROOT / "examples/crash"
FILES = {str(path.relative_to(EXAMPLE)): path.read_text() for path in EXAMPLE.rglob("*") if path.is_file()}
CONFIG = FILES["gatebot.toml"].replace("python3", f"{PYTHON} -S") + "rounds = 1\n"


def store(old, new):
    assert old in FILES["store.py"]
    return {"store.py": FILES["store.py"].replace(old, new)}


BATCHING = store("COMMIT_EVERY = 1 ", "COMMIT_EVERY = 100 ")
APPENDING = store(" PRIMARY KEY", "")
FORGETTING = 'database.execute("DELETE FROM notes WHERE rowid = 1 AND (SELECT count(*) FROM notes) = 30")\n'


@pytest.fixture
def project(repo, tmp_path, monkeypatch):
    def commit(files=None, config=CONFIG, kind="overlay"):
        config += use_sandbox(kind, tmp_path, monkeypatch)
        repo.commit("main", FILES | {"gatebot.toml": config} | (files or {}))

    return commit


@pytest.mark.parametrize("kind", ["overlay", "off"])
def test_a_store_that_acknowledges_before_it_writes_is_blocked(project, gate, kind):
    project(kind=kind)
    ran = gate(BATCHING)
    assert (ran.code, ran.json["metrics"][0]["base"], "out-of-bounds" in ran.codes) == (1, 0, True), ran
    assert "Acknowledged, and lost in the crash." in (ran.folder / "comment.md").read_text()


@pytest.mark.parametrize("kind", ["overlay", "off"])
def test_a_store_that_writes_straight_after_its_reply_is_blocked_in_one_round(project, gate, kind):
    project(kind=kind)
    insert = 'database.execute("INSERT'
    code = store("self.reply(201, note)", "")["store.py"]
    ran = gate({"store.py": code.replace(insert, f"self.reply(201, note); {insert}")})
    assert (ran.code, ran.json["metrics"][0]["base"], "out-of-bounds" in ran.codes) == (1, 0, True), ran
    assert "Acknowledged, and lost in the crash." in (ran.folder / "comment.md").read_text()


def test_a_write_whose_status_the_kill_cut_off_is_retried(project, gate):
    project()
    in_two_parts = "self.send_response(status); self.flush_headers()"
    ran = gate(store("self.send_response(status)", in_two_parts))
    assert (ran.code, ran.json["metrics"][0]["candidate"]) == (0, 0), ran


def test_both_arms_meet_one_moment_which_neither_is_told(project, gate):
    telling = {
        "store.py": "import os; print('seed', os.environ['GATEBOT_SEED'], flush=True)\n"
        + BATCHING["store.py"]
    }
    # Only `persisted` is listed, and the base is no better: the loss blocks all the same.
    project(telling, re.sub("(metrics.*\n)+", 'metrics.persisted = { goal = "watch" }\n', CONFIG))
    moments = []
    for seed in (1, 2):
        ran = gate({"notes.txt": ""}, "--seed", seed)
        assert (ran.code, "out-of-bounds" in ran.codes) == (1, True), ran
        logs = [ran.folder / f"logs/writes/round-1-{arm}-service.log" for arm in ("base", "candidate")]
        base, candidate = (log.read_text().split("seed 1\n")[1].count("POST") for log in logs)
        assert abs(base - candidate) <= 3  # the other writes in flight may get through
        moments.append(base)
    assert abs(moments[0] - moments[1]) > 3


def test_a_retry_may_be_answered_with_a_conflict_and_a_write_with_no_body(project, gate):
    project()
    status = "self.send_response(201 if added.rowcount else 409); self.end_headers()"
    code = store('database.execute("INSERT', 'added = database.execute("INSERT')["store.py"]
    ran = gate({"store.py": code.replace("self.reply(201, note)", status)})
    assert (ran.code, ran.json["coverage"]["grading"]) == (0, "base"), ran


def test_a_store_need_not_recognise_a_retry_but_must_not_double_what_it_recovers(project, gate):
    project(APPENDING, re.sub("metrics.duplicates.*", "", CONFIG))
    ran = gate({"notes.txt": ""})
    assert (ran.code, ran.json["metrics"][0]["candidate"]) == (0, 0), ran

    replay = 'database.execute("INSERT INTO notes SELECT * FROM notes"); database.commit()\nclass Handler'
    ran = gate({"store.py": APPENDING["store.py"].replace("class Handler", replay)}, "--seed", 1)
    assert (ran.code, "Stored more than once." in (ran.folder / "comment.md").read_text()) == (1, True), ran


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (APPENDING, "Stored again when it was retried."),
        (store("reply(201", "reply(503"), "acknowledged 0 of 29 writes"),
        (store("reply(201", "reply(503 if note['key'] == 'n7' else 201"), "above its maximum"),
        (store(":key, :text)", ":key, nullif(:text, 'Note 7'))"), "Acknowledged, and"),
        (store("class Handler", FORGETTING + "class Handler"), "lost in the crash"),
        (store("self.reply(201, note)", "os._exit(0)"), "broke off case"),
        (store("reply(200, [", "reply(200, None and ["), "with a JSON list"),
        (
            store(
                "database = ",
                "if os.path.exists(os.environ['GATEBOT_REPLICA'] + '/notes.db'):\n"
                "    json.dumps = lambda _, dumps=json.dumps: dumps([{'text': f'Note {n}'} for n in range(31)])\n"
                "database = ",
            ),
            "before they were sent",
        ),
    ],
    ids=[
        "doubles a retry",
        "refuses all",
        "refuses one",
        "drops one",
        "loses one in the second recovery",
        "dies",
        "lists nothing",
        "lists the cases",
    ],
)
def test_nothing_but_each_write_once_passes(project, gate, change, said):
    project()
    ran = gate(change, "--seed", 1)
    assert (ran.code, said in (ran.folder / "comment.md").read_text()) == (1, True), ran


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("gatebot.toml", "request = ", "run = ", "needs `request`"),
        ("gatebot.toml", "rounds = 1", 'grader = "ranking"', "takes no other"),
        ("gatebot.toml", "writable = true", "", "writable = true"),
        ("gatebot.toml", "writable = true", 'writable = true\nreset = "case"', 'reset = "pass"'),
        ("evals/cases.jsonl", r'.*"n\d\d".*\n', "", "needs 10 writes"),
        ("evals/cases.jsonl", "Note 2", "Note 1", "also matches another write"),
        ("evals/cases.jsonl", '"input"', '"fault": "dropped", "input"', "the crash is the fault"),
    ],
)
def test_a_suite_that_could_show_nothing_is_an_error(project, gate, name, old, new, said):
    project({name: re.sub(old, new, (FILES | {"gatebot.toml": CONFIG})[name])})
    ran = gate({"notes.txt": ""})
    assert (ran.code, said in ran.text.replace('\\"', '"')) == (2, True), ran


def test_the_examples_readme_runs(tmp_path):
    done = run_readme("crash", "/tmp/store", tmp_path)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Blocked"), done
    assert "silent_failures" in done.stdout
