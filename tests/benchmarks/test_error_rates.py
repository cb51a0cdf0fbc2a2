"""The simulation runs, repeats itself, and asks the judge what the gate asks it."""

import shutil
from xml.etree import ElementTree

import numpy as np

from benchmarks.error_rates import PLOT, list_figures, publish, simulate
from benchmarks.page import PAGE
from benchmarks.simulation.rules import run_judge
from benchmarks.simulation.scenarios import NOISY, SCENARIOS
from tests.support.trials import judge_one_metric


def test_the_simulation_is_reproducible(tmp_path):
    results = simulate(candidates=10, campaigns=2, loops=2)
    assert results == simulate(candidates=10, campaigns=2, loops=2)
    assert all(np.isfinite(figure.value) for figure in list_figures(results))

    page = shutil.copyfile(PAGE, tmp_path / PAGE.name)
    publish(results, page)
    assert page.read_text() != PAGE.read_text()
    assert page.read_text().count("\n") == PAGE.read_text().count("\n"), "run the error_rates benchmark"
    labels = set(ElementTree.parse(page.with_name(PLOT)).getroot().itertext())
    assert labels >= {scenario.name for scenario in SCENARIOS}


def test_its_short_cut_decides_as_a_whole_trial_does():
    chance, decisions = np.random.default_rng(0), set()
    for gain in np.linspace(0, 0.15, 40):
        experiment = NOISY(chance, gain)
        rounds = [experiment.round() for _ in range(15)]
        found = judge_one_metric({"goal": "improve"}, *zip(*rounds, strict=True))
        decision = run_judge(iter(rounds).__next__)
        assert decision == (not found.reasons, found.suites[0].rounds)
        decisions.add(decision.accepted)
    assert decisions == {True, False}
