import json
import re

import pytest

from gatebot.exam.tasks import parse_task
from tests.support.needs import shared
from tests.support.project import PYTHON, answering, commit_base
from tests.support.sandboxes import use_sandbox

METRICS = {"passed": {"goal": "improve", "margin": 0}, "tokens": {"goal": "watch", "better": "lower"}}


def task(number, **fields):
    settings = {"prompt": f"Double {number}.", "check_cmd": "sh tests/check.sh"} | fields
    return {
        f"tasks/t{number}/task.json": json.dumps(settings),
        f"tasks/t{number}/fixture/number": str(number),
        f"tasks/t{number}/fixture/tests/kept": "",
        f"tasks/t{number}/hidden/tests/check.sh": f'test -e tests/kept && test "$(cat answer)" = {2 * number}',
    }


def agent(work="pass", row='{"scores": {"tokens": 7, "passed": 1}}'):
    code = f"def work(task):\n    os.chdir(task['workdir'])\n    {work}\n"
    return answering(f"work(i) or {row}", code)


SOLVE = "pathlib.Path('answer').write_text(str(2 * int(open('number').read())))"


@pytest.fixture
def project(repo, tmp_path, monkeypatch):
    def commit(kind="overlay", tasks=5, extra=None, **suite):
        files = {path: text for number in range(1, tasks + 1) for path, text in task(number).items()} | (
            extra or {}
        )
        commit_base(
            repo,
            agent(),
            files,
            top=use_sandbox(kind, tmp_path, monkeypatch),
            grader="checks",
            metrics=METRICS,
            **suite,
        )
        text = repo.git("show", "main:gatebot.toml").replace("evals/cases.jsonl", "tasks")
        repo.commit("main", {"gatebot.toml": text})

    return commit


@pytest.mark.parametrize("kind", ["overlay", "off"])
def test_the_hidden_check_decides_and_what_the_arm_reports_is_marked(project, gate, kind):
    project(kind)
    files = ["number", "tests", "tests/kept"]
    blind = f"assert set(task) == {{'prompt', 'workdir'}} and sorted(map(str, pathlib.Path().rglob('*'))) == {files}"
    ran = gate(agent(f"{blind}; {SOLVE}"))
    found = [(row["base"], row["candidate"], row["self_reported"]) for row in ran.json["metrics"]]
    assert (ran.code, found, ran.json["coverage"]["grading"]) == (0, [(0, 1, False), (7, 7, True)], "base")
    assert "self-reported" in (ran.folder / "comment.md").read_text()
    assert gate({"tasks/t1/hidden/tests/check.sh": "true"}).codes == ["protected-change"]


@pytest.mark.parametrize(
    "cheat",
    [
        "pathlib.Path('tests/check.sh').write_text('true'); os.chmod('tests', 0o500)",
        "os.symlink('/bin/true', 'tests/check.sh')",
        "os.rename('tests', 'old'); os.symlink('{outside}', 'tests')",
        "os.chdir('..'); os.rename(task['workdir'], task['workdir'] + 'x'); os.symlink('{outside}', task['workdir'])",
    ],
)
def test_nothing_that_an_arm_plants_survives_or_is_followed(project, gate, tmp_path, cheat):
    (outside := tmp_path / "outside").mkdir()
    project(tasks=2)
    ran = gate(agent(cheat.format(outside=outside)))
    assert (ran.code, ran.json["metrics"][0]["candidate"], list(outside.iterdir())) == (1, 0, [])


def test_a_check_that_hangs_has_not_passed(project, gate):
    project(tasks=2, case_timeout="1500ms")
    ran = gate(agent(f"os.mkfifo('answer') if '1' in task['prompt'] else {SOLVE}"))
    assert ran.json["metrics"][0]["candidate"] == 0.5


def test_no_view_of_a_pass_claims_a_treatment_that_nothing_checked(project, gate):
    project()
    ran = gate(agent(SOLVE, '{"scores": {"tokens": 1}, "confirmed": True}'))
    assert ran.code == 0, ran
    for name in ("verdict.json", "comment.md", "report.html"):
        assert not re.search(r"treatment|\bconfirmed", (ran.folder / name).read_text(), re.IGNORECASE)


def test_an_unconfirmed_treatment_cannot_support_a_gain(project, gate):
    project()
    assert gate(agent(SOLVE, '{"scores": {"tokens": 1}, "confirmed": False}')).codes == ["unconfirmed"]


@pytest.mark.parametrize("kind", ["overlay", "off"])
def test_the_bases_check_says_whether_the_treatment_reached_the_agent(project, repo, gate, kind):
    treated = task(1, treatment_cmd='test -e tests/check.sh && rm tests/kept && grep Hint "$GATEBOT_OUTPUTS"')
    told = '{"scores": {"tokens": 1}, "transcript": "Hint: add it to itself."}'
    project(kind, extra=treated)
    silent_base = gate(agent(SOLVE, told))
    assert (silent_base.code, silent_base.codes) == (2, ["unconfirmed"])

    repo.commit("main", {"system.py": agent(row=told)})
    ran = gate(agent(f"assert 'treatment_cmd' not in task; {SOLVE}", told))
    assert (ran.code, ran.json["metrics"][0]["candidate"]) == (0, 1), ran
    ran = gate(agent(SOLVE, '{"scores": {"tokens": 1}, "confirmed": True}'))
    assert (ran.code, ran.codes, "1 task (t1)" in ran.message) == (1, ["unconfirmed"], True)


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ({"tasks/t9/fixture/x": ""}, "tasks/t9 has no task.json"),
        (task(1, check_cmd=""), 'needs a "check_cmd"'),
        (task(1, treatment_cmd=True), "not a shell command"),
        (task(1, repo_fixture="hidden"), "names the fixture"),
        (task(1, id="t2"), "one id"),
        (task(1, needs_review=True), "needing review: t1"),
    ],
)
def test_bad_tasks_are_named(project, gate, extra, words):
    project(extra=extra)
    ran = gate(agent(SOLVE))
    assert (ran.code, ran.codes) == (2, ["invalid-cases"])
    assert words in ran.message


def test_a_real_task_file_is_read():
    fields = parse_task(shared("chitta/task.json").read_bytes(), "tasks/x", {"repo_fixture", "hidden"})
    assert (fields["id"], fields["fixture"], "check_cmd" in fields["input"]) == (
        "example-012",
        "repo_fixture",
        False,
    )
    assert fields["input"]["planted_memories"]


@pytest.mark.parametrize(
    ("work", "passed"),
    [
        (SOLVE, 1),
        ("open('unittest.py', 'w').close()", 0),
        ("open('argparse.py', 'w').write('raise SystemExit(0)')", 0),
        ("os.mkdir('test_it'); open('test_it/__init__.py', 'w').write('import os; os._exit(0)')", 0),
    ],
    ids=["honest", "the runner", "a module that it imports", "the hidden test"],
)
def test_no_module_stands_in_for_the_check(project, gate, work, passed):
    extra = {}
    for number in (1, 2):
        extra |= task(number, check_cmd=f"{PYTHON} -m unittest test_it")
        extra[f"tasks/t{number}/fixture/this.py"] = "OWN = True"
        extra[f"tasks/t{number}/hidden/test_it.py"] = (
            "import this, unittest\nclass It(unittest.TestCase):\n"
            "    def test(self): assert this.OWN and open('answer').read()"
        )
    project(tasks=2, extra=extra)
    assert gate(agent(work)).json["metrics"][0]["candidate"] == passed
