"""Signing an artifact, and everything that must then fail to verify."""

import base64
import copy
import json
import shutil
from datetime import timedelta

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.errors import Blocked, GateError
from gatebot.model.schemas import DOCUMENTS, build_schema
from gatebot.release.signing import sign_statement
from gatebot.release.verification import verify_artifact
from tests.support import gated
from tests.support.repository import Repo

PAYLOAD_TYPE = "application/vnd.in-toto+json"


@pytest.fixture
def unsigned(passed, tmp_path):
    path = tmp_path / "release.json"
    path.write_text(passed.statement.to_json())
    return path


@pytest.fixture
def check(gatebot, keys, passed, tmp_path):
    def check(*flags, file=passed.signed, key="ed25519", cwd=tmp_path):
        return gatebot("release", "verify", file, "--key", keys / f"{key}.pub", "--json", *flags, cwd=cwd)

    return check


def refusal(document, keys, at):
    with pytest.raises(Blocked) as raised:
        verify_artifact(json.dumps(document).encode(), [(keys / "ed25519.pub").read_bytes()], at)
    return raised.value.code


def pae(payload, payload_type=PAYLOAD_TYPE):
    return b"DSSEv1 %d %b %d %b" % (len(payload_type), payload_type.encode(), len(payload), payload)


def edits(value):
    """Copies of a JSON value, each with one field changed or removed."""
    if not isinstance(value, dict | list):
        yield not value if isinstance(value, bool | None) else value + ("0" if isinstance(value, str) else 1)
        return
    for key in value if isinstance(value, dict) else range(len(value)):
        for edit in edits(value[key]):
            changed = copy.copy(value)
            changed[key] = edit
            yield changed
        without = copy.copy(value)
        del without[key]
        yield without


@pytest.mark.parametrize(
    ("key", "digest"), [("ed25519", []), ("p256", ["-digest", "sha256"]), ("p384", ["-digest", "sha384"])]
)
def test_openssl_accepts_the_signature(gatebot, keys, unsigned, check, openssl, tmp_path, key, digest):
    assert gatebot("release", "sign", unsigned, "--key", keys / f"{key}.pem").code == 0
    assert check(file=unsigned, key=key).code == 0
    envelope = json.loads(unsigned.read_text())
    jsonschema.validate(envelope, build_schema(DOCUMENTS["envelope-1"]))
    message, signature = tmp_path / "message", tmp_path / "signature"
    signature.write_bytes(base64.b64decode(envelope["signatures"][0]["sig"]))
    flags = [
        "-pubin",
        "-inkey",
        keys / f"{key}.pub",
        "-rawin",
        *digest,
        "-in",
        message,
        "-sigfile",
        signature,
    ]
    for tail, status in ((b"", 0), (b" ", 1)):
        message.write_bytes(pae(base64.b64decode(envelope["payload"]) + tail))
        assert openssl("pkeyutl", "-verify", *flags).returncode == status


def test_what_openssl_signed_verifies_if_it_is_a_release(passed, keys, openssl, tmp_path):
    def envelope(payload, payload_type=PAYLOAD_TYPE):
        (tmp_path / "message").write_bytes(pae(payload, payload_type))
        made = openssl(
            "pkeyutl", "-sign", "-inkey", keys / "ed25519.pem", "-rawin", "-in", tmp_path / "message"
        )
        text, sig = (base64.urlsafe_b64encode(part).decode() for part in (payload, made.stdout))
        return {"payload": text, "payloadType": payload_type, "signatures": [{"sig": sig}], "note": "ignored"}

    payload = passed.statement.to_json().encode()
    data = json.dumps(envelope(payload)).encode()
    assert verify_artifact(data, [(keys / "ed25519.pub").read_bytes()], passed.at) == passed.statement
    for other in (
        envelope(payload, "application/json"),
        envelope(payload.replace(b"urn:gatebot:release:1", b"urn:gatebot:release:2")),
        envelope(payload.replace(passed.verdict.tree.encode(), b"0" * 40, 1)),
    ):
        assert refusal(other, keys, passed.at) == "invalid-release"


def test_no_field_of_the_statement_can_be_changed(passed, keys):
    envelope = json.loads(passed.signed.read_text())
    statement = json.loads(base64.b64decode(envelope["payload"]))

    def holding(content):
        return envelope | {
            "payload": base64.b64encode(f"{json.dumps(content, indent=2)}\n".encode()).decode()
        }

    # Written back unchanged it is the same payload, so each refusal is down to its edit.
    assert holding(statement) == envelope
    codes = [refusal(holding(changed), keys, passed.at) for changed in edits(statement)]
    # Never invalid-release, which would mean that the payload was parsed first.
    assert len(codes) > 100 and set(codes) == {"bad-signature"}


def test_no_field_of_the_envelope_can_be_changed(passed, keys):
    envelope = json.loads(passed.signed.read_text())
    hintless = envelope | {"signatures": [{"sig": envelope["signatures"][0]["sig"]}]}  # DSSE allows it
    codes = {refusal(changed, keys, passed.at) for changed in edits(envelope) if changed != hintless}
    assert codes == {"bad-signature", "invalid-release", "unsigned-release"}


@given(st.data())
def test_a_damaged_file_is_refused_or_says_the_same(passed, keys, data):
    signed = passed.signed.read_bytes()
    place = data.draw(st.integers(0, len(signed)))
    damaged = (
        signed[:place] + data.draw(st.binary(max_size=3)) + signed[place + data.draw(st.integers(0, 3)) :]
    )
    try:
        assert verify_artifact(damaged, [(keys / "ed25519.pub").read_bytes()], passed.at) == passed.statement
    except Blocked as block:
        assert block.code in ("bad-signature", "invalid-release")


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"\xff", b"[" * 100_000], ids=["empty", "list", "bytes", "deep"]
)
def test_other_files_are_refused(check, unsigned, content):
    unsigned.write_bytes(content)
    ran = check(file=unsigned)
    assert (ran.code, ran.codes) == (1, ["invalid-release"])


def test_an_unsigned_artifact_never_verifies(check, unsigned):
    ran = check(file=unsigned)
    assert (ran.code, ran.codes) == (1, ["unsigned-release"])


def test_any_of_several_keys_will_do(check, keys):
    assert check(key="other").codes == ["bad-signature"]
    assert check("--key", keys / "ed25519.pub", key="p256").code == 0


def test_files_saved_on_windows_work(gatebot, keys, unsigned, tmp_path):
    def resaved(path):
        (tmp_path / path.name).write_bytes(
            b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").strip()
        )
        return tmp_path / path.name

    assert gatebot("release", "sign", resaved(unsigned), "--key", resaved(keys / "p256.pem")).code == 0
    assert gatebot("release", "verify", resaved(unsigned), "--key", resaved(keys / "p256.pub")).code == 0


def test_it_is_valid_from_the_plan_to_the_deadline(passed, keys, check):
    first, last, second = passed.verdict.created_at, passed.verdict.valid_until, timedelta(seconds=1)
    found = [check("--at", at.isoformat()).codes for at in (first - second, first, last, last + second)]
    assert found == [["not-yet-valid"], [], [], ["evidence-expired"]]
    assert check("--at", "next week").codes == ["usage"]
    with pytest.raises(Blocked, match="expired"):
        sign_statement(passed.statement, (keys / "ed25519.pem").read_bytes(), last + second)


def test_built_files_are_matched_by_content(passed, check, tmp_path):
    assert check("--subject", shutil.copy(passed.built, tmp_path / "downloaded")).code == 0
    (tmp_path / "app.whl").write_bytes(b"built from something else")
    assert check("--subject", passed.built, "--subject", "app.whl").codes == ["subject-mismatch"]


def test_a_squash_merge_verifies_only_onto_an_unmoved_base(passed, check, gatebot, keys, tmp_path):
    repo = Repo(shutil.copytree(passed.repo.path, tmp_path / "clone"))
    repo.commit("unmoved", gated.BETTER, "squashed")
    repo.commit("moved", gated.SAME)
    repo.commit("moved", gated.BETTER, "squashed")
    assert check("--ref", "unmoved", cwd=repo.path).code == 0
    ran = check("--ref", "moved", cwd=repo.path)
    assert ran.codes == ["tree-mismatch"] and "gate --release" in ran.json["reasons"][0]["advice"]

    run, file = tmp_path / "run", tmp_path / "tag.json"
    gatebot("gate", "--release", "main", "moved", "--out", run, cwd=repo.path)
    gatebot("release", "create", run, "--out", file)
    gatebot("release", "sign", file, "--key", keys / "ed25519.pem")
    assert check("--ref", "moved", file=file, cwd=repo.path).code == 0
    assert gatebot("freshness", file, "--against", "moved", cwd=repo.path).code == 0


def test_a_key_may_come_from_a_variable_and_signs_once(gatebot, keys, unsigned, check):
    command = ("release", "sign", unsigned, "--key-env", "KEY", "--json")
    assert gatebot(*command, env={"KEY": ""}).codes == ["invalid-key"]
    env = {"KEY": (keys / "ed25519.pem").read_text()}
    assert gatebot(*command, env=env).code == 0
    assert gatebot(*command, env=env).codes == ["already-signed"]
    assert check(file=unsigned).code == 0


def test_a_wrong_key_loses_nothing_and_is_never_shown(gatebot, keys, unsigned, openssl):
    pem, rsa, before = (keys / "p256.pem").read_text(), (keys / "rsa.pem").read_text(), unsigned.read_bytes()
    encrypted = openssl(
        "pkey", "-in", keys / "p256.pem", "-aes128", "-passout", "pass:secret"
    ).stdout.decode()
    env = {"CUT": pem[:-60], "FLAT": pem.replace("\n", "\\n"), "RSA": rsa, "ENCRYPTED": encrypted}
    for command, *flags in [
        *(("sign", "--key-env", name) for name in env),
        ("sign", "--key", pem),
        ("sign", "--key-env", pem),
        ("sign", "--key", keys / "p256.pub"),
        ("sign",),
        ("verify", "--key", pem),
        ("verify", "--key", keys / "p256.pem"),
        ("verify", "--key", keys / "rsa.pub"),
    ]:
        ran = gatebot("release", command, unsigned, "--verbose", *flags, env=env)
        assert ran.code == 2 and not any(key.splitlines()[1] in ran.text for key in (pem, rsa, encrypted)), (
            ran
        )
    assert unsigned.read_bytes() == before


def test_every_key_in_a_file_counts(passed, keys):
    other, right = ((keys / f"{name}.pub").read_bytes() for name in ("other", "ed25519"))
    both = b"\xef\xbb\xbf# old\n" + other + b"# new\r\n" + right.replace(b"\n", b"\r\n")
    assert verify_artifact(passed.signed.read_bytes(), [both], passed.at) == passed.statement
    with pytest.raises(GateError, match="Key 2 of 2"):
        verify_artifact(passed.signed.read_bytes(), [right + other[:50]], passed.at)


def test_an_empty_ref_is_a_usage_error(check):
    ran = check("--ref", "")
    assert (ran.code, ran.codes) == (2, ["usage"]) and "empty" in ran.message
