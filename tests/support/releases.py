"""Fixtures: signing keys, and one passing run with its signed artifact."""

import os
import subprocess
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from gatebot import pipeline
from gatebot.cli.progress import show_progress
from gatebot.git import Repository
from gatebot.plan.freeze import PlanOptions
from gatebot.release.signing import sign_statement
from gatebot.release.statement import create_release
from gatebot.run_folder import RunFolder
from tests.support import gated
from tests.support.needs import program
from tests.support.repository import Repo

ALGORITHMS = {
    "ed25519": ["-algorithm", "ed25519"],
    "other": ["-algorithm", "ed25519"],
    "p256": ["-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256"],
    "p384": ["-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-384"],
    "rsa": ["-algorithm", "RSA", "-pkeyopt", "rsa_keygen_bits:1024"],
}


@pytest.fixture(scope="session")
def openssl():
    return lambda *arguments: subprocess.run([program("openssl"), *map(str, arguments)], capture_output=True)


@pytest.fixture(scope="session")
def keys(tmp_path_factory, openssl):
    """A folder with NAME.pem and NAME.pub for each algorithm."""
    folder = tmp_path_factory.mktemp("keys")
    for name, flags in ALGORITHMS.items():
        openssl("genpkey", *flags, "-out", folder / f"{name}.pem").check_returncode()
        openssl("pkey", "-in", folder / f"{name}.pem", "-pubout", "-out", folder / f"{name}.pub")
    return folder


@pytest.fixture(scope="session")
def passed(tmp_path_factory, keys):
    """One passing run and its artifact. Tests copy what they change."""
    root = tmp_path_factory.mktemp("passed")
    with pytest.MonkeyPatch.context() as patch:  # `isolated` comes too late for a fixture that is shared
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("XDG_CACHE_HOME", str(root / "cache"))
        patch.delenv("GITHUB_ACTIONS", raising=False)
        repo = Repo(root / "repo")
        repo.commit("main", gated.FILES)
        repo.commit("topic", gated.BETTER)
        folder = RunFolder(root / "run")
        with show_progress() as progress:
            verdict = pipeline.gate(
                Repository.open(repo.path), "main", "topic", folder, PlanOptions(), progress
            )
    assert verdict.status == "pass", verdict.reasons
    built = root / "app.whl"
    built.write_bytes(b"built from the tree")
    now = datetime.now(UTC)
    statement = create_release(folder, now, [built])
    signed = root / "signed.json"
    signed.write_bytes(sign_statement(statement, (keys / "ed25519.pem").read_bytes(), now))
    return SimpleNamespace(
        repo=repo, run=folder.path, verdict=verdict, built=built, statement=statement, signed=signed, at=now
    )
