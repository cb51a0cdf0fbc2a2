"""What passes from job to job.

Results and outputs come from GitHub, and only their own job can set them. Files come as artifacts, which any
job can replace, so the plan counts only if it has the digest in an output, and a confirmation is never a file.
"""

from pydantic import BaseModel, TypeAdapter, ValidationError

from gatebot.errors import GateError
from gatebot.model.plan import Plan
from gatebot.run_folder import RunFolder

# The `plan` output, in place of a digest.
OUT_OF_SCOPE = "out-of-scope"
FIRST_POLICY = "first-policy"  # out of scope too, and it brings gatebot to the base
STILL_BLOCKED = "still-blocked"
WORKFLOW_ADVICE = "Compare the workflow with the one that `gatebot init` writes."


class Need(BaseModel):
    """An earlier job, as the `needs` context describes it."""

    result: str
    outputs: dict[str, str] | None = None  # act says null for a job that has none

    def output(self, name: str) -> str:
        return (self.outputs or {}).get(name, "")


Needs = dict[str, Need]


def parse_needs(text: str, *required: str) -> Needs:
    try:
        needs = TypeAdapter(Needs).validate_json(text)
    except ValidationError as error:
        raise GateError(
            "invalid-workflow", "The action's `needs` input is not the job's needs as JSON.", WORKFLOW_ADVICE
        ) from error
    for name in required:
        if name not in needs:
            raise GateError("invalid-workflow", f"This job's `needs` lacks the {name} job.", WORKFLOW_ADVICE)
    return needs


def verified_plan(folder: RunFolder, needs: Needs) -> Plan:
    digest = needs["plan"].output("plan")
    if not digest:
        raise GateError("invalid-workflow", "The plan job has no output named `plan`.", WORKFLOW_ADVICE)
    if not folder.plan_path.exists():
        raise GateError("plan-mismatch", "The plan job's artifact did not arrive.", "Re-run all jobs.")
    if folder.plan_digest() != digest:
        raise GateError(
            "plan-mismatch",
            "The downloaded plan is not the one that the plan job made.",
            "Re-run all jobs. If it happens again, something in the workflow replaces the artifact.",
        )
    return folder.read_plan()
