"""What a pull request does to the exam, and who allowed it."""

from typing import Literal

from pydantic import Field

from gatebot.model.base import Model, Reason
from gatebot.model.config import ApprovalMethod


class ProtectedChange(Model):
    path: str = Field(description="Bytes that are not UTF-8 are spelled as \\xNN.")
    rule: str = Field(description="The pattern that protects it.")
    kind: Literal["added", "modified", "deleted"]


class Approval(Model):
    method: ApprovalMethod
    by: str = Field(description="The commenter's login, the signer's principal, or the name in the trailer.")

    def strength(self) -> Literal["authenticated", "recorded"]:
        """Return how far the approver is proven. Anyone who can commit can write a trailer."""
        return "recorded" if self.method == "trailer" else "authenticated"


class Protection(Model):
    changes: list[ProtectedChange] = []
    added: list[str] = Field(
        default=[],
        description="New files under `add_only`. They need no approval, but an approval of `changes` names them too.",
    )
    digest: str | None = Field(
        default=None,
        pattern=r"^[0-9a-f]{64}$",
        description="What an approval names: the SHA-256 of the changes' paths, modes and blobs.",
    )
    approval: Approval | None = None
    approvals: list[ApprovalMethod] = Field(
        default=[], description="The ways to approve that the base allows."
    )


class Waiver(Model):
    """An approver's word that this head may merge whatever was measured."""

    by: str
    reason: str
    waived: list[Reason] = Field(default=[], description="What would otherwise have stood in the way.")
