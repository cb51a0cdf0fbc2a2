"""From reviewed records to cases."""

import codecs
import json
import re
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gatebot.curation.aliases import Aliases
from gatebot.curation.checkout import Checkout
from gatebot.curation.intake import add_records
from gatebot.curation.records import read_records
from tests.curation.exam import CASES, PROVENANCE, SPLIT, TASKS, day, record
from tests.support.project import lines

BY_HAND = {"id": "mine", "input": "reset my password", "expected": {"passwords": 1}}


def read_counts(ran):
    assert ran.code == 0, ran
    return [ran.json[key] for key in ("added", "updated", "withdrawn")]


def test_a_record_becomes_a_case_with_an_opaque_id_and_its_review_beside_it(exam):
    ran = exam.add(record(key="T-41", source="tickets"))
    assert (read_counts(ran), ran.json["written"]) == ([1, 0, 0], [CASES, PROVENANCE])
    [case], [review] = exam.rows(), exam.rows(PROVENANCE)
    assert case == BY_HAND | {"id": review["case"]}
    assert re.fullmatch("[0-9a-f]{16}", case["id"])
    kept = [review[key] for key in ("source", "key", "judge", "judged_at")]
    assert kept == ["tickets", "T-41", "ana", day(1)]
    assert "password" not in json.dumps(review)


def test_the_latest_judgment_counts_and_a_later_rejection_withdraws(exam):
    exam.add(record("q", "first", on=2), record("other"))
    assert read_counts(exam.add(record("q", "second", on=4))) == [0, 1, 0]
    assert read_counts(exam.add(record("q", "stale", on=1), record("q", None, on=3))) == [0, 0, 0]
    assert exam.answers()["q"] == "second"
    assert read_counts(exam.add(record("q", None, on=5))) == [0, 0, 1]
    assert read_counts(exam.add(record("q", "second", on=4))) == [0, 0, 0]
    assert list(exam.answers()) == ["other"]
    assert read_counts(exam.add(record("q", "third", on=6))) == [1, 0, 0]


def test_latest_is_by_the_instant_and_not_the_local_time(exam):
    east, west = "2025-03-01T18:00:00+09:00", "2025-03-01T08:00:00-05:00"
    exam.add(record("q", "later", 1, judged_at=west), record("q", "earlier", 2, judged_at=east))
    assert exam.answers() == {"q": "later"}


def test_only_listed_judges_count(exam):
    records = record("q", "a", 1, judge="Ana"), record("q", None, 2, judge="cy"), record("r", judge="cy")
    assert exam.add(*records).json["ignored"] == 2
    assert exam.answers() == {"q": "a"}
    assert "judges who are not listed: cy" in exam("add", "../reviewed.jsonl").stdout
    assert read_counts(exam.add(*records, flags=["--judge", "cy"])) == [1, 0, 1]


def test_adding_twice_changes_nothing_but_puts_back_a_lost_case(exam):
    assert exam.add(record(), record()).json["new_records"] == 1
    before = exam.files()
    again = exam.add(record()).json
    assert (again["new_records"], again["written"], exam.files()) == (0, [], before)
    (exam.root / CASES).unlink()
    exam.add(record())
    assert exam.files() == before


@pytest.mark.parametrize(
    "rival",
    [record(answer="other"), record(judge="bo"), record(input="another"), record(answer="other", key="new")],
    ids=["judgment", "judge", "input", "same moment"],
)
def test_other_content_under_one_key_or_at_one_moment_is_a_conflict(exam, rival):
    exam.add(record())
    before = exam.files()
    ran = exam.add(record("innocent"), rival)
    assert (ran.code, ran.codes, exam.files()) == (2, ["record-conflict"], before)
    assert "line 2" in ran.message


def test_equal_cases_converge_and_keep_each_source(exam):
    exam.add(record({"text": "q", "locale": "en"}, key=7))
    ran = exam.add(record({"locale": "en", "text": "q"}, key=7, source="tickets"))
    assert (ran.json["written"], len(exam.rows())) == ([PROVENANCE], 1)
    assert [review["source"] for review in exam.rows(PROVENANCE)] == ["chat", "tickets"]


REVIEWS = st.lists(
    st.tuples(st.sampled_from("pq"), st.sampled_from(["a", "b", None])), min_size=1, max_size=6
)


def test_the_files_depend_on_the_records_and_not_on_their_order_or_batches(exam, tmp_path):
    checkout = Checkout(exam.root, None)

    def after(*batches):
        shutil.rmtree(exam.root / "evals", ignore_errors=True)
        for batch in batches:
            (file := tmp_path / "batch.jsonl").write_text(lines(batch))
            add_records(checkout, list(read_records(file, checkout.suite, Aliases())), "visible")
        return {name: data for name, data in exam.files().items() if data}

    @settings(max_examples=25, suppress_health_check=[HealthCheck.too_slow])
    @given(REVIEWS, st.data())
    def check(reviews, data):
        records = [record(*review, on) for on, review in enumerate(reviews, 1)]
        shuffled, cut = data.draw(st.permutations(records)), data.draw(st.integers(0, len(records)))
        assert after(records) == after(shuffled[:cut], shuffled[cut:], shuffled[:cut])
        latest = {question: answer for question, answer in dict(reviews).items() if answer}
        assert (exam.answers() if (exam.root / CASES).exists() else {}) == latest

    check()


def test_an_alias_leaves_no_production_id_in_any_file(exam):
    (exam.root.parent / "aliases.txt").write_bytes(codecs.BOM_UTF8 + b"doc_8841 = passwords\r\n\r\n")
    flags = ["--alias", "../aliases.txt", "--alias", "user-77=alice"]
    exam.add(record("show user-77 doc_8841", "doc_8841", key="K"), flags=flags)
    assert exam.answers() == {"show alice passwords": "passwords"}
    assert not re.search(b"doc_8841|user-77", b"".join(exam.files().values()))


def test_a_new_case_joins_the_split_keeps_its_side_and_leaves_when_withdrawn(exam):
    def sides():
        split = json.loads((exam.root / SPLIT).read_text())
        assert len(split) == len(exam.rows())
        return {row["input"]: split[row["id"]] for row in exam.rows()}

    exam.configure(split=SPLIT)
    exam.add(record("shown"))
    exam.add(record("held"), record("shown", "other", on=2), flags=["--side", "holdout"])
    assert sides() == {"shown": "visible", "held": "holdout"}
    exam.add(record("held", None, on=2))
    assert sides() == {"shown": "visible"}


def test_a_hand_written_case_is_never_changed_or_doubled(exam):
    exam.write({CASES: lines([BY_HAND])})
    assert read_counts(exam.add(record())) == [0, 0, 0]
    for disagreeing in (record(answer="other", on=2), record(answer=None, on=2)):
        assert "hand-written case on line 1" in exam.add(disagreeing).message
    assert exam.rows() == [BY_HAND]


def test_files_saved_on_windows_are_read_and_stay_as_they_were_saved(exam):
    def saved(rows):
        text = "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
        return codecs.BOM_UTF8 + text.encode()

    original = saved([BY_HAND, BY_HAND | {"id": 2, "input": "other"}])
    exam.write(
        {CASES: original, "gatebot.toml": (exam.root / "gatebot.toml").read_text().replace("\n", "\r\n")}
    )
    assert read_counts(exam.add(saved([record("café\u2028密码"), record("b")]))) == [2, 0, 0]
    data = (exam.root / CASES).read_bytes()
    assert data.startswith(original + b"\r\n") and "café\u2028密码".encode() in data
    assert data.count(b"\n") == data.count(b"\r\n") == 5


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (b'{"source": "chat", "ke', "stops in the middle"),
        (b"[1]", "not a JSON object"),
        ('{"input": "café"}'.encode("cp1252"), "not UTF-8"),
        (record(judged_at="2025-03-01 09:30"), "with its zone"),
        (record(judged_at="2999-01-01T00:00:00Z"), "in the future"),
        (record(created_at=day(2)), "later than `judged_at`"),
        (record(decision="maybe"), "decision"),
        (record(judgement={}), "judgment"),
        (record(judgment={}), "needs a `judgment`"),
        (record(judgment={"id": "chosen", "expected": {"a": 1}}), "neither `id`"),
        (record(judgment={"expected": {"a": "high"}}), "expected"),
        (record(input=None), "`input` is null"),
        (record(input=float("nan")), "NaN"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_named_and_nothing_is_added(exam, bad, said):
    ran = exam.add(
        lines([record("good")]).encode() + (bad if isinstance(bad, bytes) else lines([bad]).encode())
    )
    assert (ran.code, exam.files()) == (2, {})
    assert "line 2" in ran.message and said in ran.message


@pytest.mark.parametrize("name", [CASES, PROVENANCE, SPLIT])
def test_a_damaged_file_of_the_exam_is_named_and_nothing_is_lost(exam, name):
    exam.configure(split=SPLIT)
    exam.write({name: "<<<<<<< HEAD\n"})
    before = exam.files()
    ran = exam.add(record())
    assert (ran.code, exam.files()) == (2, before)
    assert name in ran.message


def test_a_write_that_fails_puts_the_other_files_back(exam):
    exam.configure(split=SPLIT)
    exam.write({CASES: lines([BY_HAND]), SPLIT: '{"mine": "visible"}'})
    (exam.root / PROVENANCE).symlink_to("x" * 250)  # too long a name for the draft that is written first
    before = exam.files()
    assert (exam.add(record("new")).codes, exam.files()) == (["system-error"], before)


@pytest.mark.parametrize(
    ("configured", "flags", "said"),
    [
        ({"protect": {"approvers": []}}, [], "No judge is listed"),
        ({"protect": {"hidden": []}}, [], f"The arms could read {PROVENANCE}"),
        ({}, ["--side", "holdout"], "has no `split`"),
        ({}, ["--suite", "mian"], "No suite named mian"),
        ({}, ["absent.jsonl"], "Cannot read absent.jsonl"),
        (TASKS, [], "in one JSON Lines file"),
    ],
)
def test_what_it_cannot_do_is_explained(exam, configured, flags, said):
    exam.configure(**configured)
    ran = exam.add(record(), flags=flags)
    assert (ran.code, exam.files()) == (2, {})
    assert said in ran.message


def test_two_at_once_lose_nothing(exam):
    for name in "ab":
        exam.write({name: lines(record(f"{name}{number}") for number in range(200))})
    command = [sys.executable, "-m", "gatebot", "cases", "add"]
    running = [subprocess.Popen([*command, name], cwd=exam.root) for name in "ab"]
    assert [process.wait() for process in running] == [0, 0]
    assert len(exam.rows()) == len(exam.rows(PROVENANCE)) == 400


def test_a_case_that_may_have_been_sealed_is_never_brought_back(exam):
    exam.configure(holdout={"source": "/sealed.jsonl", "digest": "sha256:" + "0" * 64})
    exam.add(record("secret"), record("open"))
    exam.write({CASES: lines(row for row in exam.rows() if row["input"] == "open")})
    assert read_counts(exam.add(record("secret"), record("open"))) == [0, 0, 0]
    assert exam.add(record("secret", "corrected", on=2)).codes == ["record-conflict"]
    assert list(exam.answers()) == ["open"]


def test_a_rejection_of_no_case_is_counted(exam):
    ran = exam.add(record("q"), record("q", None, on=2), record("never accepted", None))
    assert ran.json["unmatched"] == 1
