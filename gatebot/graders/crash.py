"""The `effects` grader under `restart = "crash"`: is each write that a service acknowledged there exactly once?"""

from collections.abc import Sequence

from gatebot.arm.arm_pass import ArmPass
from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.graders.effects import EffectsGrader
from gatebot.graders.effects_scores import EffectLabels
from gatebot.model.case import Case
from gatebot.text import printable


class CrashGrader(EffectsGrader):
    needs_base = False

    def check_case(self, case: Case) -> None:
        super().check_case(case)
        if EffectLabels.read(case).fault:
            raise GateError(
                "invalid-cases",
                f'Case {printable(case.id, 80)} has a "fault", which `restart = "crash"` does not inject.',
                "Remove it: the crash is the fault.",
            )

    def collect_answers(self, arm_pass: ArmPass, batch: Sequence[Case]) -> list[Row]:
        from gatebot.graders.crash_pass import run_crash_pass  # httpx is slow to import

        return run_crash_pass(arm_pass, batch)
