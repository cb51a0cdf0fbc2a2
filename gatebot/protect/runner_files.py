"""Recognises the new files that would change how existing tests run, which `add_only` therefore does not let in.

Once merged, such a file could pass every later pull request.
"""

import posixpath
import re
from collections.abc import Iterable

# What a test runner or an interpreter loads though no test asks for it.
LOADED_UNASKED = re.compile(
    r"""(^|/)(
        conftest\.py | \.?pytest\.(ini|toml) | pyproject\.toml | tox\.ini | setup\.cfg
        | (site|user)customize(\.py|/__init__\.py) | (conftest|pytest)/__init__\.py | pytest\.py
        | package\.json | \.mocharc\.\w+ | \.babelrc(\.\w+)? | (jest|vitest|vite|babel)\.(config|workspace)\.\w+
        | go\.(mod|work) | junit-platform\.properties | META-INF/services/[^/]+
    )\Z | (^|/)__mocks__/ | \.(pyc|egg-info/entry_points\.txt|dist-info/entry_points\.txt)\Z""",
    re.VERBOSE | re.IGNORECASE,
)
PYTHON_MODULE = re.compile(r"(?:(?P<folder>.*?)/)??(?P<name>\w+)(?:/__init__)?\.py", re.DOTALL)
IMPORT_ROOTS = (None, "src", "lib")


class RunnerFiles:
    """Says what a new file would do to the tests of a tree that has `paths`."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set(paths)
        modules = filter(None, map(PYTHON_MODULE.fullmatch, self._paths))
        self._top_modules = {each["name"]: each[0] for each in modules if each["folder"] in IMPORT_ROOTS}

    def describe_effect(self, path: str) -> str | None:
        """Return how a new file at `path` could change the other tests, if its name shows that."""
        if LOADED_UNASKED.search(path):
            return "a test runner loads it unasked"
        module = PYTHON_MODULE.fullmatch(path)
        if not module or self._top_modules.get(module["name"], path) == path:
            return None
        # Python looks first in the folder of a script or a test, unless that is a package.
        if posixpath.join(module["folder"] or "", "__init__.py") in self._paths:
            return None
        return f"it could be imported in place of {self._top_modules[module['name']]}"
