"""What `gatebot doctor` ends with: what a pass would prove today, and the one next step."""

from collections.abc import Iterator
from typing import NamedTuple

from gatebot.doctor.checkup import LOCAL_ONLY, collect_reasons
from gatebot.doctor.gaps import Gap, find_gaps
from gatebot.doctor.observations import Checkup, Unchecked
from gatebot.doctor.proof import list_proven
from gatebot.git import Repository
from gatebot.init.configuration import load_offered_config
from gatebot.init.next_steps import describe_offer
from gatebot.init.tree import FileTree
from gatebot.model.base import Reason
from gatebot.model.config import CONFIG_FILE, Config

# What a pass does not rule out while a check fails, by the check's name.
DOUBT_BY_CHECK = {
    "patterns": "It changed a file that a mistyped pattern was meant to cover.",
    "scoring": "It changed what scores it, which is not all protected.",
    "sandbox": "Its code read the answers or forged the results: a run here has no sandbox.",
}


class Conclusion(NamedTuple):
    """The fields that `--json` has beside the checks."""

    proves: list[str]  # empty if the exam does not load
    does_not_rule_out: list[str]
    next: str


def draw_conclusion(repository: Repository, tree: FileTree, config: Config, checkup: Checkup) -> Conclusion:
    """Return the conclusion for a configuration and its checks."""
    if _has_failed(checkup, "cases"):
        return Conclusion([], [], _advise_on_failure({"cases": checkup["cases"]}))
    gaps = list(find_gaps(repository, tree, config))
    doubts = [doubt for check, doubt in DOUBT_BY_CHECK.items() if _has_failed(checkup, check)]
    doubts += [gap.doubt for gap in gaps]
    doubts += _list_exemptions(config, _has_workflows(checkup))
    return Conclusion(list(list_proven(config)), doubts, next(_list_steps(tree, config, checkup, gaps)))


def _has_failed(checkup: Checkup, check: str) -> bool:
    return any(isinstance(observation, Reason) for observation in checkup[check])


def _has_workflows(checkup: Checkup) -> bool:
    return checkup["workflows"] != [LOCAL_ONLY]


def _list_exemptions(config: Config, has_workflows: bool) -> Iterator[str]:
    """Yield the ways to pass with less than is proven of the others. The verdict names each."""
    if any(suite.gates() for suite in config.suites.values()):
        yield "Less was asked of it: it was waived, changed only the exam, or need not improve. Its verdict says so."
    if has_workflows and config.scope.others == "skip":
        yield "Neither its branch nor its author is in [scope], so nothing was checked."


def _list_steps(tree: FileTree, config: Config, checkup: Checkup, gaps: list[Gap]) -> Iterator[str]:
    """Yield what is left to do, the most pressing first. There is always a last step."""
    if collect_reasons(checkup):
        yield _advise_on_failure(checkup)
    if not config.suites:
        offered = load_offered_config(tree.read_text(CONFIG_FILE))
        yield (
            describe_offer(offered) if offered else f"Describe a suite in {CONFIG_FILE}. See docs/suites.md."
        )
    if not any(suite.gates() for suite in config.suites.values()):
        yield 'Run `gatebot calibrate`, and give a metric the goal "improve" or "hold" with the suggested margin.'
    yield from (gap.remedy for gap in gaps if gap.remedy)
    for check, observations in checkup.items():
        for observation in observations:
            if isinstance(observation, Unchecked):
                yield f'Have `gatebot doctor` make the check "{check}", which it could not: {observation.cause}.'
    if _has_workflows(checkup):
        yield "With these files on the base branch, let your agent open a pull request."
    else:
        yield (
            "With these files committed, run `gatebot try BASE HEAD` after each commit on a branch, "
            "and `gatebot gate BASE HEAD` at the end."
        )


def _advise_on_failure(checkup: Checkup) -> str:
    reason = collect_reasons(checkup)[0]
    return f"{reason.message} {reason.advice}".strip()
