"""Finding the user's toolchain: the folders that programs on PATH need, and no more than those."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

SYSTEM_FOLDERS = tuple(
    Path("/", name)
    for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "etc", "opt", "nix", "sys")
)
# These have thousands of links, all into the system folders, so following them would only take time.
DISTRIBUTION_FOLDERS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
PATH_VARIABLES = ("JAVA_HOME", "LD_LIBRARY_PATH", "RUSTUP_HOME", "SSL_CERT_DIR", "SSL_CERT_FILE")
# Beside bin/ or shims/, any of these marks an installation: a virtual environment, conda, pyenv, asdf, Homebrew.
INSTALLATION_MARKERS = ("pyvenv.cfg", "conda-meta", "versions", "installs", "Cellar")


def find_toolchain_paths(env: Mapping[str, str]) -> set[Path]:
    """Return the files and folders that a sandbox must show for the programs on `env`'s PATH to work."""
    paths = set(SYSTEM_FOLDERS)
    paths.add(Path(sys.base_prefix))  # a service's supervisor runs on gatebot's own Python
    paths.add(Path("/etc/resolv.conf"))  # often a link into /run
    for name in PATH_VARIABLES:
        paths.update(_split_paths(env.get(name, "")))
    paths.update(_split_paths(os.environ.get("RUNNER_TOOL_CACHE", "")))
    for folder in _split_paths(env["PATH"]):
        if folder.is_absolute() and os.access(folder, os.R_OK) and folder.is_dir():
            paths.update(_find_program_paths(folder))
    return {path for path in paths if path.is_absolute() and os.access(path, os.F_OK)}


def trace_links(path: Path) -> Iterator[Path]:
    """Yield the real place of each link that is followed to reach `path`, which must exist."""
    for part in (*reversed(path.parents), path):
        if part.is_symlink():
            link = part.parent.resolve() / part.name
            yield link
            yield from trace_links(link.parent / link.readlink())


def _split_paths(value: str) -> list[Path]:
    return [Path(path) for path in value.split(os.pathsep)]


def _find_program_paths(folder: Path) -> Iterator[Path]:
    """Yield a folder on PATH, and what its programs need."""
    yield folder
    yield from _find_installation(folder)
    yield from _find_installation(folder.resolve())
    if str(folder) not in DISTRIBUTION_FOLDERS:
        yield from _find_linked_programs(folder)


def _find_linked_programs(folder: Path) -> Iterator[Path]:
    """Yield the programs that are links, as uv, pipx and virtual environments make them, and what they lead to."""
    linked_folders: set[Path] = set()
    for path in folder.iterdir():
        # Unlike Path.is_file, this does not raise for a link into a folder that we may not read.
        if path.is_symlink() and os.path.isfile(path):  # noqa: PTH113
            yield path
            linked_folders.update(link.parent for link in trace_links(path))
            linked_folders.add(path.resolve().parent)
    for linked_folder in linked_folders:
        yield from _find_installation(linked_folder)


def _find_installation(folder: Path) -> Iterator[Path]:
    """Yield what was installed along with a folder of programs.

    That is not always the folder's parent, which may be a HOME, or a project that has the answers.
    """
    prefix = folder.parent
    if folder.name == ".bin" and prefix.name == "node_modules":
        yield prefix
    if folder.name not in ("bin", "sbin", "shims") or prefix == prefix.parent:
        return
    if prefix in (Path.home(), Path.home() / ".local"):  # share/ there has keyrings
        yield prefix / "lib"
        yield prefix / "libexec"
    elif any((prefix / marker).exists() for marker in INSTALLATION_MARKERS):
        yield prefix
        yield from _find_base_python(prefix)
    elif not (prefix / ".git").exists() and any((prefix / name).is_dir() for name in ("lib", "libexec")):
        yield prefix


def _find_base_python(prefix: Path) -> Iterator[Path]:
    """Yield the Python installation that `prefix` was made from, if it is a virtual environment."""
    settings = prefix / "pyvenv.cfg"
    if not settings.is_file():
        return
    for line in settings.read_text().splitlines():
        key, _, value = line.partition("=")
        home = Path(value.strip())
        if key.strip() == "home" and home.parent != prefix:
            yield home
            yield from _find_installation(home)
