import pytest

from gatebot.github.actions import checkout
from tests.support.fake_github import APP, APP_TOKEN, TOKEN, Fault
from tests.support.gated import BETTER, CHEAT, CONFIG, SAME, WORSE


def test_the_base_is_the_branch_tip_now_and_is_resolved_once(github, propose):
    run = propose(BETTER)
    tip = github.repo.commit("main", {"later.txt": "after the event"})
    run.plan()
    github.repo.commit("main", {"score": "1.0"})
    run.evaluate()
    verdict = run.report().json
    assert (verdict["status"], verdict["base"]) == ("pass", tip)


def test_a_rerun_follows_a_changed_base_branch(github, propose):
    github.repo.commit("lax", {"gatebot.toml": CONFIG + "[scope]\nbranches = []"})
    run = propose(CHEAT, base="lax")
    github.pulls[1]["base"] = "main"
    assert run.all().code == 1


def test_a_tag_cannot_pose_as_the_base_branch(github, propose):
    run = propose(BETTER)
    github.repo.git("tag", "main", "evolve/change")
    run.plan()
    assert run.planned["base"] == github.repo.git("rev-parse", "refs/heads/main")


@pytest.mark.parametrize(("commits", "shallow"), [(1, "true"), (6, "false")])
def test_changed_files_737_history_is_fetched_only_as_far_as_the_merge_needs(
    github, propose, monkeypatch, commits, shallow
):
    monkeypatch.setattr(checkout, "USUAL_DEPTH", 4)
    for number in range(5):
        github.repo.commit("main", {"old.txt": str(number)})
    run = propose(BETTER)
    for number in range(commits):
        github.repo.commit("main", {"new.txt": str(number)})
    assert run.all().code == 0
    assert run.git("rev-parse", "--is-shallow-repository") == shallow


def test_a_full_clone_with_stored_credentials_works_and_stays_full(github, propose):
    run = propose(BETTER)
    run.checkout()
    run.git("config", f"http.{github.url}/.extraheader", "AUTHORIZATION: basic stored")
    assert run.job("plan", "plan").code == 0
    assert run.git("rev-parse", "--is-shallow-repository") == "false"


def test_the_token_is_left_nowhere(github, propose):
    run = propose(BETTER)
    log = run.plan().log + run.evaluate().log
    encoded = github.log[-1].headers["Authorization"].removeprefix("Basic ")
    stored = b"".join(path.read_bytes() for path in run.home.rglob("*") if path.is_file())
    for secret in (TOKEN, encoded):
        assert secret.encode() not in stored + log.encode()


def test_a_refused_fetch_is_explained(github, propose):
    github.faults.append(Fault("GET", "info/refs", 403))
    assert propose(BETTER).all().codes == ["fetch-failed"]


def test_out_of_scope_passes_without_a_run_or_a_comment(github, propose):
    run = propose(CHEAT, branch="fix/typo", author=None)
    ran = run.all()
    assert run.needs["plan"]["outputs"].items() >= {"plan": "out-of-scope", "evaluate": "false"}.items()
    assert (ran.code, ran.json["coverage"]["skipped"], github.comments) == (0, "out-of-scope", [])
    assert ran.summary.strip()


def test_the_head_cannot_take_itself_out_of_scope(propose):
    assert propose({"gatebot.toml": CONFIG + "[scope]\nbranches = []"}).all().code == 1


@pytest.mark.parametrize(
    ("scope", "files", "code"),
    [
        ('authors = ["AGENT"]', SAME, 1),
        ('hold = ["fix/*"]', SAME, 0),
        ('others = "hold"', WORSE, 1),
        ('others = "protect"', WORSE, 0),
        ('others = "protect"', CHEAT, 1),
    ],
)
def test_the_scope_sets_what_is_asked(github, propose, scope, files, code):
    github.repo.commit("main", {"gatebot.toml": f"{CONFIG}[scope]\n{scope}"})
    ran = propose(files, branch="fix/it").all()
    assert (ran.code, len(github.comments)) == (code, 1)


def test_a_base_without_a_policy_has_the_default_scope(github, propose):
    github.repo.commit("main", {"gatebot.toml": None})
    assert propose(SAME, branch="fix/typo").all().code == 0
    assert propose(BETTER).all().code == 2


@pytest.mark.parametrize(("state", "code"), [("open", 1), ("closed", 0)])
def test_a_twin_on_any_page_brings_its_stricter_scope(github, propose, start, state, code):
    propose(CHEAT)
    github.pulls[1]["state"] = state
    for _ in range(120):
        github.open_pull("main")
    github.repo.git("branch", "innocent", "evolve/change")
    assert start(github.open_pull("innocent")).all().code == code


def test_a_twin_against_a_lax_base_cannot_turn_the_shared_check_green(github, propose, start):
    github.repo.commit("lax", {"gatebot.toml": CONFIG + "[scope]\nbranches = []"})
    propose(CHEAT)
    ran = start(github.open_pull("evolve/change", base="lax")).all()
    assert (ran.code, ran.codes) == (1, ["shared-head"])


def test_without_the_list_of_pull_requests_nothing_is_out_of_scope(github, propose):
    github.faults.append(Fault("GET", "/pulls$", 500))
    ran = propose(SAME, branch="fix/typo").all()
    assert (ran.code, ran.codes) == (2, ["github-failed"])


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("push", {}),
        ("pull_request_review", None),
        ("pull_request", {"pull_request": None}),
        ("merge_group", {"merge_group": {"head_ref": "refs/heads/main", "head_sha": "", "base_sha": ""}}),
    ],
)
def test_an_event_that_is_not_handled_never_passes(github, start, name, event):
    run = start(github.open_pull("main") if event is None else event, name)
    assert run.plan().codes == ["unsupported-event"]
    run.needs["plan"] = {"result": "success", "outputs": {"plan": "out-of-scope"}}
    ran = run.report()
    assert (ran.code, ran.codes, ran.outputs["status"]) == (2, ["unsupported-event"], "error")


def test_outside_actions_it_points_to_the_local_command(gatebot):
    ran = gatebot("github", "plan", "run")
    assert ran.code == 2
    assert "gatebot gate" in ran.text


@pytest.fixture
def enqueue(github, propose, start):
    """Queue a pull request behind another, which the base branch does not have yet."""

    def run(files, smuggled=None, **pull):
        propose(files, **pull)
        base = github.repo.commit("ahead", {"ahead.txt": "queued first"})
        branch = f"gh-readonly-queue/main/pr-1-{base}"
        head = github.repo.commit(branch, files | (smuggled or {}), "Squashed", start="ahead")
        group = {"head_ref": f"refs/heads/{branch}", "head_sha": head, "base_sha": base}
        return start({"merge_group": group}, "merge_group")

    return run


def test_paths_filter_280_in_the_queue_no_harm_is_enough(github, enqueue):
    run = enqueue(SAME)
    ran = run.all()
    assert (ran.code, ran.json["metrics"][0]["goal"], github.comments) == (0, "hold", [])
    assert run.planned["base"] == github.repo.git("rev-parse", "ahead")


def test_in_the_queue_the_holdout_is_not_used(github, enqueue):
    holdout = f'holdout = {{ source = "/srv/holdout.jsonl", digest = "sha256:{"0" * 64}" }}'
    config = CONFIG.replace("rounds = 1", f"rounds = 1\n{holdout}")
    github.repo.commit("main", {"gatebot.toml": f"{config}[confirm]\n"})
    ran = enqueue(SAME).all()
    assert (ran.code, ran.json["confirmation"]) == (0, None)


def test_in_the_queue_harm_blocks_and_says_so(github, enqueue):
    assert (enqueue(WORSE).all().code, len(github.comments)) == (1, 1)


def test_in_the_queue_scope_comes_from_the_pull_request(enqueue):
    assert enqueue(WORSE, branch="fix/it").all().json["coverage"]["skipped"] == "out-of-scope"


def test_in_the_queue_the_trailer_comes_from_the_pull_request(enqueue):
    ran = enqueue(CHEAT, message="Trim\n\nEval-Change-Approved: A Maintainer").all()
    assert (ran.code, ran.json["protected"]["approval"]["by"]) == (0, "A Maintainer")


def test_in_the_queue_an_approval_by_comment_comes_from_the_pull_request(github, enqueue):
    github.repo.commit("main", {"gatebot.toml": CONFIG.replace("trailer", "comment")})
    run = enqueue(CHEAT)
    github.add_comment(1, f"/gatebot approve {run.all().json['protected']['digest']}", "maintainer")
    assert run.all().json["status"] == "pass"


def test_in_the_queue_an_app_posts_the_required_status(github, enqueue):
    run = enqueue(SAME, branch="fix/it")
    run.token, run.variables = f"{TOKEN} {APP_TOKEN}", {"GATEBOT_APP_SLUG": APP}
    assert github.status(run.all().json["head"])["creator"] == {"login": f"{APP}[bot]"}


def test_a_queue_commit_with_more_than_the_pull_request_is_refused(enqueue):
    ran = enqueue(SAME, smuggled=WORSE).all()
    assert (ran.code, ran.codes) == (2, ["queue-mismatch"])
