"""The `effects` grader: does a client's account of its writes match what the service has, when writes go wrong?"""

from collections.abc import Sequence

from gatebot.arm.arm_pass import ArmPass
from gatebot.formats.rows import Row
from gatebot.graders.effects_scores import EffectLabels
from gatebot.graders.protocol import Grader
from gatebot.model.case import Case


class EffectsGrader(Grader):
    needs_base = True

    def check_case(self, case: Case) -> None:
        EffectLabels.check(case)

    def applies(self, case: Case, metric: str) -> bool:
        fault = EffectLabels.read(case).fault
        if metric == "detected":
            return fault is not None
        if metric in ("persisted", "wrongly_refused"):
            return fault != "rejected"
        return True

    def collect_answers(self, arm_pass: ArmPass, batch: Sequence[Case]) -> list[Row]:
        from gatebot.graders.effects_client import run_effects_case  # httpx is slow to import

        (case,) = batch  # its replica is reset for each case
        return run_effects_case(arm_pass, case)
