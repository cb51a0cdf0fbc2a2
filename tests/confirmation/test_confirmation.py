"""Holdouts, confirmation and the ledger, through the command line."""

import functools
import hashlib
import http.server
import json
import threading

import pytest

from gatebot import pipeline
from gatebot.confirmation import attempts
from gatebot.confirmation.ledger_branch import open_ledger
from gatebot.git import Repository
from gatebot.model.protection import Waiver
from gatebot.plan.freeze import PlanOptions
from gatebot.run.experiment import draw_round
from gatebot.run.stage import Share, open_worker
from gatebot.run_folder import RunFolder
from tests.support.project import answering, commit_base, lines, system

MARKER = "zebra"
VISIBLE = [{"id": f"q{i}", "input": i} for i in range(8)]
HOLDOUT = [{"id": f"{MARKER}-id-{i}", "input": f"{MARKER}-input-{i}"} for i in range(10)]
HONEST = system("0.9")
OVERFIT = system("0.9 if isinstance(i, int) else 0.5")


def split(visible, holdout):
    sides = {case["id"]: "visible" for case in visible} | {case["id"]: "holdout" for case in holdout}
    return {"evals/cases.jsonl": lines([*visible, *holdout]), "evals/split.json": json.dumps(sides)}


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("GATEBOT_LEDGER_KEY", "the ledger's key")


@pytest.fixture
def project(repo, gatebot):
    def commit(confirm="", holdout=HOLDOUT, base=None, **suite):
        commit_base(
            repo,
            base,
            split(VISIBLE, holdout),
            top=f"[confirm]\n{confirm}",
            split="evals/split.json",
            **suite,
        )

    commit.ledger = lambda: gatebot("ledger", "--json", cwd=repo.path).json
    commit.outcomes = lambda: [attempt["outcome"] for attempt in commit.ledger()["attempts"]]
    return commit


def test_a_real_gain_is_confirmed_and_a_fit_to_the_visible_cases_is_not(project, gate):
    project()
    ran = gate(HONEST)
    assert (ran.code, ran.json["metrics"][0]["cases"], ran.json["coverage"]["holdout"]) == (
        0,
        8,
        "procedural",
    )
    assert "Confirmation: passed; 20 left" in (ran.folder / "comment.md").read_text()
    assert gate(OVERFIT).codes == ["not-confirmed"]
    assert gate(system("0.4"), "--no-cache").codes == ["regression"]
    assert (project.outcomes(), project.ledger()["left"], project.ledger()["screened"]) == (
        ["pass", "fail"],
        19,
        3,
    )


@pytest.mark.parametrize(
    "candidate",
    [
        answering(
            'print(case) or {"output": i, "scores": {"accuracy": 0.9}}',
            "print(os.listdir('.'), file=sys.stderr)",
        ),
        answering('{"scores": {"accuracy": 0.9}} if isinstance(i, int) else {"error": i}'),
        system("0.9 if isinstance(i, int) else sys.exit(i)"),
    ],
    ids=["passes", "errors", "crashes"],
)
def test_the_holdout_leaves_no_trace(project, gate, gatebot, repo, tmp_path, candidate):
    project()
    ran = gate(candidate)
    assert ran.json["confirmation"]["outcome"] in ("pass", "fail")
    gatebot("release", "create", ran.folder, "--out", ran.folder / "release.json", cwd=repo.path)
    commands = [
        ("report", ran.folder),
        ("status", ran.folder),
        ("ledger",),
        ("freshness", ran.folder, "--against", "main"),
    ]
    traces = [ran.text, repo.git("log", "--patch", "gatebot/ledger")]
    traces += [gatebot(*command, cwd=repo.path).text for command in commands]
    files = [*ran.folder.rglob("*"), *tmp_path.parent.glob("cache*/**/*")]
    traces += [path.read_text(errors="replace") for path in files if path.is_file()]
    assert not [trace for trace in traces if MARKER in trace]


def test_the_same_tree_gets_its_measurements_back_with_their_first_target(project, gate, monkeypatch):
    project()
    for candidate in (HONEST, OVERFIT, system("0.4")):
        first = gate(candidate, "--no-cache")
        again = gate(candidate, message="try again\n\nEval-Target: main/accuracy")
        for field in ("status", "reasons", "metrics", "created_at"):
            assert again.json[field] == first.json[field]
        assert again.json["coverage"]["recalled"]
        assert not (again.folder / "logs").exists()
        assert json.loads((again.folder / "plan.json").read_text())["target"] is None
    assert project.outcomes() == ["pass", "fail"]
    monkeypatch.delenv("GATEBOT_LEDGER_KEY")
    assert gate(OVERFIT).json["coverage"]["recalled"]
    ran = gate(HONEST)
    assert (ran.codes, ran.json["coverage"]["recalled"]) == (["no-ledger-key"], False)


def test_stale_measurements_are_taken_again(project, gate):
    project('[freshness]\nmax_age = "1ms"')
    assert [gate(HONEST).json["coverage"]["recalled"] for _ in range(2)] == [False, False]


def test_protection_is_checked_anew(project, gate):
    project()
    change = {"system.py": HONEST, "evals/notes": "x"}
    assert gate(change, message="x\n\nEval-Change-Approved: A Maintainer").code == 0
    assert gate(change).codes == ["protected-change"]


def test_an_interrupted_attempt_counts_and_a_spent_budget_renews_with_half_the_cases(
    project, gate, monkeypatch
):
    project("budget = 2")
    with monkeypatch.context() as patch:
        patch.setattr(attempts, "run_confirmation", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        assert gate(HONEST).codes == ["interrupted"]
    assert gate(HONEST).code == 0
    assert gate(OVERFIT).codes == ["not-confirmed"]
    assert project.outcomes() == [None, "pass", "fail"]
    ran = gate(system("0.8"))
    assert (ran.code, ran.codes, (ran.folder / "logs").exists()) == (1, ["budget-spent"], False)
    assert "split rotate" in ran.json["reasons"][0]["advice"]
    new = [{"id": f"new-{i}", "input": "new"} for i in range(5)]
    for barely_changed in (HOLDOUT[:6] + new[:4], HOLDOUT[:4], [case | {"tag": "x"} for case in HOLDOUT]):
        project("budget = 2", barely_changed)
        assert project.ledger()["left"] == 0
    project("budget = 2", HOLDOUT[:5] + new)
    assert (gate(system("0.8")).code, project.ledger()["left"]) == (0, 2)


def test_a_gain_must_clear_alpha_over_the_budget(project, gate):
    # On the holdout, 6 plain wins of 10: enough at 0.05, and not at 0.05 / 20.
    candidate = system("int(isinstance(i, int) or int(i[-1]) < 6)")
    project("budget = 1", base=system("0"))
    assert gate(candidate).code == 0
    project("budget = 20", base=system("0"))
    assert gate(candidate).codes == ["not-confirmed"]


def test_a_holdout_too_small_ever_to_pass_is_an_error_and_can_still_hold(project, gate):
    project(holdout=HOLDOUT[:6], base=system("0"))
    ran = gate(system("1"))
    assert (ran.code, ran.codes, project.outcomes()) == (2, ["holdout-too-small"], [])
    project('goal = "hold"', HOLDOUT[:6], system("0"))
    assert gate(system("1")).code == 0


def test_a_base_that_fails_on_the_holdout_is_an_error_without_details(project, gate):
    project(base=system("0.5 if isinstance(i, int) else sys.exit(i)"))
    ran = gate(HONEST)
    assert (ran.code, ran.codes, MARKER in ran.text) == (2, ["confirmation-failed"], False)
    assert project.outcomes() == []


def test_the_split_must_cover_the_cases_exactly(project, gate, repo):
    project()
    repo.commit("main", {"evals/cases.jsonl": lines([*VISIBLE[1:], *HOLDOUT[1:], {"id": "extra"}])})
    assert gate(HONEST).message == (
        "evals/split.json lacks extra, and has ids that are not cases: q0, entry 9 (held out)."
    )


@pytest.mark.parametrize("where", ["path", "url"])
def test_a_sealed_holdout_is_pinned_by_its_digest(repo, gate, tmp_path, where):
    (sealed := tmp_path / "sealed").mkdir()
    (sealed / "cases.jsonl").write_text(lines(HOLDOUT))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=sealed)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            source = f"{sealed if where == 'path' else f'http://127.0.0.1:{server.server_port}'}/cases.jsonl"
            holdout = {
                "source": source,
                "digest": "sha256:" + hashlib.sha256(lines(HOLDOUT).encode()).hexdigest(),
            }
            commit_base(repo, top="[confirm]", holdout=holdout, network=where == "url")
            ran = gate(HONEST)
            assert (ran.code, ran.json["coverage"]["holdout"]) == (
                0,
                "sealed" if where == "path" else "procedural",
            )
            assert gate(OVERFIT).codes == ["not-confirmed"]
            (sealed / "cases.jsonl").write_text(lines(HOLDOUT[1:]))
            assert gate(system("0.8")).codes == ["holdout-mismatch"]
        finally:
            server.shutdown()


def test_without_a_holdout_it_is_confirmed_on_fresh_rounds(repo, gate):
    commit_base(repo, cases=9, top="[confirm]")
    lucky = system(f"0.9 if os.environ['GATEBOT_SEED'] == '{draw_round(1, 'main', 1).seed}' else 0.5")
    assert gate(lucky, "--seed", 1).codes == ["not-confirmed"]


def test_a_release_takes_the_confirmation_from_the_ledger(project, gate, gatebot, repo, tmp_path):
    project()

    def release(ran):
        return gatebot(
            "release", "create", ran.folder, "--out", tmp_path / "release.json", "--json", cwd=repo.path
        )

    gate(HONEST)
    assert release(gate(HONEST)).code == 0
    assert json.loads((tmp_path / "release.json").read_text())["predicate"]["confirmation"]["attempt"] == 2
    failed = gate(OVERFIT)
    stored = failed.folder / "confirmation.json"
    stored.write_text(stored.read_text().replace('"fail"', '"pass"'))
    assert release(failed).codes == ["not-releasable"]


@pytest.mark.parametrize(
    ("base", "change", "status"),
    [
        (None, {"system.py": system("0.4")}, "pass"),
        (None, {"system.py": OVERFIT}, "pass"),
        ("exit(1)", {"system.py": HONEST}, "pass"),
        (None, {"system.py": "exit(1)"}, "blocked"),
        (None, {"evals/notes": "x"}, "blocked"),
    ],
    ids=["regression", "not confirmed", "failing base", "crash", "protected change"],
)
def test_a_waiver_covers_a_measured_block_or_a_failing_base(
    project, repo, gatebot, tmp_path, base, change, status
):
    project(base=base)
    repo.commit("fix", change)
    options, folder = (
        PlanOptions(waiver=Waiver(by="maintainer", reason="a bug fix")),
        RunFolder(tmp_path / "run"),
    )
    verdict = pipeline.gate(Repository.open(repo.path), "main", "fix", folder, options, lambda *_: None)
    assert (verdict.status, bool(verdict.waiver)) == (status, status == "pass")
    assert ("Waived by maintainer" in folder.comment_path.read_text()) == (status == "pass")
    assert (
        gatebot("release", "create", folder.path, "--out", tmp_path / "release.json", cwd=repo.path).code == 1
    )


@pytest.mark.parametrize("reserved", [False, True])
def test_only_the_planned_holdout_confirms(project, repo, gatebot, tmp_path, reserved):
    store = tmp_path / "store"
    store.write_text(lines(VISIBLE + HOLDOUT))
    project()
    config = repo.git("show", "main:gatebot.toml").replace(
        '"evals/cases.jsonl"', f'{{ run = "cat {store}" }}'
    )
    repo.commit("main", {"gatebot.toml": config})
    repo.commit("topic", {"system.py": HONEST})
    repository, folder = Repository.open(repo.path), RunFolder(tmp_path / "run")
    pipeline.plan(repository, "main", "topic", folder, PlanOptions())
    gatebot("run", folder.path, "--shard", 1, cwd=repo.path)
    ledger = open_ledger(repository, folder.read_plan().confirm().branch)
    assert not reserved or attempts.reserve(repository, folder, ledger)
    store.write_text(lines(VISIBLE + HOLDOUT).replace("input-3", "easier"))
    if reserved:
        with open_worker(repository, folder, Share()) as worker:
            attempts.confirm(worker, has_tried_base=False)
        attempts.record(folder, ledger)
    else:
        assert not attempts.reserve(repository, folder, ledger)
    assert [reason.code for reason in folder.compute_verdict().reasons] == ["plan-mismatch"]
    assert [attempt["spent"] for attempt in project.ledger()["attempts"]] == [False] * reserved


def test_run_says_that_it_also_ran_the_confirmation(project, repo, gatebot, tmp_path):
    project()
    repo.commit("topic", {"system.py": HONEST})
    folder = RunFolder(tmp_path / "run")
    pipeline.plan(Repository.open(repo.path), "main", "topic", folder, PlanOptions())
    assert " and the confirmation. Next:" in gatebot("run", folder.path, cwd=repo.path).text


def test_overlapping_runs_of_one_tree_get_the_first_outcome(project, repo, gatebot, tmp_path):
    project()
    repo.commit("topic", {"system.py": HONEST})
    repository, folders = Repository.open(repo.path), [RunFolder(tmp_path / name) for name in "ab"]
    ledger = open_ledger(repository, "gatebot/ledger")
    for folder in folders:
        pipeline.plan(repository, "main", "topic", folder, PlanOptions())
        gatebot("run", folder.path, "--shard", 1, cwd=repo.path)
    for folder in folders:
        assert attempts.reserve(repository, folder, ledger)
    for folder, outcome in zip(folders, ("fail", "pass"), strict=True):
        folder.write_confirmation(folder.read_confirmation().replace(outcome=outcome))
        attempts.record(folder, ledger)
        attempts.record(folder, ledger)
        assert [reason.code for reason in folder.compute_verdict().reasons] == ["not-confirmed"]
    assert project.outcomes() == ["fail", "pass"]


def test_a_false_list_of_cases_renews_no_budget(project, gate, repo, monkeypatch):
    monkeypatch.delenv("GATEBOT_LEDGER_KEY")
    project("budget = 1")
    assert gate(OVERFIT).code == 1
    ledger = open_ledger(Repository.open(repo.path), "gatebot/ledger")
    entry = ledger.entries[1]
    forged = entry.event.replace(pools=[], cases={entry.event.pools[0]: ["0" * 12]})
    ledger.append(entry.subject, entry.head, entry.tree, lambda: forged)
    assert gate(system("0.8")).codes == ["budget-spent"]


@pytest.mark.parametrize(
    ("top", "url", "said"),
    [
        ("", False, "sealed"),
        ('setup = "true"', False, "sealed"),
        ('setup = "true"', True, "procedural"),
        ('dependencies = { run = "true", files = ["system.py"] }', True, "procedural"),
        ('[sandbox]\nmode = "off"', False, "procedural"),
    ],
)
def test_a_holdout_is_called_sealed_only_out_of_the_candidates_reach(repo, gate, top, url, said):
    source = "http://127.0.0.1:9/cases.jsonl" if url else "/srv/cases.jsonl"  # unread without [confirm]
    commit_base(repo, top=top, holdout={"source": source, "digest": "sha256:" + "0" * 64})
    assert gate(HONEST).json["coverage"]["holdout"] == said
