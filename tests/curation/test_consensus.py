"""Judges who disagree, and removing a source."""

import json
import random
import shutil

import pytest

from tests.curation.exam import CASES, PROVENANCE, SPLIT, record
from tests.support.project import lines

SEALED = {"source": "/sealed.jsonl", "digest": "sha256:" + "0" * 64}
TWO = ["--consensus", 2]


@pytest.fixture
def exam(exam):
    exam.configure(protect={"approvers": ["ana", "bo", "cy", "di"]})
    return exam


def vote(judge, answer="a", on=1, question="q", **changes):
    return record(question, answer, on, judge=judge, key=f"{question}/{judge}/{on}", **changes)


def admitted(exam):
    return exam.answers() if (exam.root / CASES).exists() else {}


def test_a_later_rejection_that_overrules_other_judges_is_reported(exam):
    assert exam.add(vote("ana"), vote("bo", on=2)).json["disagreements"] == []
    ran = exam.add(vote("ana", question="other"), vote("cy", None, 3))
    where = "../reviewed.jsonl, line 2"
    assert ran.json["disagreements"] == [
        {"record": where, "accepted": [["ana", "bo"]], "rejected": ["cy"], "admitted": False}
    ]
    said = f"Judges disagree on {where}: ana, bo accepted it; cy rejected it. It is left out."
    assert said in exam("add", "../reviewed.jsonl").stdout


def test_a_judge_who_thinks_again_disagrees_with_nobody(exam):
    assert exam.add(vote("ana"), vote("Ana", "b", 2)).json["disagreements"] == []


@pytest.mark.parametrize(
    ("votes", "answer"),
    [
        ([vote("ana"), vote("bo")], "a"),
        ([vote("ana"), vote("ANA", on=2)], None),
        ([vote("ana"), vote("stranger")], None),
        ([vote("ana"), vote("bo", "b")], None),
        ([vote("ana", rubric="v1"), vote("bo", rubric="v2")], None),
        ([vote("ana", rubric="v1"), vote("bo", rubric="v2"), vote("ana", on=2, rubric="v2")], "a"),
        ([vote("ana"), vote("bo"), vote("cy", None, 2)], "a"),
        ([vote("ana"), vote("bo"), vote("bo", None, 2)], None),
        ([vote("ana"), vote("bo"), vote("cy", "b"), vote("di", "b")], None),
    ],
    ids=["two", "one twice", "unlisted", "labels", "rubrics", "new rubric", "outvoted", "retracted", "tie"],
)
def test_a_case_needs_enough_judges_with_one_judgment_under_one_rubric(exam, votes, answer):
    ran = exam.add(*votes, flags=TWO)
    assert (admitted(exam).get("q"), ran.json["no_consensus"]) == (answer, int(answer is None))


def test_dropping_a_judge_withdraws_the_case_and_its_records_bring_it_back(exam):
    exam.add(vote("ana"), flags=TWO)
    assert exam.add(vote("bo"), flags=TWO).json["added"] == 1
    assert exam("add", "--judge", "ana", "--judge", "cy", *TWO, "--json").json["withdrawn"] == 1
    assert "admit 1 case that the file lacks" in exam("add", *TWO).stdout
    assert exam.add(vote("bo"), flags=TWO).json["added"] == 1
    assert exam("add").code == 2


def test_a_listed_judge_without_any_record_is_named(exam):
    exam.add(vote("ana"), vote("Bo"), vote("cy", source="tickets"), flags=TWO)
    assert exam("add", "--judge", "ANA", "--judge", "bo", *TWO, "--json").json["absent_judges"] == []
    mistyped = ["--judge", "ana", "--judge", "ob", *TWO]
    ran = exam("add", *mistyped)
    assert "1 withdrawn" in ran.stdout and "No record is from 1 listed judge: ob." in ran.stdout
    assert "listed judge: ob." in exam("remove", "--source", "tickets", *mistyped).stdout


def test_an_outvoted_judge_leaves_the_provenance_known(exam):
    exam.add(vote("ana"), vote("bo"), vote("cy", None, 2), flags=TWO)
    assert exam("show", "--json").json["provenance"]["known"] == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_files_do_not_depend_on_the_order_of_the_records(exam, seed):
    chance = random.Random(seed)
    votes = [
        vote(
            chance.choice(["ana", "bo", "cy"]), chance.choice(["a", "a", "b", None]), on, chance.choice("pqr")
        )
        for on in range(1, 20)
    ]
    exam.add(*votes, flags=TWO)
    at_once = admitted(exam), exam.rows(PROVENANCE)
    shutil.rmtree(exam.root / "evals")
    chance.shuffle(votes)
    for batch in (votes[:9], votes[9:], votes[:9]):
        exam.add(*batch, flags=TWO)
    assert (admitted(exam), exam.rows(PROVENANCE)) == at_once


def test_no_held_out_case_is_named(exam):
    exam.configure(split=SPLIT)
    exam.add(vote("ana", "hush", question="secret"), flags=["--side", "holdout"])
    [case] = exam.rows()
    as_json = exam.add(vote("bo", "other", 2, question="secret")).stdout
    printed = as_json + exam("add", "../reviewed.jsonl").stdout + exam("remove", "--source", "chat").stdout
    assert "bo accepted it with other labels" in printed
    assert not any(word in printed for word in (case["id"], "secret", "hush"))


def test_a_waiting_case_is_told_from_one_that_may_be_sealed(exam):
    exam.configure(holdout=SEALED)
    exam.add(vote("ana"), flags=TWO)
    assert exam.add(vote("bo"), flags=TWO).json["added"] == 1
    exam.write({CASES: ""})
    again = exam.add(vote("ana"), vote("bo"), flags=TWO).json
    assert (again["written"], again["missing"]) == ([], 0)
    assert exam.add(vote("bo", on=2), flags=TWO).codes == ["record-conflict"]


def test_removing_a_source_keeps_what_others_support_and_says_what_git_holds(exam):
    exam.configure(split=SPLIT)
    stated = {"id": "mine", "input": "stated", "expected": {"a": 1}, "provenance": {"source": "chat"}}
    exam.write({CASES: lines([stated]), SPLIT: '{"mine": "holdout"}'})
    exam.add(*(record(question, on=2) for question in ("own", "shared", "corrected", "edited")))
    exam.add(record("shared", source="tickets"), record("corrected", "old", source="tickets"))
    exam.write({CASES: lines(row | {"note": 1} if row["input"] == "edited" else row for row in exam.rows())})
    exam.commit()

    ran = exam("remove", "--source", "chat", "--json")
    assert [ran.json[key] for key in ("records", "withdrawn", "kept", "missing")] == [4, 4, 1, 1]
    assert ran.json["history"] == [exam.repo.git("rev-parse", "HEAD").strip()]
    [kept] = exam.rows()
    assert (kept["input"], list(json.loads((exam.root / SPLIT).read_text()))) == ("shared", [kept["id"]])
    assert b"chat" not in b"".join(exam.files().values())
    assert "git's history still holds" in exam("remove", "--source", "tickets").stdout


def test_removing_a_source_can_end_a_consensus(exam):
    exam.add(vote("ana"), vote("bo", source="tickets"), flags=TWO)
    ran = exam("remove", "--source", "tickets", *TWO)
    assert "1 withdrawn" in ran.stdout and "holds no version" in ran.stdout


def test_removing_a_source_points_to_the_copy_in_a_frozen_panel(exam):
    exam.add(record(on=2))
    assert exam("freeze", "--size", 1, "--at", "2025-01-01T00:00:00Z").code == 0
    assert "panel still has a copy of 1 withdrawn case" in exam("remove", "--source", "chat").stdout


def test_a_mistyped_source_removes_nothing(exam):
    exam.add(record())
    before = exam.files()
    ran = exam("remove", "--source", "caht")
    assert (ran.code, exam.files()) == (2, before)
    assert "chat" in ran.stderr
