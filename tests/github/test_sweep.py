import time
from datetime import UTC, datetime, timedelta

import pytest

from gatebot.freshness.evidence import compute_fingerprint
from gatebot.github.api.statuses import EvidenceRecord
from gatebot.github.publishing.freshness_comment import FRESHNESS_MARKER
from gatebot.github.steps import freshness
from gatebot.model.verdict import Verdict
from tests.support.fake_github import BOT, GRAPHQL, Fault
from tests.support.gated import BETTER, CONFIG, FILES, SAME

URL = "https://github.example/acme/search/actions/runs/7"
FINGERPRINTS = []  # of a pass on the usual base, which is the same in every test


@pytest.fixture
def record(github, gate):
    """Post what the gate posts for a pass."""
    if not FINGERPRINTS:
        FINGERPRINTS.append(compute_fingerprint(Verdict.model_validate_json(gate(BETTER).stdout)))
    first = github.repo.git("rev-parse", "main")

    def post(head, days=0, base=first, author=BOT):
        evidence = EvidenceRecord(base, datetime.now(UTC) - timedelta(days=days), FINGERPRINTS[0])
        github.add_status(head, "gatebot/evidence", "success", str(evidence), URL, author)
        github.add_status(head, "gatebot", "success", "Passed.", URL, author)

    return post


@pytest.fixture
def passed(github, record):
    """Open a pull request that has passed, and return its head."""

    def run(days=0, files=None, prefix="evolve", **pull):
        branch = f"{prefix}/pull-{len(github.pulls) + 1}"
        head = github.repo.commit(branch, files or {branch: "a file of its own"})
        github.open_pull(branch, **pull)
        record(head, days)
        return head

    return run


def states(github, *heads):
    return [github.status(head)["state"] for head in heads]


def test_stale_fails_fresh_stays_and_a_second_sweep_writes_nothing(github, passed, sweep, waits):
    heads = [passed(), passed(days=8), passed(files=BETTER)]
    github.repo.commit("main", {"score": "0.6"})
    ran = sweep()
    assert (ran.code, states(github, *heads)) == (0, ["success", "failure", "failure"])
    assert [path.split("/")[1] for path in github.writes] == ["statuses"] * 2 + ["issues"] * 3
    assert waits == [1] * 4
    assert "Stale: #2, #3." in ran.summary
    for comment in github.comments:
        print(comment["body"])
        assert all(part in comment["body"] for part in ("Evaluated at", "Valid until", "30 unchanged", URL))

    github.log.clear()
    github.repo.commit("main", SAME)
    assert (sweep().json["stale"], github.api_log) == ([2, 3], [])


def test_the_comment_counts_cases_and_names_none(github, passed, sweep):
    passed(files={"@everyone <b>|": "a"})
    cases = FILES["evals/cases.jsonl"].replace('"q1"', '"secret"').replace('"input": 2}', '"input": -2}')
    github.repo.commit("main", {"evals/cases.jsonl": cases, "@everyone <b>|": "b"})
    sweep()
    body = github.comments[0]["body"]
    assert "1 added, 1 removed, 1 changed, 28 unchanged" in body
    assert r"`@everyone` \<b\>\|" in body
    assert "secret" not in body


def test_two_hundred_pull_requests_take_four_pages_and_two_fetches(github, passed, sweep):
    for _ in range(197):
        github.open_pull("main")
    heads = [passed(days=8) for _ in range(3)]
    sweep()
    paths = [request.path for request in github.log]
    assert states(github, *heads) == ["failure"] * 3
    assert (paths.count(GRAPHQL), sum(path.endswith("/info/refs") for path in paths)) == (4, 2)


def test_only_the_gate_s_own_record_counts(github, passed, record, sweep):
    old = passed(days=8)
    record(old, author="github-actions")
    github.add_comment(1, f"{FRESHNESS_MARKER}\nfresh", author="agent")
    record(github.repo.commit("evolve/forged", SAME), days=8, author="agent")
    github.open_pull("evolve/forged")
    ran = sweep()
    assert (ran.json["stale"], states(github, old)) == ([1], ["failure"])
    assert [comment["issue"] for comment in github.comments] == [1, 1]


def test_scope_and_base_are_each_pull_request_s_own(github, passed, sweep):
    heads = [passed(days=8, prefix="fix"), passed(base="release"), passed()]
    heads.append(passed(days=8, prefix="fix", author="agent[bot]", base="release"))
    github.repo.commit("release", {"gatebot.toml": CONFIG + '[scope]\nauthors = ["agent[bot]"]'})
    sweep()
    assert states(github, *heads) == ["success", "failure", "success", "failure"]


def test_a_shared_head_gets_the_worst_finding_once(github, passed, sweep):
    head = passed()
    github.repo.commit("release", {"evals/more": "exam"})
    github.open_pull("evolve/pull-1", base="release")
    sweep()
    sweep()
    assert (states(github, head), len(github.statuses)) == (["failure"], 3)


def test_stale_evidence_is_never_revived(github, passed, sweep):
    head = passed()
    github.repo.commit("main", {"evals/more": "exam"})
    sweep()
    github.repo.commit("main", {"evals/more": None})
    sweep()
    assert states(github, head) == ["failure"]
    assert "is stale" in github.comments[0]["body"]


@pytest.mark.parametrize("verdict", ["success", "failure"])
def test_a_verdict_that_lands_during_the_sweep_is_restored(github, passed, record, sweep, verdict):
    head = passed(days=8)

    def land(request):
        if request.method == "POST" and "/statuses/" in request.path and len(github.statuses) == 2:
            time.sleep(1 - time.time() % 1)  # a record is stamped in whole seconds
            record(head)
            if verdict == "failure":
                github.add_status(head, "gatebot/evidence", "failure", "No passing evidence.", URL)

    github.before = land
    sweep()
    assert (states(github, head), github.comments) == ([verdict], [])
    assert "Stale" not in github.status(head)["description"]


def test_an_outage_fails_the_status_only_until_the_next_sweep(github, passed, sweep):
    head = passed()
    github.faults.append(Fault("GET", "info/refs", 500))
    assert (sweep().codes, states(github, head)) == (["fetch-failed"], ["error"])
    github.faults.clear()
    assert (sweep().code, states(github, head)) == (0, ["success"])


def test_bad_pull_requests_do_not_stop_the_rest(github, passed, record, sweep):
    refused, gone, lost, _, damaged, fresh = [
        *(passed(days=8), passed(base="deleted"), passed()),
        *(passed(), passed(days=8), passed()),
    ]
    github.faults.append(Fault("POST", refused, 422))
    record(lost, base="f" * 40)
    github.pulls[4]["fault"], github.pulls[5]["fault"] = "number", "commits"
    ran = sweep()
    assert states(github, gone, lost, damaged, fresh) == ["error", "error", "failure", "success"]
    assert (ran.code, len(ran.codes)) == (2, 4)


def test_the_next_sweep_does_what_the_write_limit_deferred(github, passed, sweep, monkeypatch):
    monkeypatch.setattr(freshness, "MAX_WRITES", 2)
    heads = [passed(days=8) for _ in range(3)]
    ran = sweep()
    assert (ran.codes, ran.json["deferred_statuses"], github.comments) == (["sweep-deferred"], [3], [])
    ran = sweep()
    assert (ran.code, ran.json["deferred_comments"], states(github, *heads)) == (0, [2, 3], ["failure"] * 3)
    assert "Comment left for the next sweep by the token's limits: #2, #3." in ran.summary


def test_comments_leave_the_last_requests_to_the_gate(github, passed, sweep):
    head = passed(days=8)
    github.remaining = 150
    assert (sweep().json["deferred_comments"], states(github, head)) == ([1], ["failure"])


def test_a_lasting_rate_limit_ends_the_writing(github, passed, sweep):
    passed(days=8), passed(days=8)
    github.faults.append(Fault("POST", "/statuses", 403, headers={"Retry-After": "3000"}))
    assert (sweep().json["deferred_statuses"], len(github.writes)) == ([1, 2], 1)


def test_a_refusal_with_status_200_is_not_an_empty_list(github, sweep):
    body = {"data": None, "errors": [{"type": "FORBIDDEN", "message": "Resource not accessible"}]}
    github.faults.append(Fault("POST", GRAPHQL, 200, body=body))
    ran = sweep()
    assert (ran.code, "Resource not accessible" in ran.message) == (2, True)


@pytest.mark.parametrize("protected", [False, True])
def test_only_a_base_that_requires_the_check_may_run_its_export(github, passed, sweep, tmp_path, protected):
    head, trace = passed(base="other"), tmp_path / "ran"
    export = f'{{ run = "touch {trace}; cat evals/cases.jsonl" }}'
    github.repo.commit("other", {"gatebot.toml": CONFIG.replace('"evals/cases.jsonl"', export)})
    checks = {
        "strict_required_status_checks_policy": True,
        "required_status_checks": [{"context": "gatebot"}],
    }
    required = {"type": "required_status_checks", "parameters": checks}
    github.rules["other"] = [{"type": "non_fast_forward"}] + [
        required
    ] * protected  # the ledger has the first
    assert sweep().codes == ([] if protected else ["untrusted-base"])
    assert (trace.exists(), states(github, head)) == (protected, ["failure" if protected else "error"])
