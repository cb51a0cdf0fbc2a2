import json

import pytest

from gatebot.model.parse import parse_config
from gatebot.model.suite import Suite
from gatebot.plan.bands import compute_configuration_digest
from tests.support.project import answering, commit_base, config, lines, system

ROUND = 'int(os.environ["GATEBOT_ROUND"])'
WOBBLY = system(f"0.25 * {ROUND}")  # three passes have a mean of 0.5 and an SD of 0.25


def test_it_writes_the_figures_of_visible_cases_and_never_runs_or_names_a_holdout_case(repo, gatebot):
    split = {"q0": "visible", "q1": "visible", "MARKER-1": "holdout", "MARKER-2": "holdout"}
    cases = lines({"id": case, "input": i} for i, case in enumerate(split))
    files = {"evals/cases.jsonl": cases, "evals/split.json": json.dumps(split)}
    commit_base(repo, system(f"[{ROUND} % 2, 0][i]"), files, split="evals/split.json", shards=2)
    ran = gatebot("calibrate", "--passes", 2, cwd=repo.path)
    written = repo.path / "evals/main.calibration.json"
    assert ran.code == 0 and "MARKER" not in ran.text + written.read_text()
    noise = json.loads(written.read_text())["metrics"]["accuracy"]
    sd = 0.125**0.5
    assert (noise["n"], noise["samples"], noise["mean"]) == (2, [0.5, 0], 0.25)
    assert [noise["sd"], *noise["band_95"]] == pytest.approx([sd, 0.25 - 1.96 * sd, 0.25 + 1.96 * sd])
    assert gatebot("band", "accuracy", "--file", written).stdout == f"{2 * sd}\n"
    for advice in (
        'add `calibration = "evals/main.calibration.json"`',
        "`rounds = 15`",
        "2 cases: too small",
    ):
        assert advice in ran.stdout
    assert "Flakiest of 1 case that varied: q0 (0 to 1.00)" in ran.stdout


def test_a_failure_leaves_an_unready_file_but_never_replaces_one(repo, gatebot):
    commit_base(repo, answering('{"scores": {"accuracy": 1}, "dry_run": True}'), calibration="noise.json")
    ran = gatebot("calibrate", "--json", cwd=repo.path)
    file = repo.path / "noise.json"
    assert (ran.code, ran.codes) == (2, ["dry-run"])
    noise = json.loads(file.read_text())["metrics"]["accuracy"]
    assert noise == {"n": 0, "samples": [], "mean": None, "sd": None, "band_95": None, "accept_delta": None}
    assert gatebot("band", "accuracy", "--file", file).code == 2
    file.write_text("precious")
    assert gatebot("calibrate", cwd=repo.path).code == 2 and file.read_text() == "precious"


def test_a_mistyped_suite_is_refused_before_any_pass(repo, gatebot):
    commit_base(repo)
    ran = gatebot("calibrate", "--suite", "mian", cwd=repo.path)
    assert ran.code == 2 and "Did you mean main?" in ran.text and "round" not in ran.text


@pytest.mark.parametrize(
    ("better", "at_the_edge", "beyond"), [("higher", 0.75, 0.76), ("lower", -0.25, -0.26)]
)
def test_the_band_rule_asks_for_a_gain_strictly_beyond_two_sd(calibrated, gate, better, at_the_edge, beyond):
    calibrated(WOBBLY, rule="band", metrics={"accuracy": {"goal": "improve", "margin": 0, "better": better}})
    assert gate(system(at_the_edge)).codes == ["no-improvement"]  # the base's first round scores 0.25
    assert gate(system(beyond)).code == 0
    assert gate(system(0.5 - beyond)).json["metrics"][0]["outcome"] == "regressed"


def test_the_gate_names_the_binding_that_differs(repo, gatebot, calibrated, tmp_path):
    split = {f"q{i}": "holdout" if i > 5 else "visible" for i in range(8)}
    settings = {"top": '[replicas.db]\nsnapshot = "db"\n', "replica": "db", "split": "evals/split.json"}
    calibrated(files={"db/rows": "1", "evals/split.json": json.dumps(split)}, **settings)
    settings |= {"rule": "band", "calibration": "evals/noise.json"}
    advised = {"accuracy": {"goal": "hold", "margin": 0.2}}
    repo.commit("main", {"gatebot.toml": config(metrics=advised, rounds=3, **settings)})
    noise = json.loads((repo.path / "evals/noise.json").read_text())
    rows = [{"id": case, "input": 0} for case in split]
    changes = {
        "": {"notes.txt": "harmless"},
        "another snapshot.": {"db/rows": "2"},
        "another population.": {"evals/cases.jsonl": lines(rows)},
        "and split.": {"evals/split.json": json.dumps(split | {"q7": "visible"})},
        "another configuration.": {"gatebot.toml": config(network=True, **settings)},
        "is not ready": {"evals/noise.json": json.dumps(noise | {"acceptance_ready": False})},
        "no band for accuracy": {"evals/noise.json": json.dumps(noise | {"metrics": {}})},
        "not one that this gatebot writes": {"evals/noise.json": '{"schema_version": 1}'},
        "is not in the commit": {"evals/noise.json": None},
    }
    for number, (message, files) in enumerate(changes.items()):
        base = repo.commit(f"base-{number}", files)
        ran = gatebot("plan", base, base, "--out", tmp_path / f"run-{number}", "--json", cwd=repo.path)
        assert (ran.code == 2 and message in ran.message) if message else ran.code == 0, ran


def test_a_key_that_a_later_version_adds_binds_only_once_it_is_set():
    class Later(Suite):
        retries: int = 0

    now = parse_config(config())
    digests = [
        compute_configuration_digest(
            now.replace(suites={"main": Later(**dict(now.suites["main"]), **keys)}), "main"
        )
        for keys in ({}, {"retries": 1})
    ]
    assert compute_configuration_digest(now, "main") == digests[0] != digests[1]
    # Committed calibrations depend on this value.
    pinned = "sha256:baa2b18023c21ad786d83b879cd0c376db35daaaddef1e44a0d38dfa63bd8797"
    assert compute_configuration_digest(parse_config(config(run="true")), "main") == pinned


def test_the_band_rule_refuses_a_calibration_of_other_named_cases(repo, calibrated, gate):
    def rows(name, score):
        return {"rows": lines({"id": f"{name}{n}", "scores": {"accuracy": score}} for n in range(8))}

    settings = {"run": 'cat rows > "$GATEBOT_OUT"', "calibration": "evals/noise.json", "cases": None}
    calibrated(files={"gatebot.toml": config(**settings)} | rows("a", 0))
    repo.commit("main", {"gatebot.toml": config(rule="band", **settings)})
    assert gate(rows("a", 1)).code == 0
    repo.commit("main", rows("b", 0))
    ran = gate(rows("b", 1))
    assert (ran.code, ran.codes) == (2, ["foreign-calibration"])
