"""What is remembered may discard a candidate, and never passes one."""

import json
import os
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot import pipeline
from gatebot.cache import locate_cache_folder
from gatebot.git import Repository
from gatebot.judge.replay import Slot
from gatebot.model.protection import Waiver
from gatebot.model.results import Pass
from gatebot.plan.freeze import PlanOptions
from gatebot.run import pass_cache
from gatebot.run.pass_cache import PassCache
from gatebot.run_folder import RunFolder
from tests.support.counting import list_passes
from tests.support.project import commit_base, system

NO_OP = {"notes.txt": "nothing"}
NOISY = system("random.random()")


@pytest.mark.parametrize("rounds", [1, 10])
def test_an_empty_candidate_costs_one_pass_once_the_base_is_known(repo, gate, rounds):
    commit_base(repo, rounds=rounds)
    first = gate(NO_OP)
    assert "base" in list_passes(first) and not first.json["coverage"]["remembered"]
    again = gate({"notes.txt": "nothing else"})
    assert (list_passes(again), again.codes) == (["candidate"], ["no-improvement"])
    assert again.json["coverage"]["remembered"]
    assert list_passes(gate({"notes.txt": "nothing else"})) == []
    assert sorted(list_passes(gate(NO_OP, "--no-cache"))) == sorted(list_passes(first))


@pytest.mark.parametrize(("rounds", "passes"), [(1, 1), (10, 3)])
def test_a_pass_rests_on_fresh_runs_of_both_arms_and_pays_for_none_twice(repo, gate, rounds, passes):
    commit_base(repo, rounds=rounds)
    gate(NO_OP)
    for _ in range(2):
        ran = gate(system("0.9"))
        assert (ran.code, ran.json["coverage"]["remembered"]) == (0, False)
        assert sorted(list_passes(ran)) == ["base"] * passes + ["candidate"] * passes


def test_a_forged_entry_cannot_pass_a_candidate(repo, gate):
    commit_base(repo)
    gate(NO_OP)
    cache = PassCache(locate_cache_folder() / "passes", timedelta(days=1))
    for flattered in list((locate_cache_folder() / "passes").iterdir()):
        result = cache.read(f"sha256:{flattered.stem}").result
        flattered.unlink()
        cache.add(f"sha256:{flattered.stem}", 0, result.replace(scores={"accuracy": [0.1] * 8}))
    assert gate({"notes.txt": "nothing else"}).codes == ["no-improvement"]


def test_a_waived_pass_rests_on_fresh_runs_too(repo, gate, tmp_path):
    commit_base(repo)
    head = gate(system("0.1")).json["head"]
    options = PlanOptions(waiver=Waiver(by="maintainer", reason="a bug fix"))
    folder = RunFolder(tmp_path / "waived")
    verdict = pipeline.gate(Repository.open(repo.path), "main", head, folder, options, lambda *_: None)
    assert (verdict.status, verdict.coverage.remembered) == ("pass", False)


def test_rounds_that_were_remembered_never_add_up_to_a_pass(repo, gate, gatebot):
    commit_base(repo)
    folder = gate(system("0.9")).folder
    (path,) = folder.glob("results/main/*/round-1.json")
    run, slot = RunFolder(folder), Slot("main", 1, 1)
    passes = run.read_round(slot).passes
    path.unlink()
    run.write_round(slot, passes | {"base": passes["base"].replace(remembered=True)}, sandboxed=True)
    assert gatebot("judge", folder, "--json").codes == ["missing-results"]


@pytest.mark.parametrize(
    "settings",
    [
        {"base": NOISY, "rounds": 3},
        {"network": True},
        {"base": system('0.5, "seconds": 1'), "metrics": {"seconds": {"goal": "improve", "margin": 0}}},
    ],
    ids=["noise", "network", "timing"],
)
def test_what_could_differ_is_always_run(repo, gate, settings):
    commit_base(repo, **settings)
    gate(NO_OP)
    ran = gate(NO_OP)
    assert "base" in list_passes(ran) and not ran.json["coverage"]["remembered"]


def test_a_candidate_that_brings_noise_gets_its_rounds(repo, gate):
    commit_base(repo, rounds=10)
    gate(NO_OP)
    ran = gate(system("0.1 if os.environ['GATEBOT_ROUND'] == '1' else 0.2"))
    assert "base" in list_passes(ran) and not ran.json["coverage"]["remembered"]


def test_all_that_can_change_a_pass_is_in_its_key(repo, gate, tmp_path, monkeypatch):
    def unpack_weights(text):
        (tmp_path / "model/weights").write_text(text)
        os.utime(tmp_path / "model/weights", (0, 0))  # as a reproducible archive dates its files

    (tmp_path / "model").mkdir()
    monkeypatch.setenv("DEPTH", "1")
    commit_base(repo, top=f'[sandbox]\nmounts = ["{tmp_path}/model"]', env=["DEPTH"])
    gate(NO_OP)
    assert list_passes(gate(NO_OP)) == []
    for change in (
        lambda: monkeypatch.setenv("DEPTH", "2"),
        lambda: unpack_weights("old"),
        lambda: unpack_weights("new"),
        lambda: repo.commit("main", {"evals/more.txt": "of the exam"}),
        lambda: repo.commit("main", {"README": "of the base"}),
    ):
        change()
        assert "base" in list_passes(gate(NO_OP))


@pytest.mark.parametrize("damage", [lambda text: text[:40], lambda text: text.replace("0.5", "0.9")])
def test_a_damaged_entry_is_measured_again(repo, gate, damage):
    commit_base(repo)
    gate(NO_OP)
    for path in (locate_cache_folder() / "passes").iterdir():
        path.write_text(damage(path.read_text()))
    ran = gate(NO_OP)
    assert (sorted(list_passes(ran)), ran.json["metrics"][0]["base"]) == (["base", "candidate"], 0.5)
    assert list_passes(gate(NO_OP)) == []


def test_the_holdout_is_never_remembered_and_a_remembered_block_is_not_recorded(repo, gate, gatebot):
    cases = [{"id": f"{side}-{i}", "input": [side, i]} for side in ("visible", "holdout") for i in range(10)]
    files = {
        "evals/cases.jsonl": "".join(json.dumps(case) + "\n" for case in cases),
        "evals/split.json": json.dumps({case["id"]: case["input"][0] for case in cases}),
    }
    commit_base(repo, files=files, top="[confirm]", split="evals/split.json")
    assert gate(system("0.9")).json["confirmation"]["outcome"] == "pass"
    assert not any("holdout-" in path.read_text() for path in (locate_cache_folder() / "passes").iterdir())
    assert gate(NO_OP).json["coverage"]["remembered"]
    assert gatebot("ledger", "--json", cwd=repo.path).json["screened"] == 1


@given(st.lists(st.integers(0, 11), max_size=30))
def test_it_stays_within_its_size(tmp_path_factory, keys):
    folder = tmp_path_factory.mktemp("passes")
    cache = PassCache(folder, timedelta(days=1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pass_cache, "MAX_TOTAL_BYTES", 4 * pass_cache.SMALLEST_ENTRY_BYTES)
        for key in keys:
            cache.add(str(key), 0, Pass(ids=["a"], scores={"m": [float(key)]}))
            assert len(list(folder.iterdir())) <= 4
    assert all(cache.read(path.stem).result.scores["m"] == [float(path.stem)] for path in folder.iterdir())
