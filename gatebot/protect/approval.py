"""Finds out whether a change to the exam is approved, and by whom."""

import hashlib
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gatebot.files import MIB, decode
from gatebot.git import Change, Repository
from gatebot.model.config import ApprovalMethod, Protect
from gatebot.model.protection import Approval
from gatebot.protect.globs import encode_path
from gatebot.protect.instructions import DIGEST_TRAILER, NAME_TRAILER
from gatebot.protect.signature import find_signer, is_ssh_signature, split_signature
from gatebot.text import printable


class ApprovalRequest(NamedTuple):
    """Protected changes that need approval."""

    repository: Repository
    base: str
    head: str
    digest: str  # from `digest_changes`
    settings: Protect  # the base's [protect] table


# Takes the digest and the base's [protect] table.
# Returns the login that approved by comment, and a sentence for each comment that does not count.
CommentApprovalCheck = Callable[[str, Protect], tuple[str | None, list[str]]]


class _InvalidApprovalError(Exception):
    """An attempt to approve does not count."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem


def digest_changes(changes: Iterable[Change]) -> str:
    """Return the digest that an approval names. It depends on no commit, so it survives a rebase."""
    records = [
        encode_path(f"{change.old_mode} {change.new_mode} {change.old_oid} {change.new_oid} {change.path}\0")
        for change in changes
    ]
    return hashlib.sha256(b"".join(sorted(records))).hexdigest()


def find_trailers(message: str, key: str) -> list[str]:
    """Return the value of each unindented `key: value` line, in any letter case and spacing."""
    line = re.compile(rf"^{re.escape(key)}[ \t]*:(.*)", re.ASCII | re.IGNORECASE | re.MULTILINE)
    return [value.strip() for value in line.findall(message)]


def _check_signed_digest(request: ApprovalRequest, digests: list[str]) -> str:
    """Return the principal who signed the head commit, which must name the digest of these changes."""
    if request.digest not in (digest.lower() for digest in digests):
        named = printable(digests[-1], 80)
        raise _InvalidApprovalError(f'it names "{named}", which is not the digest of these changes')

    payload, signature = split_signature(request.repository.read_raw_commit(request.head))
    if signature is None:
        raise _InvalidApprovalError("the head commit is not signed")
    if not is_ssh_signature(signature):
        raise _InvalidApprovalError("the head commit's signature is not an SSH signature")

    file = printable(request.settings.signers)
    signers = request.repository.read(request.base, request.settings.signers, MIB)
    if signers is None:
        raise _InvalidApprovalError(f"the base has no {file}, so nobody can sign")
    principal = find_signer(payload, signature, decode(signers, file))
    if principal is None:
        raise _InvalidApprovalError(f"no key that the base's {file} allows has signed this commit")
    return principal


def _check_name(request: ApprovalRequest, names: list[str]) -> str:
    """Return the first name that is more than punctuation or a <placeholder>."""
    for name in names:
        outside_brackets = re.sub(r"<[^<>]*>", "", name)
        if any(letter.isalnum() for letter in outside_brackets):
            return name
    raise _InvalidApprovalError(f'"{printable(names[-1], 80)}" is not a name')


# The methods that use the head commit's message, the strongest first: the trailer, and the check of its values.
_COMMIT_METHODS: dict[ApprovalMethod, tuple[str, Callable[[ApprovalRequest, list[str]], str]]] = {
    "signature": (DIGEST_TRAILER, _check_signed_digest),
    "trailer": (NAME_TRAILER, _check_name),
}


def find_approval(
    request: ApprovalRequest, comments: CommentApprovalCheck | None = None
) -> tuple[Approval | None, list[str]]:
    """Return the strongest approval, or else a sentence for each attempt that does not count."""
    message = request.repository.read_message(request.head)
    problems: list[str] = []
    if comments:
        login, problems = comments(request.digest, request.settings)
        if login and "comment" in request.settings.approvals:
            return Approval(method="comment", by=login), []

    for method, (key, check) in _COMMIT_METHODS.items():
        values = find_trailers(message, key)
        if not values:
            continue
        try:
            if method not in request.settings.approvals:
                raise _InvalidApprovalError(f'the base\'s protect.approvals does not have "{method}"')
            approver = check(request, values)
        except _InvalidApprovalError as error:
            problems.append(f"The {key} line does not count: {error.problem}.")
        else:
            return Approval(method=method, by=printable(approver, 200)), []
    return None, problems
