"""A sealed holdout in use: who gets its key, what an error costs, and what the coverage says."""

import functools
import json
import os
import subprocess
import sys

import pytest

from gatebot.exam.sealed_file import parse_sealed_file
from tests.support.project import PYTHON, answering, lines, system
from tests.support.repository import Repo
from tests.support.sandboxes import use_sandbox
from tests.support.sealing import (
    CASES,
    HOLDOUT,
    KEY,
    SEALED,
    WITH_KEY,
    SealedProject,
    ids,
    make_keys_cheap,
    questions,
)

HONEST = system("0.9")
APPROVED = "Seal\n\nEval-Change-Approved: A Maintainer"
# Fails if the key is in its own environment, or in that of a process between it and the test.
LOOK_FOR_THE_KEY = f"""
import os, pathlib
key = {KEY[::-1]!r}[::-1]
assert key not in str(dict(os.environ))
pid = os.getpid()
while pid not in (0, {os.getpid()}):
    for name in ("environ", "cmdline"):
        try:
            assert key.encode() not in pathlib.Path(f"/proc/{{pid}}/{{name}}").read_bytes()
        except PermissionError:
            pass
    pid = int(pathlib.Path(f"/proc/{{pid}}/stat").read_text().rpartition(")")[2].split()[1])
"""


@pytest.fixture(autouse=True)
def ledger_key(monkeypatch):
    monkeypatch.setenv("GATEBOT_LEDGER_KEY", "the ledger's key")


@pytest.fixture
def start(repo, gatebot, monkeypatch):
    make_keys_cheap(monkeypatch)
    return functools.partial(SealedProject, repo, gatebot)


@pytest.fixture
def project(start):
    project = start()
    project.seal()
    project.commit()
    return project


@pytest.fixture
def sandboxed(start, tmp_path, monkeypatch):
    return start(top=use_sandbox("copy", tmp_path, monkeypatch) + "[confirm]\n")


def list_attempts(project):
    return [attempt["outcome"] for attempt in project("ledger", "--json").json["attempts"]]


def run_in_a_process(project, *arguments, env):
    """Run gatebot with `env` in its first environment, which is the one that /proc shows."""
    command = [sys.executable, "-m", "gatebot", *map(str, arguments), "--json"]
    done = subprocess.run(command, cwd=project.path, env=os.environ | env, capture_output=True, text=True)
    return json.loads(done.stdout)


def test_a_gain_is_confirmed_a_table_of_answers_is_not_and_no_case_gets_out(sandboxed, gate):
    sandboxed.seal()
    sandboxed.commit()
    ran = gate(answering('print(case) or {"scores": {"accuracy": 0.9}}'), env=WITH_KEY)
    assert (ran.code, ran.json["coverage"]["holdout"]) == (0, "sealed")
    assert ran.json["metrics"][0]["confirmation"] == "confirmed"
    assert sandboxed("release", "create", ran.folder, "--out", ran.folder / "release.json").code == 0

    traces = ran.text + sandboxed.repo.git("log", "--all", "--patch")
    traces += "".join(path.read_text(errors="replace") for path in ran.folder.rglob("*") if path.is_file())
    assert not [
        case for case in sandboxed.held_out() if f"{case['input']}'" in traces or f'"{case["id"]}"' in traces
    ]
    assert KEY not in traces

    table = [case["input"] for case in sandboxed.visible()]
    assert gate(system(f"0.9 if i in {table} else 0.5"), env=WITH_KEY).codes == ["not-confirmed"]
    assert list_attempts(sandboxed) == ["pass", "fail"]


@pytest.mark.parametrize("when", ["before", "staged", "copied"])
def test_cases_in_history_make_the_coverage_procedural(sandboxed, gate, when):
    if when == "before":
        sandboxed.commit()
    sandboxed.repo.git("add", "--all")
    sandboxed.seal()
    if when == "staged":
        sandboxed.repo.git("commit", "--message=Commit what was staged before sealing")
    if when == "copied":
        sandboxed.write({"data/all.jsonl": lines(questions(30))})
    sandboxed.commit()
    ran = gate(HONEST, env=WITH_KEY)
    assert (ran.code, ran.json["coverage"]["sandboxed"], ran.json["coverage"]["holdout"]) == (
        0,
        True,
        "procedural",
    )


def test_a_shallow_clone_knows_what_the_sealing_one_found(start, gatebot, tmp_path):
    project = start()
    project.commit()
    project.seal()
    project.commit()
    project.repo.git("clone", "--depth=1", f"file://{project.path}", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    clone.commit("better", {"system.py": HONEST})
    gatebot("plan", "main", "better", "--out", tmp_path / "run", cwd=clone.path)
    assert json.loads((tmp_path / "run/plan.json").read_text())["sealed"]["main"]["in_history"]


def test_sealed_qrels_grade_the_holdout_after_a_checkout_with_crlf(start, gate):
    project = start(
        grader="ranking", qrels="evals/qrels", metrics={"mrr": {"goal": "improve", "margin": 0.01}}
    )
    project.write({"evals/qrels": "".join(f"q{n} 0 {n} 1\n" for n in range(30))})
    project.write({"system.py": answering('{"output": ["wrong", i.split()[-1]]}')})
    project.seal()
    project.write({SEALED: (project.path / SEALED).read_bytes().replace(b"\n", b"\r\n")})
    project.commit()
    ran = gate(answering('{"output": [i.split()[-1]]}'), env={"GATEBOT_HOLDOUT_KEY": f"{KEY}\r\n"})
    assert (ran.code, ran.json["metrics"][0]["holdout"]["delta"]) == (0, 0.5)
    assert project.seal().code == 0


def test_a_missing_or_wrong_key_spends_nothing(project, gate):
    for key, code in (("", "unset-variable"), ("another", "holdout-mismatch")):
        ran = gate(HONEST, env={"GATEBOT_HOLDOUT_KEY": key})
        assert (ran.code, ran.codes, list_attempts(project)) == (2, [code], [])
    assert gate(system("0.1")).codes == ["regression"]
    assert gate(HONEST, env=WITH_KEY).code == 0


@pytest.mark.parametrize("field", ["ciphertext", "marks", "in_history", "nonce"])
def test_a_changed_file_spends_nothing(project, gate, field):
    sealed = parse_sealed_file((project.path / SEALED).read_bytes(), SEALED)
    changes = {
        "ciphertext": sealed.ciphertext[4:],
        "marks": sealed.marks[1:],
        "in_history": 1,
        "nonce": "0" * 24,
    }
    changed = sealed.replace(**{field: changes[field]})
    for each in (changed, changed.replace(checksum=changed.compute_checksum())):
        project.repo.commit("main", {SEALED: each.to_json()})
        ran = gate(HONEST, env=WITH_KEY)
        assert (ran.code, ran.codes) == (2, ["holdout-mismatch"])
    assert list_attempts(project) == []


def test_adding_or_replacing_the_file_needs_approval_and_no_key(start, gate):
    project = start(holdout=None)
    project.commit()
    for name in ("holdout.sealed", "next.sealed"):  # where no pattern of the base protects it
        project.configure(holdout=HOLDOUT | {"source": name})
        project.seal(out=name)
        change = {path: (project.path / path).read_bytes() for path in ("gatebot.toml", CASES, name)}
        assert gate(change).codes == ["protected-change"]
        ran = gate(change, message=APPROVED)
        assert (ran.code, ran.json["coverage"]["skipped"]) == (0, "exam-only")
        ran = gate(change | {"system.py": system("0.1")}, message=APPROVED)
        assert ran.codes == ["regression"]
        project.commit()
    project.add(questions(40, 30))
    project.seal(out=name)
    change = {name: (project.path / name).read_bytes()}
    assert (gate(change).codes, gate(change, message=APPROVED).code) == (["protected-change"], 0)


@pytest.mark.parametrize("damage", ["cut", "deleted", "still visible"])
def test_an_approved_change_cannot_leave_the_holdout_unusable(project, gate, damage):
    changes = {
        "cut": {SEALED: (project.path / SEALED).read_text()[:-50]},
        "deleted": {SEALED: None},
        "still visible": {CASES: lines(questions(30))},
    }
    assert gate(changes[damage], message=APPROVED).codes == ["invalid-exam"]


@pytest.mark.parametrize("env", [{}, {"GATEBOT_HOLDOUT_KEY": "another"}], ids=["no key", "wrong key"])
def test_the_other_commands_never_open_the_file(project, env):
    project.repo.commit("better", {"system.py": HONEST})
    for command in ("try", "history"):
        assert project(command, "main", "better", env=env).code == 0
    assert "Holdout" in project("calibrate", "--passes", 3, env=env).text
    assert not {"holdout-mismatch", "unset-variable"} & set(project("doctor", "--json", env=env).codes)
    assert (project("ledger", "--json", env=env).json["left"], list_attempts(project)) == (20, [])


@pytest.mark.parametrize("setting", [{"env": ["OWN_KEY"]}, {"top": '[sandbox]\nsetup_env = ["OWN_KEY"]\n'}])
def test_the_configuration_cannot_hand_the_key_to_the_arms(start, setting):
    project = start(holdout=HOLDOUT | {"key_env": "OWN_KEY"}, **setting)
    assert "the holdout's key" in project.seal().text


@pytest.mark.parametrize(("kind", "variable"), [("off", "OWN_KEY"), ("copy", "GATEBOT_HOLDOUT_KEY")])
def test_no_process_of_a_run_has_the_key(repo, gatebot, tmp_path, monkeypatch, kind, variable):
    top = f'setup = "{PYTHON} -S look.py"\n{use_sandbox(kind, tmp_path, monkeypatch)}[confirm]\nrounds = 3\n'
    project = SealedProject(repo, gatebot, top=top, holdout=HOLDOUT | {"key_env": variable})
    project.write({"look.py": LOOK_FOR_THE_KEY})
    project.seal()
    project.commit()
    repo.commit("better", {"system.py": system("0.9", f"import look\nassert not os.path.exists({SEALED!r})")})
    verdict = run_in_a_process(
        project, "gate", "main", "better", "--out", tmp_path / "run", env={variable: KEY}
    )
    assert (verdict["reasons"], verdict["confirmation"]["outcome"]) == ([], "pass")
    assert verdict["coverage"]["holdout"] == {"off": "procedural", "copy": "sealed"}[kind]


def test_the_key_is_hidden_from_a_base_that_does_not_name_it_yet(start):
    project = start(holdout=None, cases=questions(8))
    project.commit()
    project.repo.commit("better", {"system.py": system("0.9", LOOK_FOR_THE_KEY)})
    assert run_in_a_process(project, "try", "main", "better", env=WITH_KEY)["reasons"] == []
    # The same candidate does find a value that is not hidden.
    assert run_in_a_process(project, "try", "main", "better", "--no-cache", env={"OTHER": KEY})["reasons"]


def test_a_command_that_exports_another_suites_cases_has_no_key(start, tmp_path):
    project = start(holdout=HOLDOUT | {"key_env": "OWN_KEY"})
    project.seal()
    export = f'test -z \\"$OWN_KEY\\" && cat {CASES}'
    other = f'[suites.other]\ncases = {{ run = "{export}" }}\nrun = "true"\nmetrics.accuracy.goal = "watch"\n'
    project.write({"gatebot.toml": (project.path / "gatebot.toml").read_text() + other})
    project.commit()
    project.repo.commit("better", {"system.py": HONEST})
    assert project("plan", "main", "better", "--out", tmp_path / "run", env={"OWN_KEY": KEY}).code == 0
    plan = json.loads((tmp_path / "run/plan.json").read_text())
    assert set(plan["populations"]["other"]) == ids(project.visible())
