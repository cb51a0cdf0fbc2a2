"""The tutorial, followed to the letter."""

import re
import tomllib

from tests.support.manual import follow_page
from tests.support.needs import ROOT

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()


def test_from_a_noisy_evaluation_to_a_confirmed_gain(tmp_path):
    _, _, sealed, calibrated, _, lucky, hours, doctor = follow_page(TUTORIAL, tmp_path)
    assert "Sealed 60 of 60" in sealed and "history" not in sealed
    assert "Margin: " in calibrated and "Set `min_gain = " in calibrated
    assert "Blocked: " in lucky
    assert "Pass: main/accuracy improved, confirmed on the holdout" in hours and "holdout sealed" in hours
    assert "A gain in main showed again on its holdout." in doctor and "Next: A placeholder" in doctor

    shown = tomllib.loads(re.search(r"```toml\n(.*?)```", TUTORIAL, re.DOTALL)[1])
    shown["suites"]["main"]["metrics"]["accuracy"] |= {"margin": 0.07, "min_gain": 0.07}
    written = tomllib.loads((tmp_path / "project/gatebot.toml").read_text())
    assert shown == {table: written[table] for table in shown}
