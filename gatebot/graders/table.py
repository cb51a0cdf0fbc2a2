"""The table of graders, and the only code that finds one by its name."""

from gatebot.graders.answers import AnswersGrader
from gatebot.graders.checks import ChecksGrader
from gatebot.graders.command import CommandGrader
from gatebot.graders.crash import CrashGrader
from gatebot.graders.effects import EffectsGrader
from gatebot.graders.protocol import Grader, NoGrader
from gatebot.graders.ranking import RankingGrader
from gatebot.graders.same import SameGrader
from gatebot.model.catalog import GraderName
from gatebot.model.suite import Suite
from gatebot.model.values import GraderCommand

GRADERS: dict[GraderName, Grader] = {
    "ranking": RankingGrader(),
    "answers": AnswersGrader(),
    "checks": ChecksGrader(),
    "effects": EffectsGrader(),
    "same": SameGrader(),
}


def find_grader(suite: Suite) -> Grader:
    """Return the grader that the suite names."""
    if suite.grader is None:
        return NoGrader()
    if isinstance(suite.grader, GraderCommand):
        return CommandGrader(suite.grader)
    if suite.crashes():
        return CrashGrader()
    return GRADERS[suite.grader]
