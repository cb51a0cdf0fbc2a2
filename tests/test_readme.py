"""The README, followed to the letter."""

import re
import subprocess
import sys
import zipfile

from tests.support.manual import follow_page
from tests.support.needs import ROOT, program

README = (ROOT / "README.md").read_text()


HEDGE = """
```sh
git switch evolve/better
echo 'def plural(word): return f"{word}s {word}es"' > plural.py
git commit --all --message "Guess both"
gatebot gate main evolve/better   # exits 1
```
"""


def test_from_an_empty_folder_to_a_pass_and_a_blocked_table(tmp_path):
    guide = README.partition("## Gate a project")[2].partition("\n## ")[0]
    _, easier, better, table, hedge = follow_page(guide + HEDGE, tmp_path)
    assert "changes 1 protected file" in easier
    assert "Pass:" in better and "holdout sealed" in better, better
    assert "1.00" in table and "[not-confirmed]" in table, table
    assert "Blocked" in hedge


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
