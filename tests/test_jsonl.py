import pytest

from gatebot.errors import FileError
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
