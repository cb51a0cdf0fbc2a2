"""The examples of docs/cases.md, run as typed."""

import re

from tests.support.manual import join_commands, run_script
from tests.support.needs import ROOT


def test_the_examples_print_what_the_page_shows(tmp_path):
    page = (ROOT / "docs/cases.md").read_text()
    [shown] = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    done = run_script(join_commands(page), tmp_path, tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith(shown)
    assert "To run it, give a suite" in done.stdout.splitlines()[-1]
