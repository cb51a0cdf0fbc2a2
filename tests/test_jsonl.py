import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot import jsonl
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
    monkeypatch.setattr(jsonl, "MAX_LINE_BYTES", 1 << 20)
    with pytest.raises(FileError, match="has a line of more than 1 MiB"):
        list(read_objects(b"[" + b"0," * (1 << 20), "f", "invalid-cases"))


@pytest.mark.parametrize(("known", "code"), [({"1"}, "repeated-case"), ({"2"}, "unknown-case")])
def test_a_pass_is_read_no_further_than_its_first_bad_row(known, code):
    file = io.BytesIO(b'{"id":"1","output":[]}\n' * 500_000)
    with pytest.raises(GateError) as raised:
        read_pass("jsonl", file, "out", known)
    assert raised.value.code == code
    assert file.tell() < 2 * jsonl.BLOCK_BYTES
