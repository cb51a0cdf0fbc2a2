"""The tests that a pull request adds or changes: what is to run, and what that showed."""

from pydantic import Field

from gatebot.model.base import Model

TESTS_ARM = "own-tests"  # the candidate with its own tests in place of the base's
MAX_NAMED_TESTS = 50


class ChangedTests(Model):
    """The files of the exam with which the candidate runs once more, and the suites that it runs."""

    suites: list[str] = []
    reconfigured: list[str] = Field(
        default=[], description="Suites of tests that are left out, since the change alters how they run."
    )
    added: list[str] = Field(default=[], description="New files under `add_only`.")
    approved: list[str] = Field(default=[], description="Files that were changed with approval.")


class ChangedTestsVerdict(Model):
    """What the candidate did with the pull request's own tests. None of it earns a gain."""

    passed: bool
    total: int = Field(default=0, description="The tests that ran.")
    new: int = Field(default=0, description="Those that the base does not have.")
    failed: list[str] = Field(default=[], description="The first of those that block.")
    excused: int = Field(
        default=0, description="The base's tests that count as passed, since approved ones replace them."
    )
