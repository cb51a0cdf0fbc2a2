"""Follows a page of the manual as a reader would."""

import os
import re
import subprocess
from pathlib import Path

from tests.support.needs import ROOT, program
from tests.support.repository import IDENTITY
from tests.support.sandboxes import require_bubblewrap

# A file under its name, or commands.
BLOCK = re.compile(r"^`([\w./]+)`:\n\n```\w+\n(.*?)```|^```sh\n(.*?)```", re.DOTALL | re.MULTILINE)


def follow_page(text, folder):
    """Write the page's files and type its commands, in order and in one shell. Return what each block printed.

    It stops at a command that fails, and at one that is marked "# exits 1" and does not.
    """
    require_bubblewrap()
    script = ""
    for name, content, commands in BLOCK.findall(text):
        if name:
            script += f"mkdir -p {Path(name).parent}\ncat > {name} <<'FILE'\n{content}FILE\n"
        else:
            script += commands.replace("   # exits 1", " && exit 9 || [ $? = 1 ]") + "echo @@@\n"
    (project := folder / "project").mkdir()
    done = run_script(script, project, folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.split("@@@\n")[:-1]


def run_readme(example, folder, tmp_path):
    """Type an example's commands, with the `folder` that they copy it to moved under `tmp_path`."""
    script = join_commands((ROOT / "examples" / example / "README.md").read_text())
    return run_script(script.replace(folder, str(tmp_path / example)), ROOT, tmp_path)


def join_commands(page):
    return "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))


def run_script(script, cwd, temporary):
    """Run a shell script with gatebot on PATH, up to the first command that fails."""
    path = f"{Path(program('gatebot')).parent}:{os.environ['PATH']}"
    environment = os.environ | IDENTITY | {"PATH": path, "TMPDIR": str(temporary)}
    return subprocess.run(["sh", "-ec", script], cwd=cwd, env=environment, capture_output=True, text=True)
