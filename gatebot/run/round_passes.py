"""The passes of one round: having each arm answer, and grading it alone or against the reference arm."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from gatebot.arm.arm_pass import ArmPass
from gatebot.arm.trees import ArmSpec
from gatebot.errors import Failed, Outage
from gatebot.formats.rows import Row
from gatebot.graders.outputs import collect_outputs
from gatebot.graders.scoring import collect_answers, list_reported_metrics, score_answers
from gatebot.graders.table import find_grader
from gatebot.model.base import Reason
from gatebot.model.case import Case
from gatebot.model.results import Pass
from gatebot.model.suite import Suite
from gatebot.run.experiment import Experiment
from gatebot.run.resuming import RoundProgress
from gatebot.text import counted, first_few

REFERENCE_REPEATS = 2  # before a difference is held against another arm


@dataclass
class RoundPasses:
    """Runs the passes of one round, on arms that are installed. It adds each arm's answers to `progress`."""

    open_pass: Callable[..., contextlib.AbstractContextManager[ArmPass]]
    experiment: Experiment
    suite: Suite
    cases: Sequence[Case]
    progress: RoundProgress
    title: str  # of the round, for the lines that show progress
    measured: Collection[str] = ()  # the metrics for which `run` gets a meter

    def run(self, arm: ArmSpec, reference: Sequence[Row] = ()) -> Pass:
        """Have an arm answer, unless it has, and grade its answers."""
        try:
            with self._open_answered_pass(arm) as arm_pass:
                rows = self.progress.answers[arm.name]
                result = score_answers(replace(arm_pass, reference=reference), self.cases, rows)
                if self.experiment.keeps_outputs and self.suite.keeps_outputs():
                    result = result.replace(outputs=collect_outputs(arm_pass, self.cases, rows))
        except Failed as failed:
            return Pass(failure=Reason.of(failed))
        return result.replace(seconds=self.progress.seconds.get(arm.name))

    def answer(self, arm: ArmSpec) -> Pass | None:
        """Have an arm answer, and leave the grading for later. Return its pass only if that failed."""
        try:
            with self._open_answered_pass(arm):
                return None
        except Failed as failed:
            return Pass(failure=Reason.of(failed))

    def grade_against_first(self, arms: Sequence[ArmSpec]) -> dict[str, Pass]:
        """Return the pass of each arm that has answered, graded against the first arm's answers."""
        answers = self.progress.answers
        reference = answers[arms[0].name]
        grader = find_grader(self.suite)
        # Alone, as in a calibration, it can only be compared with itself.
        repeats = 1 if len(arms) == 1 else 0
        if any(grader.list_differences(self.suite, rows, reference) for rows in answers.values()):
            repeats = REFERENCE_REPEATS
        try:
            for number in range(1, repeats + 1):
                self._require_repeat(arms[0], f"repeat-{number}")
        except Failed as failed:
            return {arms[0].name: Pass(failure=Reason.of(failed))}
        return {arm.name: self.run(arm, reference) for arm in arms if arm.name in answers}

    def list_reported_metrics(self, arm: ArmSpec) -> set[str]:
        """Run an arm with no meter, and return the metrics that it or its grader reports, or raise `Failed`."""
        with self._open_extra_pass(arm, "unmeasured") as arm_pass:
            return list_reported_metrics(arm_pass, self.cases)

    def _require_repeat(self, arm: ArmSpec, label: str) -> None:
        """Run an arm again with the same seed, and raise `Failed` unless it answers as it did."""
        with self._open_extra_pass(arm, label) as arm_pass:
            rows = collect_answers(arm_pass, self.cases)
        different = find_grader(self.suite).list_differences(
            self.suite, rows, self.progress.answers[arm.name]
        )
        if different:
            raise Failed(
                "not-repeatable",
                f"it does not repeat itself: run again with the same seed, it gave another output for "
                f"{counted(len(different), 'case')} ({first_few(different, 3)}).",
                "Draw every random value from GATEBOT_SEED, leave times out of the output, or set `tolerance`.",
            )

    @contextlib.contextmanager
    def _open_answered_pass(self, arm: ArmSpec) -> Iterator[ArmPass]:
        progress = self.progress
        has_answered = arm.name in progress.answers
        if arm.name not in progress.seconds:
            self.experiment.announce(f"{self.title}, {arm.name}")
        try:
            with self.open_pass(self.experiment, arm, has_answered=has_answered) as opened:
                arm_pass = replace(opened, measured=self.measured)
                if not has_answered:
                    progress.answers[arm.name] = collect_answers(arm_pass, self.cases)
                    progress.seconds[arm.name] = round(arm_pass.limit.used, 4)
                yield arm_pass
        except (Outage, OSError):
            if arm is not self.experiment.arms[0] and arm.name not in progress.answers:
                progress.restarts += 1
            raise

    @contextlib.contextmanager
    def _open_extra_pass(self, arm: ArmSpec, label: str) -> Iterator[ArmPass]:
        """Open a pass that is not one of the round's. Its logs go in a folder named `label`."""
        self.experiment.announce(f"{self.title}, {arm.name} ({label})")
        experiment = replace(self.experiment, log_prefix=f"{self.experiment.log_prefix}{label}/")
        with self.open_pass(experiment, arm) as arm_pass:
            yield arm_pass
