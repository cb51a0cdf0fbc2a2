"""The exam's digest, which says whether two commits would run the same test."""

import os

from gatebot.git import Repository
from gatebot.model.base import digest_bytes
from gatebot.protect.policy import Policy

# GitHub reads the first that exists.
CODE_OWNERS_FILES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")


def compute_exam_digest(repository: Repository, commit: str, policy: Policy) -> str:
    """Return a digest of the protected files.

    Workflows and code owners are left out: they guard the exam, and do not change what it measures.
    """
    records = []
    for entry in repository.list_entries(commit):
        if entry.path in CODE_OWNERS_FILES or entry.path.startswith(".github/workflows/"):
            continue
        if policy.find_rule(entry.path, entry.mode):
            records.append(f"{entry.mode} {entry.oid} {entry.path}\0")
    return digest_bytes(os.fsencode("".join(records)))
