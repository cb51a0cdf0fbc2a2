"""What `doctor` ends with: what a pass would prove, what it would not rule out, and the next step."""

import json
import re
import shlex
import shutil

import pytest

from tests.support.project import lines

TOP = '[scope]\nothers = "hold"\n[protect]\npaths = ["evals/**"]\n'
RUN = '[suites.s]\nrun = "true"\n'
CASES = f'{RUN}cases = "evals/cases.jsonl"\n'
GRADED = f'{CASES}grader = {{ run = "true", isolated = true }}\n'
TARGET = 'metrics.m = { goal = "improve", margin = 0 }\n'
SPLIT = 'split = "evals/split.json"\n'
OUTSIDE = f'holdout = {{ source = "https://example.invalid/h", digest = "sha256:{"0" * 64}" }}\n'
CONFIRM = "[confirm]\n"
KEY = {"GATEBOT_HOLDOUT_KEY": "k" * 32}


def exam(text, count=30, top=TOP):
    return {
        "gatebot.toml": top + text,
        "evals/cases.jsonl": lines({"id": str(n), "input": n, "expected": n} for n in range(count)),
        "evals/split.json": json.dumps({str(n): "holdout" if n % 2 else "visible" for n in range(count)}),
    }


@pytest.mark.parametrize(
    ("text", "proven", "doubts", "step"),
    [
        ("", [], ["made the system worse"], "Describe a suite"),
        (RUN + 'metrics.m = { goal = "watch" }', [], ["made the system worse"], "gatebot calibrate"),
        (
            RUN + 'metrics.m = { goal = "hold", margin = 0 }',
            ["s/m lost no more than the margin"],
            ["forged s/m", "improved nothing"],
            "GITHUB_TOKEN",
        ),
        (GRADED + TARGET, ["s/m improved."], ["no holdout", "luckiest"], "gatebot split seal"),
        (GRADED + TARGET + SPLIT, ["s/m improved."], ["never runs", "luckiest"], "Add a [confirm]"),
        (GRADED + TARGET + SPLIT + CONFIRM, ["improved", "again on its holdout"], ["author read"], "Replace"),
        (GRADED + TARGET + OUTSIDE + CONFIRM, ["improved", "again on its holdout"], [], "GITHUB_TOKEN"),
        (
            GRADED + TARGET + OUTSIDE + CONFIRM + 'goal = "hold"',
            ["improved", "no clear harm on its holdout"],
            ["only the visible cases"],
            "GITHUB_TOKEN",
        ),
        (
            GRADED.replace("true }", "false }") + TARGET + OUTSIDE + "network = true\n" + CONFIRM,
            ["improved", "again on its holdout"],
            ["planted", "has the network"],
            "`isolated = true`",
        ),
        (
            RUN
            + 'format = "go"\n'
            + TARGET.replace(".m", ".seconds").replace("0 }", '0, each = "id" }')
            + CONFIRM,
            ["or in one slice", "again in fresh rounds"],
            ["no holdout", "forged s/seconds"],
            "docs/speed.md",
        ),
        (
            CASES + 'grader = "same"\n' + TARGET.replace(".m", ".cpu_seconds") + CONFIRM,
            ["improved", "s/same lost no more", "s/same stayed within bounds", "fresh rounds"],
            ["GATEBOT_SEED"],
            "GITHUB_TOKEN",
        ),
    ],
)
def test_it_claims_what_the_configuration_gives_and_no_more(doctor, text, proven, doubts, step):
    found = doctor(exam(text)).json
    said = [doubt for doubt in found["does_not_rule_out"] if not doubt.startswith("Less was asked")]
    for part, sentence in zip(["No protected file", *proven, *doubts], found["proves"] + said, strict=True):
        assert part in sentence
    assert len(found["proves"]) == len(proven) + 1 and step in found["next"]


def test_a_fresh_set_up_is_led_to_its_recipe(doctor):
    found = doctor().json
    assert "#>" in found["next"] and "nothing was checked" in found["does_not_rule_out"][-1]


def test_a_failed_check_comes_first_and_the_conclusion_last(doctor, repo, gatebot):
    found = doctor(exam(GRADED + TARGET + '[sandbox]\nmode = "off"')).json
    assert "no sandbox" in found["does_not_rule_out"][0] and "Remove that setting" in found["next"]
    assert gatebot("doctor", cwd=repo.path).stdout.endswith(f"\nNext: {found['next']}\n")


def test_cases_that_do_not_load_prove_nothing(doctor):
    found = doctor(exam(GRADED + TARGET) | {"evals/cases.jsonl": "{"}).json
    assert found["proves"] == [] and "evals/cases.jsonl" in found["next"]


def test_too_few_cases_are_not_sealed_yet(doctor):
    assert doctor(exam(GRADED + TARGET, count=8)).json["next"].startswith("Grow evals/cases.jsonl from 8")


@pytest.fixture
def seal_as_told(doctor, repo, gatebot, write):
    """Take a next step that seals a holdout, and return doctor's answer after it."""

    def run(step):
        line, command = re.findall("`(.*?)`", step)
        write({"gatebot.toml": f"{TOP}{GRADED}{TARGET}{line}\n{CONFIRM}"})
        ran = gatebot(*shlex.split(command)[1:], cwd=repo.path, env=KEY)
        assert ran.code == 0, ran
        found = doctor().json
        assert found["proves"][-1] == "A gain in s showed again on its holdout."
        return found

    return run


def commit_all(repo):
    repo.git("add", "--all")
    repo.git("commit", "--message", "Add the cases")


def is_in_history(found):
    return any("git's history" in doubt for doubt in found["does_not_rule_out"])


def write_new_cases(write):
    write({"new.jsonl": lines({"id": str(n), "input": n, "expected": n} for n in range(30, 39))})


def test_cases_that_were_never_committed_are_sealed(doctor, seal_as_told):
    assert not is_in_history(seal_as_told(doctor(exam(GRADED + TARGET + CONFIRM)).json["next"]))


def test_committed_cases_need_new_ones_for_a_holdout(doctor, repo, write, seal_as_told):
    write(exam(GRADED + TARGET + CONFIRM))
    commit_all(repo)
    write_new_cases(write)
    assert not is_in_history(seal_as_told(doctor().json["next"]))


def test_a_holdout_that_history_has_is_replaced(doctor, repo, write, seal_as_told):
    step = doctor(exam(GRADED + TARGET + CONFIRM)).json["next"]
    commit_all(repo)
    found = seal_as_told(step)
    assert is_in_history(found)
    write_new_cases(write)
    assert not is_in_history(seal_as_told(found["next"]))


def test_a_repository_without_workflows_is_led_to_a_local_loop(doctor, repo):
    shutil.rmtree(repo.path / ".github")
    assert "#>" in doctor().json["next"]
    ran = doctor(exam(GRADED + TARGET + OUTSIDE + CONFIRM, top='protect.paths = ["evals/**"]\n'))
    assert ran.code == 0 and "gatebot try" in ran.json["next"]
    assert not any("[scope]" in doubt for doubt in ran.json["does_not_rule_out"])
