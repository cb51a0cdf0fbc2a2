"""Catching a Python install that would make both arms run the same code, and so tie on every metric."""

import json
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from gatebot.errors import GateError

PRINT_SEARCH_PATH = "import json, sys; print(json.dumps(sys.path))"


class _LocalPackage(NamedTuple):
    """A package that was installed from a folder on this machine."""

    name: str
    origin: Path
    editable: bool


def find_python_search_path(env: Mapping[str, str]) -> list[Path]:
    """Return the folders in which the Pythons on an arm's PATH look for modules."""
    entries: list[str] = []
    for python in _find_pythons(env["PATH"]):
        command = [python, "-c", PRINT_SEARCH_PATH]
        result = subprocess.run(command, env={**env, "HOME": "/"}, cwd="/", capture_output=True)
        if result.returncode == 0:
            entries += json.loads(result.stdout.splitlines()[-1])
    folders = [Path(entry) for entry in dict.fromkeys(entries)]
    return [folder.resolve() for folder in folders if folder.is_absolute()]


def refuse_installs_from(source: Path, folders: list[Path], *, editable_too: bool) -> None:
    """Raise `shared-install` if one of `folders`, which the arms share, has a package that came from `source`.

    With `editable_too`, also raise if Python would import straight from `source`.
    """
    for folder in folders:
        if editable_too and folder.is_relative_to(source) and not _is_library_folder(folder):
            raise _shared_install_error(f"Python's search path includes {folder}")
        for package in _find_local_packages(folder):
            if package.editable and not editable_too:
                continue
            if package.origin.is_relative_to(source):
                raise _shared_install_error(f"{package.name} is installed in {folder} from {package.origin}")


def _find_pythons(path: str) -> list[str]:
    """Return `python` and `python3` from `path`. Two in one folder count as the same."""
    found = [shutil.which(name, path=path) for name in ("python", "python3")]
    pythons = sorted(python for python in found if python)
    by_folder = {Path(python).parent: python for python in pythons}
    return list(by_folder.values())


def _is_library_folder(folder: Path) -> bool:
    """Return whether `folder` is for installed packages or for the standard library."""
    if "site-packages" in folder.parts or "dist-packages" in folder.parts:
        return True
    return folder.suffix == ".zip" or (folder / "os.py").exists() or (folder.parent / "os.py").exists()


def _find_local_packages(folder: Path) -> Iterator[_LocalPackage]:
    for path in folder.glob("*.dist-info/direct_url.json"):
        record = json.loads(path.read_bytes())
        url = urlsplit(record.get("url", ""))
        if url.scheme == "file" and "dir_info" in record:
            yield _LocalPackage(
                name=path.parent.name.partition("-")[0],
                origin=Path(unquote(url.path)).resolve(),
                editable=bool(record["dir_info"].get("editable")),
            )


def _shared_install_error(problem: str) -> GateError:
    return GateError(
        "shared-install",
        f"{problem}, so both arms could run the same code.",
        "Uninstall it, and have `setup` install the project into a virtual environment inside the arm's tree.",
    )
