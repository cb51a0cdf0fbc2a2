import click
import pytest

from gatebot.report.tables import format_table


def test_columns_line_up_under_the_header():
    table = format_table([["a", "1", ""], ["longer", "22", "x"]], header=["Name", "N", "Note"], indent=2)
    assert table.split("\n") == ["  Name    N   Note", "  a       1", "  longer  22  x"]


def test_a_wide_character_takes_two_cells():
    assert format_table([["日本", "x"], ["abcde", "y"]]) == "日本   x\nabcde  y"


@pytest.mark.parametrize("terminal", ["xterm-256color", "dumb"])
def test_no_cell_is_wrapped_cut_or_read_as_markup(monkeypatch, terminal):
    for name, value in {"COLUMNS": "20", "FORCE_COLOR": "1", "TERM": terminal}.items():
        monkeypatch.setenv(name, value)
    row = ["[bold]x[/] :smile: 12", " word" * 500, "end"]
    assert format_table([row]) == "  ".join(row)


def test_a_styled_cell_keeps_its_style_and_its_place():
    red = click.style("no", fg="red")
    assert format_table([[red, "x"], ["yes", "y"]]) == f"{red}   x\nyes  y"


def test_no_rows_give_no_text():
    assert format_table([], indent=2) == ""
