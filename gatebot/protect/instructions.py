"""What a maintainer types to approve a change to the exam. Every view takes it from here."""

from collections.abc import Collection
from typing import NamedTuple

NAME_TRAILER = "Eval-Change-Approved"
DIGEST_TRAILER = "Eval-Change-Digest"
APPROVE_COMMAND = "/gatebot approve"
APPROVAL_ADVICE = "Revert the protected changes, or have a maintainer approve them."
_EMPTY_COMMIT = 'commit --allow-empty -m "Approve the exam change"'


class ApprovalInstruction(NamedTuple):
    """One way to approve: a sentence, and the command that it introduces."""

    how: str
    parts: tuple[str, ...]  # the command, cut where a narrow view may break the line
    language: str = "sh"

    def block(self) -> str:
        """Return the command on several lines, as a shell would take it."""
        return " \\\n  ".join(self.parts)


def list_approval_instructions(methods: Collection[str], digest: str) -> list[ApprovalInstruction]:
    """Return an instruction for each of `methods`, the easiest first."""
    by_method = {
        "comment": ApprovalInstruction(
            "a maintainer who is not the author posts this comment",
            (f"{APPROVE_COMMAND} {digest}",),
            "text",
        ),
        "signature": ApprovalInstruction(
            "add this commit to the branch, with an SSH key that the base's signers file lists",
            (
                f"git -c gpg.format=ssh {_EMPTY_COMMIT}",
                f'-m "{DIGEST_TRAILER}: {digest}"',
                '--gpg-sign="$HOME/.ssh/id_ed25519"',
            ),
        ),
        "trailer": ApprovalInstruction(
            "add this commit to the branch, which records an approval without authenticating it",
            (f"git {_EMPTY_COMMIT}", f'-m "{NAME_TRAILER}: $(git config user.name)"'),
        ),
    }
    instructions: list[ApprovalInstruction] = []
    for method, instruction in by_method.items():
        if method in methods:
            opening = "Or" if instructions else "To approve,"
            instructions.append(instruction._replace(how=f"{opening} {instruction.how}"))
    return instructions


def describe_how_to_approve(methods: Collection[str], digest: str) -> str:
    """Return the instructions on one line, for a reader who has nothing but the reason."""
    if not methods:
        return "Revert those changes: the base's protect.approvals allows no way to approve them."
    sentences = [APPROVAL_ADVICE]
    for instruction in list_approval_instructions(methods, digest):
        command = " ".join(instruction.parts)
        sentences.append(f"{instruction.how}: `{command}`.")
    return " ".join(sentences)
