import pytest

from gatebot.canary import history_page
from tests.support.pages import rows, section, words, write_history
from tests.support.project import system


def page_of(folder):
    assert history_page.write_history_page(folder, pytest.fail)
    return (folder / "canary.html").read_text()


def test_each_run_adds_to_the_page(repo, calibrated, gatebot, tmp_path):
    calibrated()
    gatebot("canary", "--out", tmp_path / "out", cwd=repo.path)
    repo.commit("main", {"system.py": system("0.4")})
    ran = gatebot("canary", "--out", tmp_path / "out", "--ref", "main", cwd=repo.path)
    page = (tmp_path / "out/canary.html").read_text()
    assert "The canary failed" in page and str(tmp_path / "out/canary.html") in ran.stderr
    assert [row[1:] for row in rows(section(page, "metrics"))] == [
        ["0.400", "0.500 to 0.500", "regressed"],
        ["0.500", "0.500 to 0.500", "held"],
    ]


def test_a_new_calibration_moves_the_band_and_a_lost_night_breaks_the_line(tmp_path):
    write_history(tmp_path, [(0.5, 0.5), (0.5, 0.5), (0.6, 0.6), None, (0.6, 0.6)])
    page = page_of(tmp_path)
    assert (page.count('<line class="edge"'), page.count("<polyline")) == (3, 2)
    assert [row[1] for row in rows(section(page, "runs"))] == ["passed", "error", *["passed"] * 3]


def test_a_night_without_figures_does_not_show_older_ones_as_its_own(tmp_path):
    write_history(tmp_path, [(0.5, 0.5), None])
    shown = words(page_of(tmp_path))
    assert "could not decide" in shown and "not measured in the latest run" in shown
    assert "Latest mean" not in shown


def test_it_names_what_it_cannot_read_and_counts_what_it_leaves_out(tmp_path):
    write_history(tmp_path, [(0.5, 0.5)] * (history_page.MAX_RUNS + 1))
    (tmp_path / "canary-2030-01-05T024100Z.json").write_text("{")
    runs = section(page_of(tmp_path), "runs")
    assert "1 older report." in runs and "can read: canary-2030-01-05T024100Z.json." in runs
    assert len(rows(runs.partition("<details")[0])) == 10 and "109 earlier runs" in runs
    assert (len(rows(runs)), rows(runs)[-1][0]) == (history_page.MAX_RUNS - 1, "2030-01-02 02:41 UTC")
