"""The README, followed to the letter."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.needs import ROOT, program
from tests.support.repository import IDENTITY

README = (ROOT / "README.md").read_text()


def test_from_an_empty_folder_to_a_pass_and_a_blocked_table(tmp_path):
    (project := tmp_path / "project").mkdir()
    guide = README.partition("## Gate a project")[2]
    for name, text in re.findall(r"^`([\w./]+)`:\n\n```\w+\n(.*?)```", guide, re.DOTALL | re.MULTILINE):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    path = f"{Path(program('gatebot')).parent}:{os.environ['PATH']}"
    environment = os.environ | IDENTITY | {"PATH": path, "TMPDIR": str(tmp_path)}
    scripts = re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)
    # One shell runs them all. It stops at any failure, and at a block that does not happen.
    session = "echo @@@\n".join(scripts).replace("   # exits 1", " && exit 9 || [ $? = 1 ]")
    done = subprocess.run(
        ["sh", "-ec", session], cwd=project, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    _, easier, better, table = done.stdout.split("@@@")
    assert "changes 1 protected file" in easier
    assert "Pass:" in better and "holdout sealed" in better, better
    assert "1.00" in table and "[not-confirmed]" in table, table

    subprocess.run(["git", "switch", "evolve/better"], cwd=project, check=True, capture_output=True)
    (project / "plural.py").write_text('def plural(word): return f"{word}s {word}es"')
    hedging = "git commit --all --message 'Guess both' && gatebot gate main evolve/better"
    done = subprocess.run(hedging, shell=True, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and "Blocked" in done.stdout


def test_the_make_targets_that_it_names_exist():
    targets = re.findall(r"^make (\w+)", README, re.MULTILINE)
    assert targets == ["demo", "test"]
    subprocess.run([program("make"), "--dry-run", *targets], cwd=ROOT, check=True, capture_output=True)


def test_the_manual_lists_every_page():
    assert set(re.findall(r"docs/([\w-]+\.md)", README)) == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_wheel_holds_every_template_and_schema(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = [*ROOT.glob("gatebot/**/*.*"), *ROOT.glob("schemas/*")]
    names = {str(path.relative_to(ROOT)) for path in files if path.suffix != ".pyc"}
    assert {name if name.startswith("gatebot/") else f"gatebot/{name}" for name in names} <= packed
