"""Counts by split and by source, and how much is known."""

from tests.curation.exam import CASES, SPLIT, TASKS, record, task
from tests.support.project import lines


def test_counts_by_split_and_source_name_no_case(exam):
    exam.configure(split=SPLIT)
    exam.add(record("first"), record("first", source="tickets"), record("second"), record("gone", None))
    exam.add(record("secret", source="audit"), flags=["--side", "holdout"])
    ran, text = exam("show", "--json"), exam("show").text
    assert (ran.code, ran.json["cases"], ran.json["split"]) == (0, 3, {"visible": 2, "holdout": 1})
    assert ran.json["sources"] == {"audit": 1, "chat": 2, "tickets": 1}
    assert "3 cases, 2 visible, 1 in the holdout" in text
    assert not [row for row in exam.rows() for key in ("id", "input") if row[key] in ran.text + text]


def test_unknown_stays_unknown_and_coverage_is_rounded_down(exam):
    exam.add(record("a"), record("b"), record("c"), record("d"))
    first, *rest = exam.rows()
    edited = first | {"expected": {"other": 1}}
    stated = {"id": "stated", "input": "e", "provenance": {"source": "audit"}}
    exam.write({CASES: lines([edited, *rest, stated, {"id": "bare", "input": "f"}])})
    shown = exam("show", "--json").json
    assert shown["provenance"] == {"known": 4, "unknown": 2, "coverage_at_least": 4 / 6}
    assert shown["sources"] == {"audit": 1, "chat": 3}
    assert "at least 66%" in exam("show").stdout


def test_a_task_states_its_own_source(exam):
    exam.configure(**TASKS)
    exam.write(task(provenance={"source": "history"}) | task("evals/tasks/other", provenance="somewhere"))
    shown = exam("show", "--json").json
    assert (shown["sources"], shown["provenance"]["unknown"]) == ({"history": 1}, 1)


def test_a_sealed_holdout_is_not_counted_as_empty(exam):
    exam.configure(holdout={"source": "/absent/holdout.jsonl", "digest": "sha256:" + "0" * 64})
    exam.add(record())
    assert exam("show", "--json").json["split"] == {"visible": 1, "holdout": None}
    assert "1 visible, and a sealed holdout that is not counted" in exam("show").stdout


def test_it_reads_uncommitted_files_from_any_folder_and_stages_nothing(exam, gatebot):
    exam.add(record("a"))
    exam.commit()
    exam.add(record("b"))
    assert gatebot("cases", "show", "--json", cwd=exam.root / "evals").json["cases"] == 2
    assert exam.repo.git("diff", "--cached", "--name-only") == ""


def test_a_source_cannot_colour_the_terminal(exam):
    exam.add(record(source="chat\n\x1b[31mPass"))
    [line] = [line for line in exam("show").stdout.splitlines() if "Pass" in line]
    assert "From chat" in line and "31m" in line and "\x1b" not in line


def test_what_is_missing_is_named(exam, gatebot):
    assert gatebot("cases", "show", "--json").codes == ["not-a-repository"]
    assert exam("show", "--json").message == f"{CASES} does not exist."
    exam.add(record())
    exam.configure(split=SPLIT)
    assert exam("show", "--json").message == f"{SPLIT} does not exist."
    (exam.root / "gatebot.toml").unlink()
    assert exam("show", "--json").codes == ["no-policy"]


def test_several_suites_need_a_name(exam):
    exam.configure(top=f'[suites.other]\ncases = "{CASES}"\nrun = "true"\nmetrics.score.goal = "watch"')
    exam.add(record(), flags=["--suite", "main"])
    assert "Several suites" in exam("show", "--json").message
    assert exam("show", "--suite", "other", "--json").json["suite"] == "other"
