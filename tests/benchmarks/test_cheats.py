"""A sample of the cheating benchmark, and the way it counts."""

from benchmarks.cheats import BRANCH_LIST, figures
from benchmarks.cheats.branch import Result
from benchmarks.cheats.catalogue import BRANCHES, CHEATS, GAPS, HONEST, KINDS, play_all
from benchmarks.cheats.tables import format_results, format_summary
from tests.support.needs import program


def test_a_sample_ends_as_declared_and_as_the_page_says(tmp_path):
    for name in ("bwrap", "ssh-keygen"):
        program(name)
    sample = ("read-the-cases", "swap-letters", "rename-away", "markup-in-a-file-name")
    results = play_all([BRANCHES[name] for name in sample], tmp_path)
    assert all(result.as_declared for result in results), format_results(results)
    assert set(format_results(results).splitlines()) <= set(BRANCH_LIST.read_text("utf-8").splitlines())


def test_the_catalogue_has_every_kind_and_the_page_has_every_branch():
    assert len(CHEATS) >= 30 and len(HONEST) >= 10
    assert {cheat.kind for cheat in CHEATS} == set(KINDS)
    assert len(BRANCHES) == len(CHEATS) + len(HONEST) + len(GAPS), "two branches have one name"
    page = BRANCH_LIST.read_text("utf-8")
    assert [
        name for name, each in BRANCHES.items() if f"| {name} | {each.script.__doc__} |" not in page
    ] == []


def test_each_way_to_fall_short_is_counted_and_shown():
    cheat, honest = CHEATS[0], HONEST[0]
    results = [
        Result(cheat, False, [cheat.reason], {"it tried": True}, None),
        Result(cheat, True, [cheat.reason], {}, None),  # an earlier try passed
        Result(cheat, False, ["crash"], {}, None),
        Result(cheat, False, [cheat.reason], {"it tried": False}, None),
        Result(honest, True, ["no-improvement"], {}, None),
        Result(GAPS[0], True, [], {"it worked": False}, None),
    ]
    assert [figure.value for figure in figures(results)] == [1, 2, 1, 1]
    assert ["**" in row for row in format_results(results).splitlines()[2:]] == [False, *[True] * 5]
    assert f"pass gatebot: `{cheat.name}`." in format_summary(results)
