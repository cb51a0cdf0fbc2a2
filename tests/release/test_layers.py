"""What a run exercised, from its suites to the signed artifact, and where an artifact's ledger is looked for."""

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support import gated
from tests.support.project import commit_base, system

LAYERS = {"covers": ["ranking"], "not_covered": ["candidate pool", "<b>network</b>"]}
POOL = """
[suites.pool]
run = '''{run}'''
rounds = 1
covers = ["candidate pool"]
metrics.ok = {{ goal = "hold", margin = 0.1 }}
"""
WORKS = """echo '{"id": "t", "scores": {"ok": 1}}' > "$GATEBOT_OUT" """


@pytest.fixture
def gate(repo, gatebot, tmp_path):
    def run(change=None, **settings):
        commit_base(repo, **settings)
        repo.commit("work", change or {"system.py": system("0.9")})
        return gatebot("gate", "main", "work", "--out", tmp_path / "run", "--json", cwd=repo.path)

    return run


def write_keys(folder):
    key, pem = Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "private.pem").write_bytes(private)
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    (folder / "public.pem").write_bytes(public)


def test_the_signed_artifact_carries_the_layers_and_one_that_it_lacks_is_refused(gate, gatebot, tmp_path):
    coverage = gate(**LAYERS, top=POOL.format(run=WORKS)).json["coverage"]
    assert (coverage["covers"], coverage["not_covered"]) == (
        ["candidate pool", "ranking"],
        ["<b>network</b>"],
    )
    comment = (tmp_path / "run/comment.md").read_text()
    assert "not exercised" in comment and "<b>network" not in comment

    write_keys(tmp_path)
    gatebot("release", "create", "run", "--out", "release.json")
    gatebot("release", "sign", "release.json", "--key", "private.pem")
    verify = ("release", "verify", "release.json", "--key", "public.pem", "--require", "ranking")
    assert "Not exercised: <b>network</b>." in gatebot(*verify, "--require", "candidate pool").stdout
    for lacking in ("<b>network</b>", "rank", ""):
        ran = gatebot(*verify, "--require", lacking, "--json")
        assert (ran.code, ran.codes) == (1, ["not-covered"])


def test_a_suite_that_failed_covers_nothing(gate):
    ran = gate(**LAYERS, top=POOL.format(run="exit 3"))
    assert ran.code != 0 and "candidate pool" not in ran.json["coverage"]["covers"]


def test_a_watched_suite_in_which_every_case_errored_covers_nothing(gate):
    pool = POOL.format(run='cp pool.jsonl "$GATEBOT_OUT"').replace('"hold", margin = 0.1', '"watch"')
    files = {"pool.jsonl": '{"id": "t", "scores": {"ok": 1}}'}
    change = {"system.py": system("0.9"), "pool.jsonl": '{"id": "t", "error": "down"}'}
    ran = gate(change, **LAYERS, top=pool, files=files)
    assert (ran.code, ran.json["coverage"]["covers"]) == (0, ["ranking"]), ran
    assert "candidate pool" in ran.json["coverage"]["not_covered"]


def test_a_run_that_was_stopped_covers_nothing(gate):
    coverage = gate({"harness.py": ""}, **LAYERS).json["coverage"]
    assert (coverage["covers"], coverage["not_covered"]) == ([], [])


def test_a_layer_cannot_be_in_both_lists(gate):
    assert "in both `covers` and `not_covered`" in gate(covers=["a"], not_covered=["a"]).message


def test_create_says_that_it_needs_the_ledger_and_which_clone_lacks_it(repo, gatebot, tmp_path, monkeypatch):
    monkeypatch.setenv("GATEBOT_LEDGER_KEY", "k" * 32)
    repo.commit("main", gated.FILES | {"gatebot.toml": gated.CONFIG + gated.CONFIRM})
    repo.commit("work", gated.BETTER)
    assert gatebot("gate", "main", "work", "--out", tmp_path / "run", cwd=repo.path).code == 0
    create = ("release", "create", tmp_path / "run", "--out", tmp_path / "release.json", "--json")

    outside = gatebot(*create)
    assert outside.codes == ["not-a-repository"] and "needs the ledger" in outside.message
    repo.git("init", "../other")
    wrong = gatebot(*create, cwd=tmp_path / "other")
    assert wrong.code == 1 and f"the clone at {tmp_path / 'other'}" in wrong.message
    assert gatebot(*create, cwd=repo.path).code == 0
