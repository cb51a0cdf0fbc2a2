"""Under `ratchet`, losses share one margin against the anchor."""

import json
import subprocess

import pytest

from tests.support.counting import list_passes
from tests.support.project import commit_base, config, system

RATCHET = {"accuracy": {"goal": "improve", "margin": 0.01, "ratchet": True}}
SPLIT = {"evals/split.json": json.dumps({f"q{i}": "visible" if i < 12 else "holdout" for i in range(24)})}
CONFIRMED = {"files": SPLIT, "cases": 24, "top": "[confirm]", "split": "evals/split.json", "metrics": RATCHET}


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("GATEBOT_LEDGER_KEY", "the ledger's key")


def merge(repo, score):
    return repo.commit("main", {"system.py": system(score)})


def test_small_losses_share_one_margin(repo, gate):
    anchor = commit_base(repo, metrics=RATCHET)
    first = gate(system("0.494"), "--hold")
    assert (first.code, sorted(list_passes(first))) == (0, ["base", "candidate"])  # the base is the anchor
    merge(repo, "0.494")
    second = gate(system("0.491"), "--hold")
    (against,) = second.json["metrics"][0]["anchors"]
    assert (second.code, against["commit"], against["left"]) == (0, anchor, pytest.approx(0.001))
    comment = (second.folder / "comment.md").read_text()
    assert anchor[:12] in comment and "is left to lose" in comment
    third = gate(system("0.488"), "--hold")
    assert (
        third.codes == ["regression"] and f"since its anchor, {anchor[:12]}: -0.012 in all" in third.message
    )


def test_a_missed_anchor_blocks_a_target_while_another_has_yet_to_run(repo, gate):
    later = config().replace("suites.main", "suites.later")
    settings = config(metrics=RATCHET) + later[later.index("[suites.later]") :]
    commit_base(repo, files={"gatebot.toml": settings})
    merge(repo, "0.494")
    ran = gate(system("0.488"))
    assert (ran.code, ran.codes) == (1, ["regression"]) and "since its anchor" in ran.message


def test_a_base_that_is_past_the_margin_asks_only_for_no_further_loss(repo, gate):
    commit_base(repo, metrics=RATCHET)
    merge(repo, "0.4")
    ran = gate({"notes": ""}, "--hold")
    assert (ran.code, ran.json["metrics"][0]["anchors"][0]["base_past_margin"]) == (0, True)
    assert "already past the margin" in (ran.folder / "comment.md").read_text()
    assert gate(system("0.399"), "--hold").codes == ["regression"]


def test_a_change_to_the_configuration_moves_the_anchor(repo, gate):
    commit_base(repo, metrics=RATCHET)
    merge(repo, "0.492")
    moved = repo.commit("main", {"gatebot.toml": config(top="# accepted", metrics=RATCHET)})
    ran = gate(system("0.484"), "--hold")
    assert (ran.code, ran.json["metrics"][0]["anchors"][0]["commit"]) == (0, moved)


@pytest.mark.parametrize("base_moved", [False, True])
def test_a_confirmed_gain_is_the_anchor_even_after_a_squash(repo, gate, base_moved):
    commit_base(repo, **CONFIRMED)
    assert gate(system("0.7")).code == 0
    if base_moved:
        repo.commit("main", {"README": "meanwhile"})
    anchor = merge(repo, "0.7")
    merge(repo, "0.693")
    ran = gate(system("0.686"), "--hold")
    (against,) = ran.json["metrics"][0]["anchors"]
    assert (ran.codes, against["commit"], against["kind"]) == (["regression"], anchor, "confirmed")


def test_a_ledger_without_a_key_cannot_lift_an_anchor(repo, gate, monkeypatch):
    monkeypatch.delenv("GATEBOT_LEDGER_KEY")
    commit_base(repo, **CONFIRMED)
    gate(system("0.7"))
    merge(repo, "0.7")
    anchors = gate({"notes": ""}, "--hold").json["metrics"][0]["anchors"]
    assert [each["kind"] for each in anchors] == ["confirmed", "configured"]


def test_it_holds_on_the_holdout_too(repo, gate):
    commit_base(repo, **CONFIRMED)
    merge(repo, "0.5 if i < 12 else 0.493")
    assert gate(system("0.5 if i < 12 else 0.491"), "--hold").code == 0
    assert gate(system("0.5 if i < 12 else 0.486"), "--hold").codes == ["not-confirmed"]


def test_an_anchor_that_does_not_run_is_not_the_candidates_fault(repo, gate):
    anchor = commit_base(repo, "raise SystemExit(3)", metrics=RATCHET)
    merge(repo, "0.5")
    ran = gate(system("0.9"))
    assert (ran.code, ran.codes) == (2, ["crash"]) and anchor[:12] in ran.message


def test_shards_and_stages_keep_the_anchors_passes(repo, gatebot, tmp_path):
    commit_base(repo, metrics=RATCHET, shards=2)
    merge(repo, "0.494")
    repo.commit("topic", {"system.py": system("0.488")})
    gatebot("plan", "main", "topic", "--hold", "--out", tmp_path / "run", cwd=repo.path)
    for shard in (1, 2):
        assert gatebot("run", tmp_path / "run", "--shard", shard, cwd=repo.path).code == 0
    assert gatebot("judge", tmp_path / "run", "--json").codes == ["regression"]


def test_a_shallow_clone_cannot_move_the_anchor(repo, gatebot, tmp_path):
    commit_base(repo, metrics=RATCHET)
    merge(repo, "0.494")
    repo.commit("topic", {"system.py": system("0.488")})
    clone = [
        "git",
        "clone",
        "--quiet",
        "--depth=2",
        "--branch=topic",
        f"file://{repo.path}",
        tmp_path / "clone",
    ]
    subprocess.run(clone, check=True)
    assert gatebot("gate", "HEAD~1", "HEAD", "--hold", "--json", cwd=tmp_path / "clone").codes == [
        "shallow-clone"
    ]
