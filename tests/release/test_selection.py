import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from gatebot.release.selection import select_release
from gatebot.release.signing import sign_statement


@pytest.fixture
def choose(gatebot, passed, keys, tmp_path):
    """Stable expires a day before the candidate."""
    said = passed.statement.predicate
    older = passed.statement.replace(predicate=said.replace(valid_until=said.valid_until - timedelta(days=1)))
    (tmp_path / "stable.json").write_bytes(
        sign_statement(older, (keys / "ed25519.pem").read_bytes(), passed.at)
    )
    (tmp_path / "candidate.json").write_bytes(passed.signed.read_bytes())

    def choose(*flags, days=0, key="ed25519"):
        files = ("--candidate", "candidate.json", "--stable", "stable.json", "--state", "state.json")
        at = (passed.at + timedelta(days=days)).isoformat()
        return gatebot("release", "select", *files, "--key", keys / f"{key}.pub", "--at", at, *flags)

    return choose


def transitions(folder):
    recorded = json.loads((folder / "state.json").read_text())["transitions"]
    return [(each["selected"], each["cause"] and each["cause"]["code"]) for each in recorded]


def test_an_expired_candidate_gives_way_to_stable_of_any_age_once(choose, tmp_path):
    assert choose().stdout == "candidate.json\n"
    assert not (tmp_path / "state.json").exists()
    assert [choose("--json", days=days).json["recorded"] for days in (8, 9)] == [True, False]
    ran = choose(days=900)
    assert (ran.code, ran.stdout) == (0, "stable.json\n") and "expired" in ran.stderr
    assert transitions(tmp_path) == [("stable", "evidence-expired")]


def test_each_failing_candidate_and_each_recovery_is_recorded(choose, passed, tmp_path):
    candidate = tmp_path / "candidate.json"
    (tmp_path / "state.json").touch()
    candidate.unlink()
    assert choose().stdout == "stable.json\n"
    candidate.write_text(passed.statement.to_json())
    assert choose().stdout == "stable.json\n"
    candidate.write_bytes(passed.signed.read_bytes())
    assert choose().stdout == choose().stdout == "candidate.json\n"
    expected = [("stable", "unreadable-file"), ("stable", "unsigned-release"), ("candidate", None)]
    assert transitions(tmp_path) == expected


def test_nothing_is_served_if_stable_fails_too(choose, tmp_path):
    ran = choose("--json", key="other")
    assert (ran.code, ran.codes) == (1, ["no-release"])
    assert choose("--json", key="rsa").codes == ["invalid-key"]
    assert not (tmp_path / "state.json").exists()


def test_a_state_file_that_does_not_load_is_kept_and_stops_no_deployment(choose, tmp_path):
    (tmp_path / "state.json").write_text("someone else's")
    ran = choose(days=8)
    assert (ran.code, ran.stdout) == (0, "stable.json\n") and str(tmp_path / "state.json") in ran.stderr
    said = choose("--json").json
    assert (said["selected"], said["recorded"], said["state_error"]["code"]) == (
        "candidate",
        False,
        "invalid-document",
    )
    assert (tmp_path / "state.json").read_text() == "someone else's"


def test_concurrent_callers_record_one_transition(passed, keys, tmp_path):
    start, pems = threading.Barrier(8), [(keys / "ed25519.pub").read_bytes()]

    def call(_):
        start.wait()
        return select_release(
            passed.signed, passed.signed, pems, tmp_path / "state.json", passed.at + timedelta(days=8)
        )

    with ThreadPoolExecutor(8) as pool:
        assert sum(selection.recorded for selection in pool.map(call, range(8))) == 1
    assert len(transitions(tmp_path)) == 1
