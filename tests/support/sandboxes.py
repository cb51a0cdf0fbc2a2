"""The three ways in which a pass can run."""

import os
import subprocess
from pathlib import Path

from tests.support.needs import program, unavailable

KINDS = ["overlay", "copy", "off"]
# Before 0.11, bubblewrap rejects the option in just this way. gatebot then makes a copy for each pass.
REJECT_OVERLAYS = (
    'case "$*" in *--overlay-src*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1;; esac\n'
)


def require_bubblewrap():
    """Return the path of a bubblewrap that works."""
    real = Path(program("bwrap")).resolve()
    trial = subprocess.run([real, "--unshare-all", "--ro-bind", "/", "/", "true"], capture_output=True)
    if trial.returncode:
        unavailable("bubblewrap does not work here")
    return real


def use_sandbox(kind, tmp_path, monkeypatch):
    """Make `kind` what gatebot finds, and return the configuration's [sandbox] table for it."""
    if kind == "off":
        return '[sandbox]\nmode = "off"\n'
    real = require_bubblewrap()
    script = f'exec {real} "$@"'
    if kind == "copy":
        script = REJECT_OVERLAYS + script
    elif b"--tmp-overlay" not in subprocess.run([real, "--help"], capture_output=True).stdout:
        unavailable("this bubblewrap has no overlays")
    put_on_path(tmp_path, monkeypatch, "bwrap", script)
    return '[sandbox]\nmode = "required"\n'


def put_on_path(tmp_path, monkeypatch, name, script):
    """Put a shell script first on PATH, as the program `name`."""
    folder = tmp_path / "stand-ins"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
