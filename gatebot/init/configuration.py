"""The gatebot.toml that `init` writes.

Its suites and [confirm] are offered, and off until the user deletes their mark. They run commands that nobody has
read yet, and TOML would refuse a second [confirm] that the user appends.
"""

import json
import re
import textwrap
from collections.abc import Iterable, Sequence

from gatebot.errors import GateError
from gatebot.init.recipes import GATEWAY, OWN_CASES
from gatebot.init.recognition import Offer, find_offers
from gatebot.init.setup_command import list_setup_commands
from gatebot.init.tree import FileTree
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.model.parse import parse_config
from gatebot.protect.policy import LEGACY_LIST

USUAL_FOLDERS = ("evals", "eval", "evaluation", "benchmarks", "benchmark")
MARK = "#> "
MARKED_LINE = re.compile(f"^{MARK}", re.MULTILINE)
TURN_ON = f"perl -pi -e 's/^{MARK}//' {CONFIG_FILE}"  # `sed -i` differs between Linux and macOS

TEMPLATE = """\
# gatebot reads this file from the base branch, so a pull request cannot change its own rules.
# After an edit, run `gatebot doctor`.
#
# The lines that start with "#>" are a recipe, and are off. Fit them to your project, then turn them on:
#   {turn_on}
{setup}
[scope]
# These pull requests are gated. An agent chooses its branch's name, so list its login too.
branches = ["evolve/**", "auto/**"]
authors = {authors}
others = "skip"  # or "protect", or "hold"

[protect]
# Changing these needs approval, as do this file, .github/ and a suite's cases. Add your graders.
{protect}
# editable = ["src/**"]  # protects everything else

{suites}
"""

LEGACY_KEYS = f"""\
lists = {json.dumps([LEGACY_LIST])}
# Anyone can type the trailer, an agent too. Drop "trailer" once you approve in the other ways.
approvals = ["comment", "signature", "trailer"]"""
SETUP_NOTE = "# Runs in each arm's tree, with the network. To cache its work, move it to `dependencies`."
ADD_ONLY_NOTE = "new files need no approval; changing or deleting one does"
OWN_CASES_NOTE = """\
# Cases of your own, graded out of the candidate's reach. The holdout is a share of them that an agent cannot read.
# Make it before you first commit the cases, with a secret in GATEBOT_HOLDOUT_KEY:
#   gatebot split seal --cases evals/cases.jsonl --out evals/holdout.sealed"""
CONFIRM = """\
[confirm]  # a gain must show again: on its suite's holdout, or else in fresh rounds
budget = 20  # failed confirmations, after which the cases must be renewed"""


def render_first_configuration(tree: FileTree, agents: Sequence[str]) -> str:
    """Return a gatebot.toml that gates these logins, protects what looks like the exam, and offers suites."""
    offers = find_offers(tree)
    return TEMPLATE.format(
        turn_on=TURN_ON,
        setup=_render_setup(tree, offers),
        authors=json.dumps(list(dict.fromkeys(agents))),
        protect=_render_protect_keys(tree, offers),
        suites="\n\n".join(_list_tables(offers)),
    )


def load_offered_config(text: str) -> Config | None:
    """Return the configuration with its marked lines turned on, or None if it has none or they no longer fit."""
    turned_on, count = MARKED_LINE.subn("", text)
    if not count:
        return None
    try:
        return parse_config(turned_on)
    except GateError:  # the user has added a table of the same name
        return None


def _mark(lines: str) -> str:
    return textwrap.indent(lines, MARK)


def _comment_out(lines: str) -> str:
    return textwrap.indent(lines, "# ")


def _render_setup(tree: FileTree, offers: list[Offer]) -> str:
    commands = " &&\n".join(list_setup_commands(tree, [offer.recipe for offer in offers]))
    if not commands:
        return ""
    key = _mark(f"setup = '''\n{commands}\n'''")
    return f"\n{SETUP_NOTE}\n{key}\n"


def _render_protect_keys(tree: FileTree, offers: list[Offer]) -> str:
    paths = []
    if LEGACY_LIST not in tree:
        paths = [f"{folder}/**" for folder in USUAL_FOLDERS if tree.list_beneath(folder)]
    offered = [path for offer in offers for path in offer.paths] if offers else ["evals/**"]
    lines = ["paths = ["]
    lines += [f"  {_quote(path)}," for path in paths]
    lines += [_mark(f"  {_quote(path)},") for path in dict.fromkeys(offered) if path not in paths]
    lines.append("]")
    if LEGACY_LIST in tree:
        lines.append(LEGACY_KEYS)
    add_only = list(dict.fromkeys(path for offer in offers for path in offer.add_only))
    if add_only:
        lines.append(_mark(f"add_only = {_quote(add_only)}  # {ADD_ONLY_NOTE}"))
    else:
        lines.append(f'# add_only = ["tests/**"]  # {ADD_ONLY_NOTE}')
    return "\n".join(lines)


def _quote(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _list_tables(offers: list[Offer]) -> Iterable[str]:
    """Yield the suites and what they need. Only a gain is confirmed, so tests alone are not offered [confirm]."""
    if not offers:
        yield f"{OWN_CASES_NOTE}\n{_mark(OWN_CASES)}"
        yield _mark(CONFIRM)
        return
    yield from (_mark(offer.suite) for offer in offers)
    if any(offer.recipe.calls_a_model for offer in offers):
        yield _mark(GATEWAY)
    yield f"{OWN_CASES_NOTE}\n{_comment_out(OWN_CASES)}"
    asks_for_a_gain = any('"improve"' in offer.suite for offer in offers)
    yield _mark(CONFIRM) if asks_for_a_gain else _comment_out(CONFIRM)
