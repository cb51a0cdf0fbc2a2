"""The command as a shell meets it: help, completion, colour."""

import os
import pty
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from gatebot import __version__
from gatebot.cli.main import COMMANDS as SUMMARIES
from gatebot.cli.main import main
from tests.support import gated
from tests.support.needs import ROOT, program


def leaves(group=main, path=("gatebot",)):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from leaves(command, (*path, name))
        else:
            yield (*path, name), command


COMMANDS = dict(leaves())


def parse(line):
    """Check a command line's subcommand, flags and number of arguments, and run nothing."""
    words = shlex.split(re.split(r" [|>&]|\)", line)[0], comments=True)
    path = next(path for path in COMMANDS if tuple(words[: len(path)]) == path)
    command = COMMANDS[path]
    _, rest, _ = command.make_parser(click.Context(command)).parse_args(words[len(path) :])
    assert not rest, line


@pytest.mark.parametrize("path", [path for path in COMMANDS if path[1] != "github"], ids=" ".join)
def test_each_commands_help_has_an_example_that_parses(path, gatebot):
    examples = re.findall(r"\bgatebot .*", gatebot(*path[1:], "--help").stdout.partition("Example")[2])
    assert any(example.startswith(" ".join(path)) for example in examples)
    for example in examples:
        parse(example)


def test_the_manuals_command_lines_parse():
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    scripts = "".join(re.findall(r"```sh\n(.*?)```", pages, re.DOTALL)).replace("\\\n", "")
    lines = re.findall(r"(?:^|\$\()(gatebot [a-z].*)", scripts, re.MULTILINE)
    assert len(lines) > 20
    for line in lines:
        parse(line)


def test_the_version_and_whole_summaries(gatebot):
    assert gatebot("--version").stdout == f"gatebot, version {__version__}\n"
    listing = gatebot("--help").stdout.partition("\nSet up:")[2]
    assert re.findall(r"(?m)^  (\w+)", listing) == list(SUMMARIES) and "...\n" not in listing
    assert re.search(r"\nRun a local loop:\n  try .*\n  history ", listing, re.DOTALL)


@pytest.mark.parametrize(
    ("typed", "offered"), [("ca", "calibrate cases canary cancel"), ("gate --ho", "--hold")]
)
def test_bash_completes_as_the_manual_says(typed, offered):
    [setup] = re.findall(r"`(eval .*bash_source.*?)`", (ROOT / "docs/upgrading.md").read_text())
    words = f"COMP_WORDS=(gatebot {typed}); COMP_CWORD={len(typed.split())}"
    script = f'{setup}; {words}; _gatebot_completion gatebot; echo "${{COMPREPLY[@]}}"'
    path = f"{Path(program('gatebot')).parent}:{os.environ['PATH']}"
    assert subprocess.check_output(["bash", "-c", script], env={"PATH": path}, text=True).strip() == offered


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_no_color_in_a_terminal(repo, no_color, coloured):
    repo.commit("main", gated.FILES)
    repo.commit("topic", gated.BETTER)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "gatebot", "gate", "main", "topic", "--out", "../run"]
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    with subprocess.Popen(command, cwd=repo.path, env=environment, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = subprocess.run(["cat"], stdin=ours, capture_output=True).stdout.decode()
    os.close(ours)
    assert "Pass:" in shown
    assert bool(re.search(r"\x1b\[(\d+;)*[349]\d(;\d+)*m", shown)) == coloured


def test_the_listed_summaries_are_the_commands_own():
    context = click.Context(main)
    assert {name: main.get_command(context, name).get_short_help_str(200) for name in SUMMARIES} == SUMMARIES


@pytest.mark.parametrize(
    ("arguments", "slow"),
    [
        ("--version", {"pydantic", "numpy", "httpx", "jinja2"}),
        ("--help", {"pydantic", "numpy", "httpx", "jinja2"}),
        ("protect --help", {"numpy", "httpx", "jinja2", "yaml"}),
        ("try --help", {"httpx", "jinja2", "rich", "scipy.special"}),
        ("doctor --help", {"github"}),
    ],
)
def test_a_command_imports_no_slow_library_that_it_does_not_need(arguments, slow):
    command = [sys.executable, "-X", "importtime", "-m", "gatebot", *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported and not slow & imported
