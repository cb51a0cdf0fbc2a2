import os
import re
import subprocess

import pytest

from gatebot.protect.approval import find_trailers
from gatebot.protect.instructions import list_approval_instructions
from tests.support.needs import program
from tests.support.repository import IDENTITY


@pytest.fixture
def keys(tmp_path):
    for name in ("maintainer", "stranger"):
        subprocess.run(
            [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True
        )
    return tmp_path


@pytest.fixture
def pull(repo, gatebot, keys):
    return Pull(repo, gatebot, keys)


class Pull:
    """A pull request that edits the exam."""

    def __init__(self, repo, gatebot, keys):
        self.repo, self.keys = repo, keys
        self.check = lambda: gatebot("protect", "main", "topic", "--json", cwd=repo.path)
        config = '[protect]\npaths = ["evals"]\nsigners = "signers"'
        repo.commit("main", {"gatebot.toml": config, "signers": self.line("maintainer")})
        repo.commit("topic", {"evals/gold": "2"})

    def line(self, name, options=""):
        return f"{name}@example.invalid {options} {(self.keys / f'{name}.pub').read_text()}"

    def trailer(self):
        return f"approve\n\nEval-Change-Digest: {self.check().json['protected']['digest']}\n"

    def sign(self, name, message=None):
        self.repo.checkout("topic")
        settings = ("-c", "gpg.format=ssh", "-c", f"user.signingkey={self.keys / name}")
        self.repo.git(*settings, "commit", "-S", "--allow-empty", "-m", message or self.trailer())

    def rewrite(self, edit):
        raw = edit(self.repo.git("cat-file", "commit", "topic") + "\n").encode()
        commit = self.repo.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=raw)
        self.repo.git("update-ref", "refs/heads/topic", commit)

    def refusal(self):
        ran = self.check()
        assert (ran.code, ran.codes) == (1, ["protected-change"])
        return ran.message


def type_the_advice(pull, home):
    typed = re.search(r"`(git .*?)`", pull.check().json["reasons"][0]["advice"])[1]
    pull.repo.checkout("topic")
    environment = os.environ | IDENTITY | {"HOME": str(home)}
    subprocess.run(["sh", "-ec", typed], cwd=pull.repo.path, env=environment, check=True)


def test_typing_the_advice_approves(pull, tmp_path):
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/id_ed25519").symlink_to(pull.keys / "maintainer")
    type_the_advice(pull, tmp_path)
    verdict = pull.check().json
    assert (verdict["status"], verdict["coverage"]["approval"]) == ("pass", "authenticated")
    assert verdict["protected"]["approval"] == {"method": "signature", "by": "maintainer@example.invalid"}


def test_the_advice_for_a_trailer_needs_a_real_name(pull, tmp_path):
    pull.repo.commit("main", {"gatebot.toml": '[protect]\npaths = ["evals"]\napprovals = ["trailer"]'})
    type_the_advice(pull, tmp_path)
    assert "is not a name" in pull.refusal()
    pull.repo.git("config", "user.name", "Reviewer")
    type_the_advice(pull, tmp_path)
    assert pull.check().json["coverage"]["approval"] == "recorded"


def test_a_comment_is_offered_as_one_line():
    (way,) = list_approval_instructions(["comment"], "abc")
    assert way.block() == "/gatebot approve abc"


def test_signers_saved_on_windows(pull):
    pull.repo.commit("main", {"signers": "\ufeff" + pull.line("maintainer").replace("\n", "\r\n")})
    pull.sign("maintainer")
    assert pull.check().json["protected"]["approval"]["by"] == "maintainer@example.invalid"


def test_a_key_that_only_the_head_and_the_user_trust(pull):
    pull.repo.commit("topic", {"signers": pull.line("stranger")})
    pull.repo.git("config", "gpg.ssh.allowedSignersFile", str(pull.repo.path / "signers"))
    pull.sign("stranger")
    pull.repo.git("verify-commit", "topic")
    assert "no key that the base's signers allows" in pull.refusal()


@pytest.mark.parametrize("options", ['namespaces="file"', 'valid-before="20260102"'])
def test_a_key_that_is_restricted_or_has_expired(pull, options):
    pull.repo.commit("main", {"signers": pull.line("maintainer", options)})
    pull.sign("maintainer")  # dated 2026-01-01
    assert "no key" in pull.refusal()


def test_an_edit_after_signing(pull):
    stale = pull.trailer()
    pull.repo.commit("topic", {"evals/gold": "3"})
    pull.sign("maintainer", stale)
    assert "not the digest of these changes" in pull.refusal()


def test_a_signature_moved_to_another_message(pull):
    trailer = pull.trailer()
    pull.sign("maintainer", "unrelated")
    pull.rewrite(lambda raw: raw + trailer)
    assert "no key" in pull.refusal()


def test_a_gpg_signature_that_the_users_git_trusts(pull, tmp_path):
    gpg = tmp_path / "gpg"
    gpg.write_text(
        "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] GOODSIG 1 me\\n[GNUPG:] TRUST_ULTIMATE 0\\n'\n"
    )
    gpg.chmod(0o755)
    pull.repo.git("config", "gpg.program", str(gpg))
    pull.sign("maintainer")
    pull.rewrite(lambda raw: raw.replace("SSH SIGNATURE", "PGP SIGNATURE"))
    pull.repo.git("verify-commit", "topic")
    assert "not an SSH signature" in pull.refusal()


def test_unsigned(pull):
    pull.repo.commit("topic", {}, pull.trailer())
    assert "is not signed" in pull.refusal()


def test_a_signed_parent(pull):
    pull.sign("maintainer")
    pull.repo.commit("topic", {"src/a": ""})
    assert pull.refusal().endswith("evals/gold.")


def test_no_signers_file(pull):
    pull.repo.commit("main", {"signers": None})
    pull.sign("maintainer")
    assert "nobody can sign" in pull.refusal()


def test_the_head_cannot_turn_the_trailer_on(pull):
    pull.repo.commit(
        "topic", {"gatebot.toml": '[protect]\napprovals = ["trailer"]'}, "Eval-Change-Approved: Me"
    )
    assert 'does not have "trailer"' in pull.refusal()


def test_trailers():
    message = "x\n\neval-target : a \r\n Eval-Target: no\nEval-Target:\nb\u2028Eval-Target: no\nEval-Target:c"
    assert find_trailers(message, "Eval-Target") == ["a", "", "c"]
