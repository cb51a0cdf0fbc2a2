"""Which runs give an artifact, and what it holds."""

import hashlib
import json
import shutil
from datetime import timedelta

import jsonschema
import pytest

from gatebot.errors import Blocked
from gatebot.model.protection import Waiver
from gatebot.model.schemas import DOCUMENTS, build_schema
from gatebot.release.statement import create_release
from gatebot.run_folder import RunFolder
from tests.support import gated
from tests.support.project import PYTHON, answering, commit_base, lines

APPROVED = "change\n\nEval-Change-Approved: A Reviewer"


@pytest.fixture
def run(passed, tmp_path):
    return shutil.copytree(passed.run, tmp_path / "run")


@pytest.fixture
def create(gatebot, tmp_path):
    def create(folder, *flags):
        out = tmp_path / "release.json"
        ran = gatebot("release", "create", folder, "--out", out, "--json", *flags)
        assert out.exists() == (ran.code == 0), ran
        ran.artifact = out.read_text() if out.exists() else None
        return ran

    return create


def test_the_artifact_is_an_in_toto_statement_about_the_tree_and_the_built_files(passed, run, create):
    (run / "verdict.json").write_text("never read")
    statement = json.loads(create(run, "--subject", passed.built).artifact)
    jsonschema.validate(statement, build_schema(DOCUMENTS["release-1"]))
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["subject"] == [
        {"name": "tree", "digest": {"gitTree": passed.repo.git("rev-parse", "topic^{tree}")}},
        {"name": "app.whl", "digest": {"sha256": hashlib.sha256(passed.built.read_bytes()).hexdigest()}},
    ]
    said, verdict = statement["predicate"], passed.verdict.model_dump(mode="json")
    for key in ("base", "head", "tree", "coverage", "created_at", "valid_until"):
        assert said[key] == verdict[key]
    assert all(said["digests"][key] == verdict["digests"][key] for key in ("plan", "exam", "results"))
    accuracy = said["suites"]["quiz"]["metrics"]["accuracy"]
    assert (accuracy["outcome"], accuracy["thresholds"]["margin"]) == ("improved", 0.01)
    assert accuracy["delta"] == pytest.approx(0.4)


def test_nothing_of_a_case_or_a_command_is_in_the_artifact(repo, gate, create):
    def system(score):
        row = f'{{"output": "MARKER", "scores": {{"accuracy": {score}}}}}'
        return answering(f'{{"error": "MARKER"}} if i == "MARKER-0" else {row}')

    cases = lines({"id": f"MARKER-{n}", "input": f"MARKER-{n}", "expected": "MARKER"} for n in range(30))
    commit_base(
        repo,
        system(0.5),
        {"evals/cases.jsonl": cases},
        top='setup = "true MARKER"',
        run=f"{PYTHON} -S harness.py https://MARKER.invalid/",
        env=["MARKER"],
        protect={"hidden": ["MARKER/**"]},
        metrics={"accuracy": {"goal": "improve", "margin": 0.01, "worst": 0.0}},
    )
    ran = gate(system(0.9), message="MARKER", env={"MARKER": "a value"})
    assert ran.json["suites"][0]["errors"][0]["message"] == "MARKER" and ran.json["metrics"][0]["moved"]
    made = create(ran.folder)
    assert "MARKER" not in made.artifact + made.text
    assert json.loads(made.artifact)["predicate"]["suites"]["main"]["errored"] == {"base": 1, "candidate": 1}


@pytest.mark.parametrize(
    ("candidate", "message", "passes", "cause"),
    [
        (gated.WORSE, "change", False, "accuracy"),
        (gated.CHEAT, APPROVED, True, "measured nothing"),
        (gated.CHEAT | gated.BETTER, APPROVED, True, "is not the merge"),
        (
            {"score": '0.9}, \\"dry_run\\": true, \\"output\\": {'.replace("\\", "")},
            "change",
            False,
            "dry run",
        ),
    ],
    ids=["blocked", "exam-only", "another-tree", "dry"],
)
def test_some_runs_give_no_artifact(repo, gate, create, candidate, message, passes, cause):
    repo.commit("main", gated.FILES)
    ran = gate(candidate, message=message)
    assert (ran.code == 0) == passes, ran
    verdict = ran.folder / "verdict.json"
    verdict.write_text(json.dumps(ran.json | {"status": "pass", "reasons": []}))
    made = create(ran.folder)
    assert made.code == 1 and cause in made.message, made


def test_a_sharded_run_needs_every_shard(repo, gate, create, tmp_path):
    repo.commit("main", gated.FILES | {"gatebot.toml": gated.CONFIG.replace("rounds", "shards = 2\nrounds")})
    folder = gate(gated.BETTER).folder
    assert json.loads(create(folder).artifact)["predicate"]["suites"]["quiz"]["cases"] == 30
    (tmp_path / "release.json").unlink()
    shutil.rmtree(folder / "results/quiz/shard-2")
    made = create(folder)
    assert (made.code, made.codes) == (2, ["missing-results"])


def test_a_cancelled_run_gives_none(run, create):
    RunFolder(run).cancel()
    made = create(run)
    assert (made.code, made.codes) == (2, ["cancelled"])


@pytest.mark.parametrize(
    ("file", "old", "new", "code"),
    [("round-1.json", "0.9", "1.0", "altered-results"), ("plan.json", '"7d"', '"700d"', "foreign-results")],
)
def test_an_edited_run_gives_none(run, create, file, old, new, code):
    path = next(run.rglob(file))
    path.write_text(path.read_text().replace(old, new))
    assert create(run).codes == [code]


def test_a_waived_run_gives_none(passed):
    class Waived(RunFolder):
        def compute_verdict(self):
            return super().compute_verdict().replace(waiver=Waiver(by="an-approver", reason="a bug fix"))

    with pytest.raises(Blocked, match="waived"):
        create_release(Waived(passed.run), passed.at)


def test_an_expired_run_gives_none_and_a_late_artifact_lasts_no_longer(passed):
    deadline = passed.verdict.valid_until
    assert create_release(RunFolder(passed.run), deadline, [passed.built]) == passed.statement
    with pytest.raises(Blocked, match="expired"):
        create_release(RunFolder(passed.run), deadline + timedelta(seconds=1))


def test_a_missing_built_file_is_named(passed, create):
    made = create(passed.run, "--subject", "dist/gone.whl")
    assert made.code == 2 and "dist/gone.whl" in made.message


@pytest.mark.parametrize(
    "out", ["app.whl", "run/../run/plan.json", "run/verdict.json", "run/results/new.json"]
)
def test_the_artifact_overwrites_no_subject_and_nothing_of_the_run(run, gatebot, tmp_path, out):
    (tmp_path / "app.whl").write_text("built")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    ran = gatebot("release", "create", run, "--out", out, "--subject", tmp_path / "app.whl", "--json")
    assert (ran.code, ran.codes) == (2, ["usage"])
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
