"""Reads the `needs` context: the results and outputs of earlier jobs.

They come from GitHub, and only their own job can set them. Files come as artifacts, which any job can replace.
"""

from pydantic import BaseModel, TypeAdapter, ValidationError

from gatebot.errors import GateError

# What the plan job's `plan` output says in place of a plan's digest.
OUT_OF_SCOPE = "out-of-scope"
FIRST_POLICY = "first-policy"  # out of scope too, and it brings gatebot to the base
STILL_BLOCKED = "still-blocked"
CLOSED = "closed"
SUPERSEDED = "superseded"  # a newer run of the same commit gives the verdict

WORKFLOW_ADVICE = "Compare the workflow with the one that `gatebot init` writes."


class EarlierJob(BaseModel):
    """A job that this one needs."""

    result: str
    outputs: dict[str, str] | None = None  # act says null for a job that has none

    def get_output(self, name: str) -> str:
        """Return an output, or "" if the job did not set it."""
        return (self.outputs or {}).get(name, "")


Needs = dict[str, EarlierJob]


def parse_needs(text: str, *required: str) -> Needs:
    """Return the earlier jobs by name, or raise an error unless the `required` ones are among them."""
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


def get_plan_output(needs: Needs) -> str:
    """Return the plan's digest, or what the plan job said in its place."""
    return needs["plan"].get_output("plan")
