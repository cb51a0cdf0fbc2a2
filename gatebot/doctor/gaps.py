"""Finds what a pass would not rule out, and what would close each gap."""

import posixpath
import shlex
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gatebot.doctor.proof import has_target
from gatebot.exam.loader import load_exam
from gatebot.exam.sealed_file import format_holdout_line, load_sealed_file
from gatebot.exam.sealed_history import plan_seal
from gatebot.git import Repository
from gatebot.git.log import list_versions
from gatebot.graders.table import find_grader
from gatebot.init.tree import FileTree
from gatebot.judge.verdict import is_out_of_reach
from gatebot.model.case import Case
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.model.metrics import TIMINGS
from gatebot.model.suite import Suite
from gatebot.model.values import Command, GraderCommand
from gatebot.sandbox.holdout_keys import HOLDOUT_KEY_VARIABLE
from gatebot.text import first_few, printable

FEWEST_TO_CONFIRM = 9  # cases, with plain wins and losses and the default budget
FEWEST_TO_SEAL = 23  # `split seal` takes 40% of them
ADD_CONFIRM = f"Add a [confirm] table to {CONFIG_FILE}. See docs/confirmation.md."


class Gap(NamedTuple):
    """Something that may be true of a pull request that passes."""

    doubt: str
    remedy: str = ""  # empty where the configuration may well be meant


def find_gaps(repository: Repository, tree: FileTree, config: Config) -> Iterator[Gap]:
    """Yield the gaps in the order in which to close them. `repository` has the history, which a work tree lacks."""
    suites = {name: suite for name, suite in config.suites.items() if suite.gates()}
    visible = {name: _load_visible_cases(tree, name, suite) for name, suite in suites.items()}
    for name, suite in suites.items():
        yield from _find_missing_holdout(repository, name, suite, len(visible[name]))
    if not config.confirm:
        yield from _find_missing_confirmation(suites)
    for name, suite in suites.items():
        yield from _find_scoring_gaps(name, suite, visible[name])
        if config.confirm and suite.has_holdout():
            yield from _find_exposed_holdout(config, name, suite)
            yield from _find_holdout_in_history(repository, tree, name, suite)
    if "trailer" in config.protect.approvals:
        yield Gap(
            "Its author approved its own change to the exam, by typing the trailer.",
            'Drop "trailer" from protect.approvals.',
        )
    if not suites:
        yield Gap("It made the system worse: no metric must improve or hold.")
    elif not any(map(has_target, suites.values())):
        yield Gap("It improved nothing: no metric must improve.")


def _load_visible_cases(tree: FileTree, name: str, suite: Suite) -> list[Case]:
    if isinstance(suite.cases, Command):  # doctor runs nothing
        return []
    return load_exam(tree.repository, tree.commit, {name: suite})[name].visible


def _find_missing_holdout(repository: Repository, name: str, suite: Suite, count: int) -> Iterator[Gap]:
    if suite.has_holdout() or not has_target(suite):
        return
    doubt = f"A gain in {name} fits only the cases that were run: it has no holdout."
    if suite.grader_spec().compares_arms:  # it needs no labels, so its inputs can be new in every round
        yield Gap(
            f"A gain in {name} fits only the inputs that were run, unless `run` draws them from GATEBOT_SEED."
        )
    elif not suite.has_cases():  # a holdout needs `cases`, and so does the remedy for a self-reported score
        yield Gap(doubt)
    elif suite.has_tasks() or not isinstance(suite.cases, str):
        yield Gap(doubt, f"Give suites.{name} a holdout. See docs/confirmation.md.")
    else:
        yield Gap(doubt, _advise_sealing(repository, name, suite.cases, count))


def _advise_sealing(repository: Repository, name: str, cases: str, count: int) -> str:
    sealed = posixpath.join(posixpath.dirname(cases), f"{name}.sealed")
    if list_versions(repository, [cases]):
        return f"git's history has {printable(cases)}, so a holdout needs new cases. {_advise_new_cases(name, sealed)}"
    advice = _describe_sealing(name, sealed, ["--cases", cases])
    if count < FEWEST_TO_SEAL:
        return f"Grow {printable(cases)} from {count} to {FEWEST_TO_SEAL} cases or more, to spare a holdout. {advice}"
    return advice


def _advise_new_cases(name: str, sealed: str) -> str:
    advice = _describe_sealing(name, sealed, ["--cases", "new.jsonl", "--share", "1"])
    return f"Write {FEWEST_TO_CONFIRM} or more in new.jsonl, and do not commit it. {advice}"


def _describe_sealing(name: str, sealed: str, flags: list[str]) -> str:
    """Return the two steps. The suite comes first: `split seal` empties a file only for one that it knows."""
    line = format_holdout_line(sealed, HOLDOUT_KEY_VARIABLE)
    command = shlex.join(["gatebot", "split", "seal", *flags, "--out", sealed])
    return printable(f"Give suites.{name} `{line}`. With a secret in that variable, run `{command}`.", 1000)


def _find_missing_confirmation(suites: Mapping[str, Suite]) -> Iterator[Gap]:
    unused = [name for name, suite in suites.items() if suite.has_holdout()]
    if unused:
        yield Gap(
            f"It fails on the holdout of {first_few(unused)}, which never runs without [confirm].",
            ADD_CONFIRM,
        )
    if any(map(has_target, suites.values())):
        yield Gap("Its gain is the luckiest of many tries: there is no [confirm].", ADD_CONFIRM)


def _find_scoring_gaps(name: str, suite: Suite, visible: list[Case]) -> Iterator[Gap]:
    grader = find_grader(suite)
    deciding = [key for key in suite.scored_metrics() if suite.metrics[key].decides()]
    self_reported = [key for key in deciding if grader.is_self_reported(key, visible)]
    if self_reported:
        labels = first_few([f"{name}/{key}" for key in self_reported])
        yield Gap(f"Its code forged {labels}, which it reports itself.", _advise_grading(name, suite))
    if isinstance(suite.grader, GraderCommand) and not suite.grader.isolated:
        yield Gap(
            f"An earlier pull request planted code for the grader of {name}, which is not isolated.",
            f"Give the grader of suites.{name} `isolated = true`.",
        )


def _advise_grading(name: str, suite: Suite) -> str:
    targets = [key for key, metric in suite.metrics.items() if metric.goal == "improve"]
    if suite.grader or not targets:  # tests have no other way to report
        return ""
    if all(key in TIMINGS for key in targets):
        return f"Let gatebot do the timing of suites.{name}, and compare its outputs. See docs/speed.md."
    return f"Have an isolated grader score the outputs of suites.{name} against its `cases`. See docs/graders.md."


def _find_exposed_holdout(config: Config, name: str, suite: Suite) -> Iterator[Gap]:
    if config.confirm and config.confirm.goal == "hold" and has_target(suite):
        yield Gap(f'A gain in {name} fits only the visible cases: [confirm] has `goal = "hold"`.')
    if suite.split:
        remedy = f"Replace the `split` of suites.{name} with a sealed holdout of new cases. See docs/confirmation.md."
        yield Gap(
            f"Its author read the holdout of {name}: a `split` does not hide it from whoever has the repository.",
            "" if suite.has_tasks() else remedy,
        )
    elif suite.network:
        yield Gap(
            f"Code sent the holdout of {name} home, since the suite has the network.",
            f"Drop `network` from suites.{name}. To call a model, use a gateway: see docs/llm.md.",
        )
    elif not is_out_of_reach(config, suite):
        yield Gap(
            f"Its `setup` fetched the holdout of {name}, whose URL needs no token.",
            f"Put the holdout of suites.{name} behind a token, and name that in `token_env`.",
        )


def _find_holdout_in_history(
    repository: Repository, tree: FileTree, name: str, suite: Suite
) -> Iterator[Gap]:
    if not (suite.holdout and suite.holdout.key_env):
        return
    source = suite.holdout.source
    sealed = load_sealed_file(tree.repository, tree.commit, source)
    if plan_seal(repository, suite, sealed).in_history:
        renewed = f"{source.removesuffix('.sealed')}-new.sealed"
        yield Gap(
            f"Its author read the holdout of {name}: git's history has some of its cases.",
            f"Replace the holdout of suites.{name} with new cases. {_advise_new_cases(name, renewed)}",
        )
