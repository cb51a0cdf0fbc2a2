"""The cases of tests/data/protect-cases.json, through the command line."""

import json

import pytest

from tests.support.needs import DATA

PROTECTION = json.loads((DATA / "protect-cases.json").read_text())


@pytest.mark.parametrize("case", PROTECTION["cases"], ids=lambda case: case["name"])
def test_protect_gives_the_expected_exit_code(case, repo, gatebot):
    base_files = PROTECTION["base_files"] | case["base"]
    repo.commit("main", {path: text for path, text in base_files.items() if text is not None})
    for branch, commits in (("branch", case["branch"]), ("main", case["main_after_fork"])):
        for message, files in commits:
            repo.commit(branch, files, message)

    ran = gatebot("protect", "main", "branch", "--json", cwd=repo.path, env=case["env"])

    assert ran.code == case["exit"], (case["name"], ran)
    assert ran.json["status"] == ("pass", "blocked", "error")[case["exit"]]
