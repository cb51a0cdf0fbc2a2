"""Follows a page of the manual as a reader would."""

import os
import re
import subprocess
from pathlib import Path

from tests.support.needs import program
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
    path = f"{Path(program('gatebot')).parent}:{os.environ['PATH']}"
    environment = os.environ | IDENTITY | {"PATH": path, "TMPDIR": str(folder)}
    done = subprocess.run(["sh", "-ec", script], cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.split("@@@\n")[:-1]
