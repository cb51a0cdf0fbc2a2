"""Runs the commands in an example's README, as typed."""

import os
import re
import subprocess
from pathlib import Path

from tests.support.needs import ROOT, program
from tests.support.repository import IDENTITY


def run_readme(example, folder, tmp_path):
    """Run them with the `folder` that they copy the example to moved under `tmp_path`."""
    page = (ROOT / "examples" / example / "README.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    path = f"{Path(program('gatebot')).parent}:{os.environ['PATH']}"
    return subprocess.run(
        ["sh", "-ec", script.replace(folder, str(tmp_path / example))],
        cwd=ROOT,
        env=os.environ | IDENTITY | {"PATH": path, "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
