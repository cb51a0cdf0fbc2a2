"""The wave step: name the shards that must run more rounds before the next look."""

from gatebot.github.actions.job import Job
from gatebot.github.actions.job_artifacts import ErrorExplainer, JobArtifacts
from gatebot.github.actions.matrix import build_wave_outputs
from gatebot.github.actions.needs import parse_needs
from gatebot.github.steps import StepResult, finish_with_outputs
from gatebot.run_folder import RunFolder


def plan_next_wave(job: Job, folder: RunFolder, needs_json: str, explain: ErrorExplainer) -> StepResult:
    """Give out the next wave's matrix, from the results so far."""
    needs = parse_needs(needs_json, "plan")
    with JobArtifacts(job, folder).exchange(needs, explain):
        outputs = build_wave_outputs(folder)
    text = "The answer needs more rounds." if outputs["evaluate"] == "true" else "The answer is settled."
    return finish_with_outputs(job, text, outputs)
