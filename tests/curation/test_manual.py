"""The examples of docs/cases.md, run as typed."""

import os
import re
import subprocess
from pathlib import Path

from tests.support.needs import ROOT, program
from tests.support.repository import IDENTITY


def test_the_examples_print_what_the_page_shows(tmp_path):
    page = (ROOT / "docs/cases.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    [shown] = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    path = f"{Path(program('gatebot')).parent}:{os.environ['PATH']}"
    environment = os.environ | IDENTITY | {"PATH": path}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith(shown)
    assert "To run it, give a suite" in done.stdout.splitlines()[-1]
