import json
import tempfile

import pytest

from gatebot.canary.measure import compare_with_calibration
from gatebot.canary.views import render_canary_markdown
from gatebot.model.calibration import Noise
from gatebot.model.canary import CanaryReport
from gatebot.model.metrics import Metric
from tests.support.project import commit_base, config, system

NEEDS_A_KEY = """
[suites.agent]
run = "true"
env = ["GATEBOT_TEST_KEY"]
optional = true
metrics.accuracy.goal = "watch"
"""


@pytest.fixture
def canary(repo, gatebot, tmp_path):
    return lambda *flags: gatebot("canary", "--out", tmp_path / "out", "--json", *flags, cwd=repo.path)


def test_it_follows_the_default_branch_and_keeps_each_report(repo, calibrated, canary, tmp_path, monkeypatch):
    calibrated()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    good = repo.commit("main", {"gatebot.toml": config(NEEDS_A_KEY, calibration="evals/noise.json")})
    repo.git("update-ref", "refs/remotes/origin/HEAD", good)
    repo.commit("main", {"system.py": system("0.49")})
    passed, failed = canary(), canary("--ref", "main")
    assert (passed.code, passed.json["commit"]) == (0, good)
    assert [suite["status"] for suite in passed.json["suites"]] == ["absent", "pass"]
    assert passed.json["suites"][1]["metrics"][0]["measured"]["samples"] == [0.5] * 3
    assert (failed.code, failed.codes) == (1, ["regression"])
    for ran in (passed, failed):
        assert json.loads((tmp_path / "out" / ran.json["file"]).read_text()) == ran.json
    assert not list(scratch.iterdir())
    issue = render_canary_markdown(CanaryReport.model_validate_json(failed.stdout))
    assert "| `main/accuracy` | 0.490 | 0.500 to 0.500 | regressed |" in issue and "agent is absent" in issue


def test_optional_excuses_neither_a_bad_score_nor_other_data(repo, calibrated, canary, gatebot, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "rows").write_text("1")
    digest = gatebot("replica", "id", data).stdout.strip()
    calibrated(top=f'[replicas.db]\nsnapshot = "{data}"\ndigest = "{digest}"\n', replica="db", optional=True)
    repo.commit("main", {"system.py": system('float("nan")')})
    assert canary().codes == ["non-finite-score"]
    (data / "rows").write_text("2")
    assert canary().codes == ["snapshot-mismatch"]
    data.rename(tmp_path / "moved")
    ran = canary()
    assert (ran.code, ran.codes) == (2, ["all-absent"])


def test_what_stops_it_early_is_reported_too_and_no_report_is_overwritten(repo, canary, tmp_path):
    commit_base(repo)
    runs = [canary(), canary("--ref", "nowhere"), canary("--ref", "nowhere")]
    assert [(ran.code, *ran.codes) for ran in runs] == [(2, "no-calibration"), *[(2, "unknown-ref")] * 2]
    assert sorted(path.name for path in (tmp_path / "out").glob("canary-*")) == [
        ran.json["file"] for ran in runs
    ]


def test_a_suite_without_cases_is_bound_to_those_that_it_names(repo, calibrated, canary):
    row = '{"id": "%s", "scores": {"accuracy": 1}}'
    settings = {"run": 'cat rows > "$GATEBOT_OUT"', "calibration": "evals/noise.json", "cases": None}
    text = config(metrics={"accuracy": {"goal": "hold", "margin": 0}}, **settings)
    calibrated(files={"gatebot.toml": text, "rows": row % "a"})
    repo.commit("main", {"rows": row % "b"})
    assert "another population" in canary().message


@pytest.mark.parametrize(
    ("better", "samples", "regressed", "unstable"),
    [
        ("higher", [0.446157, 0.525503, 0.505273], False, True),
        ("higher", [0.4908, 0.4909, 0.4910], True, False),
        ("lower", [0.4908, 0.4909, 0.4910], False, False),
        ("lower", [0.4944, 0.4945, 0.4946], True, False),
    ],
)
def test_the_mean_is_held_to_the_bands_bad_end(better, samples, regressed, unstable):
    calibrated = Noise.of([0.4927195 + 0.00089515 * step for step in (-1, 0, 1)])
    assert calibrated.band_95 == pytest.approx([0.490965, 0.494474])
    found = compare_with_calibration("m", Metric(goal="watch", better=better), Noise.of(samples), calibrated)
    assert (found.regressed, found.unstable) == (regressed, unstable)


def test_without_origin_it_runs_main_whatever_is_checked_out(repo, calibrated, canary):
    calibrated()
    repo.commit("topic", {"system.py": system("0.1")})
    repo.git("symbolic-ref", "HEAD", "refs/heads/topic")
    assert canary().json["ref"] == "main"
