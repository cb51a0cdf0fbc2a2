"""Catching a Python install that would make both arms run the same code, and so tie on every metric."""

import json
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gatebot.errors import GateError

ASK = "import json, sys; print(json.dumps(sys.path))"


def search_path(env: Mapping[str, str]) -> list[Path]:
    """Where the Pythons on an arm's PATH look for modules."""
    pythons = {shutil.which(name, path=env["PATH"]) for name in ("python", "python3")}
    folders: list[str] = []
    for python in {Path(found).parent: found for found in sorted(filter(None, pythons))}.values():
        answer = subprocess.run([python, "-c", ASK], env={**env, "HOME": "/"}, cwd="/", capture_output=True)
        if not answer.returncode:
            folders += json.loads(answer.stdout.splitlines()[-1])
    return [Path(folder).resolve() for folder in dict.fromkeys(folders) if Path(folder).is_absolute()]


def refuse_installs_from(source: Path, folders: list[Path], *, editable_too: bool) -> None:
    """Refuse a package that the arms share and that came from `source`."""
    for folder in folders:
        installed = not {"site-packages", "dist-packages"}.isdisjoint(folder.parts) or _is_standard_library(
            folder
        )
        if editable_too and folder.is_relative_to(source) and not installed:
            raise _shared(f"Python's search path includes {folder}")
        for package, origin, editable in _local_packages(folder):
            if origin.is_relative_to(source) and (editable_too or not editable):
                raise _shared(f"{package} is installed in {folder} from {origin}")


def _is_standard_library(folder: Path) -> bool:
    return folder.suffix == ".zip" or any((each / "os.py").exists() for each in (folder, folder.parent))


def _local_packages(folder: Path) -> Iterator[tuple[str, Path, bool]]:
    for record in folder.glob("*.dist-info/direct_url.json"):
        origin = json.loads(record.read_bytes())
        url = urlsplit(origin.get("url", ""))
        if url.scheme == "file" and "dir_info" in origin:
            editable = bool(origin["dir_info"].get("editable"))
            yield record.parent.name.partition("-")[0], Path(unquote(url.path)).resolve(), editable


def _shared(cause: str) -> GateError:
    return GateError(
        "shared-install",
        f"{cause}, so both arms could run the same code.",
        "Uninstall it, and have `setup` install the project into a virtual environment inside the arm's tree.",
    )
