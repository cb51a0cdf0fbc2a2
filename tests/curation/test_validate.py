"""Cases against their grader, and tasks against their own checks."""

import json

import pytest

from tests.curation.exam import CASES, SPLIT, TASKS, contents, task, write
from tests.support.project import lines

GOOD, BAD = (
    {"id": "good", "input": "q", "expected": {"a": 1}},
    {"id": "odd-one", "input": "r", "expected": 3.5},
)
FAULTY = {
    "solved": ({"check_cmd": "true"}, "its fixture already passes the check"),
    "unsolved": ({"files": {"solution/settings.sh": "port=9000\n"}}, "its solution fails the check"),
    "rigged": (
        {"files": {"solution/settings.sh": "port=9000\n", "solution/check.sh": "exit 0\n"}},
        "its solution fails the check",
    ),
    "credulous": ({"treatment_cmd": "true"}, "its `treatment_cmd` succeeds though no agent ran"),
    "coloured": (
        {"check_cmd": r"printf '\033[1;31mKeyError\033(B\033[m: port\n1 failed\n'; false"},
        "It said: KeyError: port",
    ),
    "coloured-last": ({"check_cmd": r"printf '\033[31m1 failed\n\033[0m'; false"}, "last line was: 1 failed"),
    "bare": ({"files": {"solution/settings.sh": None}}, "it has no solution/"),
    "told": ({"prompt": "Use port 8443."}, "its prompt gives away the answer 8443"),
    "noted": (
        {"files": {"fixture/NOTES": "We use 8443."}},
        "its fixture gives away the answer 8443, in NOTES",
    ),
    "mute": ({"prompt": None}, "prompt"),
}


@pytest.fixture
def tasks(exam):
    exam.configure(**TASKS)
    return exam


def test_a_case_must_suit_its_grader(exam):
    exam.write({CASES: lines([GOOD, BAD])})
    ran = exam("validate", "--json")
    assert (ran.code, ran.json["cases"], ran.json["invalid"]) == (1, 2, 1)
    assert "odd-one" in ran.message


@pytest.mark.parametrize("line", [b"{", lines([GOOD]).encode(), b'{"input": 1}', b'{"id": "caf\xe9"}'])
def test_a_malformed_file_is_invalid_and_its_line_is_named(exam, line):
    exam.write({CASES: lines([GOOD]).encode() + line})
    ran = exam("validate", "--json")
    assert ran.code == 1 and "line 2" in ran.message


def test_no_cases_is_no_pass(exam):
    exam.write({CASES: "\n"})
    assert exam("validate", "--json").codes == ["no-cases"]


@pytest.mark.parametrize("rows", [[GOOD, BAD], [GOOD]], ids=["invalid", "missing"])
def test_a_holdout_case_is_named_only_on_request(exam, rows):
    exam.configure(split=SPLIT)
    exam.write({CASES: lines(rows), SPLIT: json.dumps({"good": "visible", "odd-one": "holdout"})})
    ran = exam("validate", "--json")
    assert ran.code == 1 and "odd-one" not in ran.text
    assert "odd-one" in exam("validate", "--holdout-ids").text


def test_each_fault_of_a_task_is_found_and_the_files_are_left_alone(tasks):
    tasks.write(task(check_cmd="touch litter && sh check.sh"))
    for name, (changes, _) in FAULTY.items():
        tasks.write(task(f"evals/tasks/{name}", **changes))
    before = tasks.files()
    ran = tasks("validate", "--json")
    assert (ran.code, ran.json["invalid"], set(ran.codes)) == (1, len(FAULTY), {"invalid-task"})
    messages = [reason["message"] for reason in ran.json["reasons"]]
    for name, (_, said) in FAULTY.items():
        assert any(text.startswith(f"Task {name}: ") and said in text for text in messages), name
    assert tasks.files() == before


def test_a_prompt_may_name_a_value_that_is_declared_no_secret(tasks):
    files = task(prompt="Use port 8443.", evidence={"answers": []})
    name = "evals/tasks/port/task.json"
    tasks.write(files | {name: f"\ufeff{files[name]}\r\n"})
    assert tasks("validate").stdout == "1 of 1 case valid.\n"


def test_a_check_has_what_setup_left_and_only_the_listed_variables(exam, monkeypatch):
    monkeypatch.setenv("LISTED", "yes")
    monkeypatch.setenv("UNLISTED", "yes")
    exam.write(task(check_cmd='test -f ~/tool -a -n "$LISTED" -a -z "$UNLISTED" && sh check.sh'))
    exam.configure(**TASKS, top='setup = "touch ~/tool"', env=["LISTED"])
    assert exam("validate").code == 0
    exam.configure(**TASKS, top='setup = "false"')
    ran = exam("validate", "--json")
    assert ran.code == 2 and "No task was tried" in ran.message


def test_a_check_that_hangs_is_ended(exam):
    exam.configure(**TASKS, case_timeout="0.1s")
    exam.write(task(check_cmd="sleep 600"))
    assert "still running after 0.1s" in exam("validate", "--json").message


@pytest.mark.parametrize("text", ["{", '{"prompt": "Do it."}', None])
def test_a_task_that_cannot_be_read_is_named_unless_it_is_held_out(tasks, text):
    tasks.write(task() | task("evals/tasks/broken", {"task.json": text}))
    ran = tasks("validate", "--json")
    assert ran.code == 1 and "evals/tasks/broken" in ran.message
    tasks.configure(**TASKS, split=SPLIT)
    tasks.write({SPLIT: json.dumps({"port": "visible", "broken": "holdout"})})
    ran = tasks("validate", "--json")
    assert ran.code == 1 and "broken" not in ran.text


def test_one_task_is_tried_with_no_repository(gatebot, tmp_path):
    write(tmp_path, task("my drafts/port", needs_review=True) | task("my drafts/other", check_cmd="true"))
    before = contents(tmp_path)
    ran = gatebot("cases", "validate", "my drafts/port", "--json")
    assert (ran.code, ran.json["cases"], ran.json["needs_review"]) == (0, 1, 1)
    assert contents(tmp_path) == before


def test_a_folder_without_tasks_is_no_pass(gatebot):
    assert gatebot("cases", "validate", ".", "--json").codes == ["no-cases"]
    assert gatebot("cases", "validate", ".", "--suite", "main", "--json").codes == ["usage"]
