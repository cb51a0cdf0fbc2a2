import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot import files
from gatebot.errors import FileError, GateError
from gatebot.formats import read_pass
from gatebot.jsonl import read_id, read_objects


@pytest.mark.parametrize(
    ("line", "problem"),
    [(b"[1]", "is not a JSON object"), (b'{"id": ', "is not JSON: the file stops in the middle of it")],
)
def test_an_unusable_line_is_named_in_the_errors_fields(line, problem):
    with pytest.raises(FileError) as raised:
        list(read_objects(b"{}\n\n" + line, "cases.jsonl", "invalid-cases"))
    error = raised.value
    assert (error.file, error.line, error.problem) == ("cases.jsonl", 3, problem)
    assert error.message == f"cases.jsonl, line 3, {problem}."


@pytest.mark.parametrize(("row", "problem"), [({}, 'has no "id"'), ({"id": 1.5}, "has the id 1.5")])
def test_a_row_without_a_usable_id_is_named_with_its_line(row, problem):
    with pytest.raises(FileError) as raised:
        read_id(row, "cases.jsonl", "invalid-cases", line=3)
    assert raised.value.message == f"cases.jsonl, line 3, {problem}."


@given(st.lists(st.tuples(st.integers(0, 40_000), st.sampled_from(["\n", "\r\n", "\r"])), max_size=8))
def test_lines_are_whole_wherever_a_block_ends(lines):
    text = "\ufeff" + "".join(f'{{"a": "{"é" * length}"}}{end}' for length, end in lines)
    found = [(number, len(row["a"])) for number, row in read_objects(text.encode(), "f", "invalid-cases")]
    assert found == [(number, length) for number, (length, _) in enumerate(lines, 1)]


def test_a_line_that_never_ends_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 1 << 20)
    with pytest.raises(FileError, match="has a line of more than 1 MiB"):
        list(read_objects(b"[" + b"0," * (1 << 20), "f", "invalid-cases"))


@pytest.mark.parametrize(("known", "code"), [({"1"}, "repeated-case"), ({"2"}, "unknown-case")])
def test_a_pass_is_read_no_further_than_its_first_bad_row(known, code):
    file = io.BytesIO(b'{"id":"1","output":[]}\n' * 500_000)
    with pytest.raises(GateError) as raised:
        read_pass("jsonl", file, "out", known)
    assert raised.value.code == code
    assert file.tell() < 2 * files.BLOCK_BYTES


@pytest.mark.parametrize(
    ("format", "header", "row"), [("csv", b"id,f1\n", b"1,0.5\n"), ("trec", b"", b"1 Q0 d 1 0.5 run\n")]
)
def test_other_formats_of_lines_are_read_no_further_than_a_repeated_row(format, header, row):
    file = io.BytesIO(header + row * 500_000)
    with pytest.raises(GateError):
        read_pass(format, file, "out", {"1"})
    assert file.tell() < 2 * files.BLOCK_BYTES


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_lines_are_whole_across_blocks(end):
    lines = [f"{'é' * (number % 50)}{end}" for number in range(5000)]
    assert list(files.read_text_lines(("\ufeff" + "".join(lines)).encode(), "f")) == lines


def test_a_bad_byte_in_a_later_block_is_named_with_its_line():
    with pytest.raises(FileError, match=r"line 50,?001, is not UTF-8"):
        list(files.read_text_lines(b"abc\n" * 50_000 + b"\xff\n", "f"))
