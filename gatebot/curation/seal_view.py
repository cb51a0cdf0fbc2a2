"""Words what `gatebot split seal` prints."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gatebot.curation.sealing import Sealing
from gatebot.exam.sealed_file import format_holdout_line
from gatebot.model.config import CONFIG_FILE
from gatebot.sandbox.holdout_keys import HOLDOUT_KEY_VARIABLE
from gatebot.text import counted, first_few, printable, storable

SHORT_KEY = 20  # characters


def describe_sealing(file: Path, done: Sealing, key_length: int) -> tuple[str, dict[str, Any]]:
    """Return the text, and the fields for `--json`."""
    line = format_holdout_line(storable(done.source), _find_key_variable(done))
    lines = [
        *_describe_moves(printable(str(file)), done),
        *_list_warnings(done, key_length),
        "",
        *_list_next_steps(printable(str(file)), done, printable(line)),
    ]
    fields = {
        "file": storable(done.source),
        "line": line,
        "sealed": len(done.choice.drawn | done.choice.tied),
        "holdout": done.holdout,
        "visible": done.visible,
        "in_history": done.in_history,
        "copies": [storable(name) for name in done.copies],
        "recovered": bool(done.recovered),
    }
    return "\n".join(lines), fields


def _find_key_variable(done: Sealing) -> str:
    """Return the variable that opens the file: the one that a suite names for it already, or the usual one."""
    for name, suite in done.suites.by_name.items():
        if name not in done.suites.lacking_holdout and suite.holdout and suite.holdout.key_env:
            return suite.holdout.key_env
    return HOLDOUT_KEY_VARIABLE


def _describe_moves(file: str, done: Sealing) -> Iterator[str]:
    choice = done.choice
    if done.recovered:
        yield f"Took {counted(done.recovered, 'case')} out of {file} that an earlier run had sealed."
    if choice.drawn:
        yield f"Sealed {len(choice.drawn):,} of {counted(choice.fresh, 'fresh case')}."
    elif not done.recovered:
        yield f"{file} has no fresh case. One that has been left visible is never drawn again."
    if choice.tied:
        yield f"Sealed {counted(len(choice.tied), 'case')} with the cluster or the input of a sealed one."
    if done.judgments:
        yield f"Moved {counted(done.judgments, 'judgment')} out of the qrels."
    yield f"{printable(done.source)} has {counted(done.holdout, 'case')}, and {file} has {done.visible:,}."


def _list_warnings(done: Sealing, key_length: int) -> Iterator[str]:
    if done.in_history:
        yield (
            f"git's history still holds {done.in_history:,} of the sealed cases, so an agent that can read the "
            'repository can find them. The coverage will be "procedural". For "sealed", start a new file from '
            "cases that were never committed."
        )
    elif done.is_shallow:
        yield "This clone is shallow, and older commits were not searched. Run this again in a whole one."
    if done.copies:
        yield (
            f"Sealed cases are also in {first_few(done.copies)}. Keep every copy out of the repository, and from "
            "the agent."
        )
    if key_length < SHORT_KEY:
        yield "The key is short, and anyone with the file can try keys. `openssl rand -hex 32` makes a good one."


def _list_next_steps(file: str, done: Sealing, line: str) -> Iterator[str]:
    suites = done.suites
    if done.left_over:
        yield f"No suite reads the {counted(done.left_over, 'case')} left in {file}. Add them to its `cases`."
    if not suites.by_name:
        yield f"No suite has {file} as its `cases`. If yours gets `cluster` or `qrels`, run this again."
        yield f"Put this in the suite's table in {CONFIG_FILE}:"
    elif suites.lacking_holdout:
        tables = first_few([f"[suites.{name}]" for name in suites.lacking_holdout])
        has_another = any(suites.by_name[name].holdout for name in suites.lacking_holdout)
        ending = ", in place of the `holdout` that is there" if has_another else ""
        yield f"Put this under {tables} in {CONFIG_FILE}{ending}:"
    else:
        yield f"{CONFIG_FILE} names it already:"
    yield f"\n  {line}\n"
    if not suites.has_confirm:
        yield "Add a [confirm] table too: without one, the holdout is never run."
    if suites.lacking_holdout or not suites.by_name:
        yield "On GitHub, make the key a secret of the confirm job. `gatebot doctor` checks the workflow for that."
    if done.changed:
        yield f"Commit {first_few([str(path) for path in done.changed])}."
    if _find_key_variable(done) != HOLDOUT_KEY_VARIABLE:
        yield f"Where the holdout runs, {_find_key_variable(done)} must have the same key."
    yield f"Keep {HOLDOUT_KEY_VARIABLE} safe, and from the agent. Without it, the sealed cases are lost."
