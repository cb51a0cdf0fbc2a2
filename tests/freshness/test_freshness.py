import json
import shutil
from datetime import UTC, datetime, timedelta

import jsonschema
import pytest

from gatebot.confirmation.ledger_queries import compute_subject
from gatebot.freshness.check import check_freshness
from gatebot.freshness.commit_state import CommitState
from gatebot.freshness.evidence import Evidence, compute_fingerprint
from gatebot.git import Repository
from gatebot.judge.verdict import compute_verdict
from gatebot.model.schemas import DOCUMENTS, build_schema
from gatebot.plan.freeze import PlanOptions, make_plan
from gatebot.release.statement import create_release
from gatebot.run_folder import RunFolder
from tests.support import gated
from tests.support.project import lines
from tests.support.repository import Repo

CASES = gated.FILES["evals/cases.jsonl"]
# Against the 30 of CASES: 3 added, 2 removed, 1 changed.
OTHER_CASES = lines({"id": f"q{n}", "input": "new" if n == 2 else n} for n in range(2, 33))
SAME, UNKNOWN = (0, 0, 0, 30), (None,) * 4
EXPORT = '{ run = "echo >> $STORE.asked; cat $STORE" }'
CASELESS = """
[suites.tests]
run = '''echo '{"id": "t", "scores": {"ok": 1}}' > "$GATEBOT_OUT"'''
rounds = 1
metrics.ok = { goal = "hold", margin = 0.1 }
"""


def record_of(verdict):
    return Evidence.from_status(verdict.base, verdict.head, verdict.created_at, compute_fingerprint(verdict))


def forms(run):
    """A run's evidence as a plan, a release artifact and a commit status."""
    folder = RunFolder(run)
    release = Evidence.from_release(create_release(folder, datetime.now(UTC)))
    return [Evidence.from_plan(folder.read_plan()), release, record_of(folder.compute_verdict())]


def held(repo, evidences, ref="main", days=0, max_age=None):
    """The reason codes and the counts of cases, for each evidence."""
    repository = Repository.open(repo.path)
    current, at = CommitState(repository, repository.resolve(ref)), datetime.now(UTC) + timedelta(days=days)
    reports = [check_freshness(current, evidence, at, max_age) for evidence in evidences]
    assert all((report.status == "pass") == (not report.reasons) for report in reports)
    return [([r.code for r in each.reasons], tuple(dict(each.population).values())) for each in reports]


@pytest.fixture
def clone(passed, tmp_path):
    return Repo(shutil.copytree(passed.repo.path, tmp_path / "clone"))


@pytest.fixture
def store(tmp_path, monkeypatch):
    path = tmp_path / "store"
    path.write_text(CASES)
    monkeypatch.setenv("STORE", str(path))
    return path


@pytest.mark.parametrize(
    ("change", "codes", "counts"),
    [
        (gated.SAME | {".github/workflows/ci.yml": "on: push", "CODEOWNERS": "* @team"}, [], SAME),
        (gated.WORSE, ["base-changed"], SAME),
        ({"score": None}, ["base-changed"], SAME),
        ({"evals/grader.py": ""}, ["exam-changed"], SAME),
        ({"evals/cases.jsonl": OTHER_CASES}, ["exam-changed", "population-changed"], (3, 2, 1, 27)),
        ({"evals/cases.jsonl": "{"}, ["exam-changed", "unproven"], UNKNOWN),
        ({"gatebot.toml": "["}, ["unproven", "unproven"], UNKNOWN),
        ({"gatebot.toml": None}, ["exam-changed", "population-changed"], (0, 30, 0, 0)),
    ],
    ids=["elsewhere", "own-file", "deleted", "exam", "cases", "broken-cases", "broken-config", "no-config"],
)
def test_every_form_of_evidence_sees_a_change_alike(passed, clone, change, codes, counts):
    clone.commit("main", change)
    assert held(clone, forms(passed.run)) == [(codes, counts)] * 3


@pytest.mark.parametrize(
    ("days", "max_age", "codes"),
    [
        (6, None, []),
        (8, None, ["evidence-expired"]),
        (2, "1d", ["evidence-expired"]),
        (-1, None, ["not-yet-valid"]),
    ],
)
def test_age(passed, days, max_age, codes):
    assert held(passed.repo, forms(passed.run), days=days, max_age=max_age) == [(codes, SAME)] * 3


def test_a_pull_requests_own_change_is_no_base_change(passed, clone):
    evidences = forms(passed.run)
    clone.commit("squashed", gated.SAME)
    clone.commit("squashed", gated.BETTER)
    clone.commit("merged", gated.SAME, start="topic")
    clone.commit("reverted", {"score": gated.FILES["score"]}, start="topic")
    clone.commit("unsquashed", {"score": gated.FILES["score"]}, start="squashed")
    for ref, codes in (("squashed", []), ("merged", []), ("reverted", ["base-changed"]), ("unsquashed", [])):
        assert held(clone, evidences, ref) == [(codes, SAME)] * 3, ref


def test_what_cannot_be_recomputed_is_stale(passed):
    verdict, absent = passed.verdict, "1" * 40
    records = [record_of(verdict.replace(base=absent)), record_of(verdict.replace(head=absent))]
    records.append(Evidence.from_status(verdict.base, verdict.head, verdict.created_at, "0" * 16))
    assert [codes for codes, _ in held(passed.repo, records)] == [["unproven"]] * 3


def test_watched_files_snapshots_and_a_suite_without_cases(repo, gate):
    config = gated.CONFIG.replace("rounds = 1", 'rounds = 1\nreplica = "index"') + CASELESS
    config += '[replicas.index]\nsnapshot = "data"\n[freshness]\nmax_age = "2d"\nwatch = ["lib/**"]\n'
    repo.commit("main", gated.FILES | {"gatebot.toml": config, "data/index": "1"})
    evidences = forms(gate(gated.BETTER).folder)
    repo.commit("watched", {"lib/model.py": ""})
    repo.commit("snapshot", {"data/index": "2"})
    assert held(repo, evidences) == [([], SAME)] * 3
    assert held(repo, evidences, days=3) == [(["evidence-expired"], SAME)] * 3
    assert held(repo, evidences, "watched") == [(["base-changed"], SAME)] * 3
    assert held(repo, evidences, "snapshot") == [(["exam-changed", "snapshot-changed"], SAME)] * 3


def test_exported_cases_are_exported_again_and_once(repo, gate, store):
    repo.commit("main", gated.FILES | {"gatebot.toml": gated.CONFIG.replace('"evals/cases.jsonl"', EXPORT)})
    evidences = forms(gate(gated.BETTER).folder)
    repo.commit("main", gated.SAME)
    asked = store.with_suffix(".asked")
    asked.unlink()
    assert held(repo, evidences) == [([], SAME)] * 3
    store.write_text(OTHER_CASES)
    changed = ["population-changed"]
    assert held(repo, evidences) == [(changed, (3, 2, 1, 27)), (changed, UNKNOWN), (changed, UNKNOWN)]
    store.unlink()
    assert held(repo, evidences) == [(["unproven"], UNKNOWN)] * 3
    assert asked.read_text() == "\n" * 3


@pytest.mark.parametrize("exported", [True, False])
def test_the_holdout_is_compared_and_counted(repo, gate, store, exported):
    config = gated.CONFIG.replace("rounds = 1", 'rounds = 1\nsplit = "evals/split.json"')
    config = config.replace('"evals/cases.jsonl"', EXPORT) if exported else config
    split = json.dumps({f"q{n}": "visible" if n < 20 else "holdout" for n in range(30)})
    repo.commit("main", gated.FILES | {"gatebot.toml": config, "evals/split.json": split})
    folder = gate(gated.BETTER).folder
    evidences, plan = forms(folder), RunFolder(folder).read_plan()
    assert held(repo, evidences) == [([], SAME)] * 3 and "q29" not in plan.to_json()

    def after(cases):
        store.write_text(cases)
        repo.commit("main", {"notes.txt" if exported else "evals/cases.jsonl": cases})
        found = held(repo, evidences)
        assert all(codes == ["exam-changed"] * (not exported) + ["population-changed"] for codes, _ in found)
        return [counts for _, counts in found]

    one, lost = (0, 0, 1, 29), UNKNOWN if exported else (0, 0, 1, 29)
    assert after(CASES + lines([{"id": "new", "input": 1}])) == [(1, 0, 0, 30)] * 3
    assert after(CASES.replace(": 0}", ": -1}")) == [one, lost, lost]
    assert after(CASES.replace(": 29}", ": -1}")) == [lost] * 3
    again = make_plan(Repository.open(repo.path), plan.base, plan.head, PlanOptions())
    assert (compute_subject(again) != compute_subject(plan)) == exported


def test_evidence_expires_with_the_first_new_artifact(repo, gate):
    rule = '[[artifacts]]\nfiles = "out/*"\nschema = "schema.json"\nvalid_until = "/until"\n'
    soon = datetime.now(UTC).replace(microsecond=0) + timedelta(hours=1)
    old, first, second = (json.dumps({"until": (soon + timedelta(days=n)).isoformat()}) for n in (-9, 0, 3))
    files = {"schema.json": "{}", "out/old": old, "out/gone": old}
    repo.commit("main", gated.FILES | files | {"gatebot.toml": gated.CONFIG + rule})
    folder = gate(gated.BETTER | {"out/a": second, "out/b": first, "out/gone": None}).folder
    assert RunFolder(folder).compute_verdict().valid_until == soon
    assert held(repo, forms(folder)) == [([], SAME)] * 3
    assert held(repo, forms(folder), days=1, max_age="30d") == [(["evidence-expired"], SAME)] * 3

    # Nothing is measured. The table comes with the pull request, and `protect` leaves it out.
    repo.commit("bare", {"gatebot.toml": '[protect]\napprovals = ["trailer"]\n'})
    change = {
        "gatebot.toml": '[protect]\napprovals = ["trailer"]\n' + rule,
        "out/old": first,
        "out/gone": None,
    }
    repo.commit("tabled", change, "change\n\nEval-Change-Approved: A Reviewer", start="bare")
    for demand, codes in (("improve", ["evidence-expired"]), ("protect", [])):
        plan = make_plan(Repository.open(repo.path), "bare", "tabled", PlanOptions(demand))
        evidences = [Evidence.from_plan(plan), record_of(compute_verdict(plan, plan.exam, lambda _: None))]
        assert held(repo, evidences, "bare", days=1) == [(codes, UNKNOWN)] * 2


def test_no_max_age_extends_a_signed_deadline(passed):
    run, release, _ = forms(passed.run)
    assert held(passed.repo, [run, release], days=8, max_age="30d") == [
        ([], SAME),
        (["evidence-expired"], SAME),
    ]


def test_a_file_of_a_run_is_not_the_run(passed, gatebot):
    ran = gatebot("freshness", passed.run / "verdict.json", "--against", "main", cwd=passed.repo.path)
    assert ran.code == 2 and "run's folder" in ran.text and "upgrade" not in ran.text


def test_an_approved_exam_change_outlives_its_own_merge_and_no_other(repo, gate):
    repo.commit("main", gated.FILES)
    folder = RunFolder(gate(gated.CHEAT, message="change\n\nEval-Change-Approved: A Reviewer").folder)
    evidences = [Evidence.from_run(folder), record_of(folder.compute_verdict())]
    repo.commit("merged", gated.CHEAT)
    repo.commit("other", {"evals/grader.py": ""})
    for ref, codes in (("main", []), ("merged", []), ("other", ["exam-changed"])):
        assert held(repo, evidences, ref) == [(codes, UNKNOWN)] * 2, ref


def test_the_command_prints_counts_and_no_ids(passed, clone, gatebot):
    ran = gatebot("freshness", passed.signed, "--against", "main", cwd=clone.path)
    assert ran.code == 0 and "Fresh" in ran.stdout and "30 unchanged" in ran.stdout
    clone.commit("main", {"evals/cases.jsonl": CASES + lines([{"id": "MARKER", "input": 1}])})
    clone.commit("repeated", {"evals/cases.jsonl": lines([{"id": "MARKER", "input": 1}] * 2)})
    for ref, added in (("main", 1), ("repeated", None)):
        ran = gatebot("freshness", passed.run, "--against", ref, "--json", cwd=clone.path)
        assert (ran.code, ran.json["population"]["added"]) == (1, added) and "MARKER" not in ran.text
        jsonschema.validate(json.loads(ran.stdout), build_schema(DOCUMENTS["freshness-1"]))
    ran = gatebot("freshness", passed.run, "--against", "main", "--max-age", "soon", "--json", cwd=clone.path)
    assert ran.codes == ["usage"] and "duration" in ran.message


def test_a_run_that_has_not_passed_is_no_evidence(passed, gatebot, tmp_path):
    run = shutil.copytree(passed.run, tmp_path / "run", ignore=shutil.ignore_patterns("results"))
    ran = gatebot("freshness", run, "--against", "main", "--json", cwd=passed.repo.path)
    assert (ran.code, ran.codes) == (1, ["no-evidence"])
