"""Decides which suites must also run with the tests that a pull request adds or changes."""

from gatebot.git import Change
from gatebot.model.changed_tests import ChangedTests
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.model.suite import Format, Suite
from gatebot.plan.inspection import Inspection
from gatebot.protect.exam_digest import CODE_OWNERS_FILES
from gatebot.protect.policy import Policy
from gatebot.text import storable

TEST_FORMATS: tuple[Format, ...] = ("junit", "pytest-benchmark", "go")


def plan_changed_tests(inspection: Inspection) -> ChangedTests | None:
    """Return what to run, or None if no test can have changed."""
    policy = inspection.policy
    assert policy and inspection.protection
    merged = inspection.approved or policy
    suites = [name for name, suite in policy.config.suites.items() if _runs_tests(suite)]
    paths = [
        storable(change.path)
        for change in inspection.exam_changes
        if _may_affect_tests(change, policy) and _may_affect_tests(change, merged)
    ]
    if not (suites and paths):
        return None
    reconfigured = [
        name for name in suites if _list_commands(policy.config, name) != _list_commands(merged.config, name)
    ]
    added = set(inspection.protection.added)
    return ChangedTests(
        suites=[name for name in suites if name not in reconfigured],
        reconfigured=reconfigured,
        added=[path for path in paths if path in added],
        approved=[path for path in paths if path not in added],
    )


def _runs_tests(suite: Suite) -> bool:
    """Say whether the suite's cases are whatever tests its runner finds in the tree."""
    return suite.format in TEST_FORMATS and not suite.has_cases()


def _may_affect_tests(change: Change, policy: Policy) -> bool:
    """Say whether an arm may see the file, and it is not one that only gatebot or GitHub reads."""
    if policy.hides(change.path, change.old_mode, change.new_mode) or change.path.startswith(".github/"):
        return False
    return change.path not in (CONFIG_FILE, *CODE_OWNERS_FILES, *policy.config.exam_files())


def _list_commands(config: Config, name: str) -> list[object]:
    """List the settings that say how a suite runs. Only the base's are ever used, and new tests may need others."""
    suite = config.suites.get(name)
    if not suite:
        return []
    return [config.dependencies, config.setup, suite.run, suite.format, suite.replica]
