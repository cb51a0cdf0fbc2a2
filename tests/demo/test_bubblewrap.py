"""How `make demo` and `make test` get bubblewrap, on a PATH whose package managers are stand-ins."""

import subprocess

import pytest

from tests.support.act import stand_in_programs
from tests.support.needs import ROOT, program

MICROMAMBA = "mkdir -p conda/bin && echo conda-forge > conda/bin/bwrap"
DPKG = "mkdir -p unpacked/usr/bin && echo distribution > unpacked/usr/bin/bwrap"
APT = {"apt-get": "", "dpkg-deb": DPKG}
# It can download only with lists that it has renewed, in a folder of its own.
STALE_APT = APT | {"apt-get": "case $* in *Lists=*update) : > renewed ;; *) [ -e renewed ] ;; esac"}


def fetch(tmp_path, scripts):
    """Run the script with these programs on PATH. Return what it printed, and the content of the bwrap that it left."""
    tools = tmp_path / "tools"
    stand_in_programs(tools, ["uname", *scripts])
    for name, script in {"uname": "echo Linux", **scripts}.items():
        with (tools / name).open("a") as file:
            file.write(f"{script}\n")
    for name in ("id", "ln", "mkdir", "mv", "rm"):
        (tools / name).symlink_to(program(name))
    command = [ROOT / "scripts/get-bubblewrap.sh", "own"]
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": str(tools)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    bwrap = tmp_path / "own/bin/bwrap"
    return done.stderr, bwrap.read_text().strip() if bwrap.exists() else None


@pytest.mark.parametrize(
    ("scripts", "source"),
    [
        (APT | {"micromamba": MICROMAMBA}, "conda-forge"),
        (APT | {"micromamba": "exit 1"}, "distribution"),
        (STALE_APT, "distribution"),
        (APT | {"bwrap": ""}, None),
    ],
)
def test_it_is_fetched_from_the_first_source_that_works_unless_path_has_it(tmp_path, scripts, source):
    printed, found = fetch(tmp_path, scripts)
    assert (found, "Could not fetch" in printed) == (source, False)


def test_with_no_source_it_says_so_and_lets_make_go_on(tmp_path):
    printed, found = fetch(tmp_path, {})
    assert (found, "Could not fetch bubblewrap" in printed) == (None, True)


@pytest.mark.parametrize("target", ["demo", "test"])
def test_make_fetches_it_first_and_has_it_on_path(target):
    command = [program("make"), "--dry-run", "--no-print-directory", target]
    *before, last = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert before[-1].endswith("scripts/get-bubblewrap.sh .tools/bubblewrap")
    assert "/.tools/bubblewrap/bin" in last
