"""The digest of `sandbox.mounts` reads a file once, and still notices every change."""

import hashlib
import os
from pathlib import Path

import pytest

from gatebot.cache import locate_cache_folder
from gatebot.errors import Blocked
from gatebot.snapshot import file_hashes
from gatebot.snapshot.listing import wait_for_clock_tick
from gatebot.snapshot.mounts import digest_mounts, require_same_mounts


@pytest.fixture
def mount(tmp_path):
    (folder := tmp_path / "venv/lib").mkdir(parents=True)
    for name in ("a.py", "b.py"):
        (folder / name).write_text(name)
    wait_for_clock_tick()
    return folder.parent


@pytest.fixture
def digest(mount, monkeypatch):
    """Returns the mount's digest, and the names of the files that were read for it."""
    read, file_digest = [], hashlib.file_digest

    def note_and_hash(file, algorithm):
        read.append(Path(file.name).name)
        return file_digest(file, algorithm)

    def compute(use_cache=True):
        read.clear()
        return digest_mounts([str(mount)], use_cache=use_cache), list(read)

    monkeypatch.setattr(hashlib, "file_digest", note_and_hash)
    monkeypatch.setattr(file_hashes, "CLOCK_TICK_NS", 0)
    return compute


def test_only_a_changed_file_is_read_again_even_if_its_size_and_date_are_kept(mount, digest):
    first, read = digest()
    assert (read, digest()) == (["a.py", "b.py"], (first, []))
    assert digest(use_cache=False) == (first, read)
    before = (changed := mount / "lib/b.py").stat()
    changed.write_text("B.py")
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    second, read = digest()
    assert (second != first, read) == (True, ["b.py"])


def test_a_file_that_has_only_just_changed_is_not_remembered(digest, monkeypatch):
    monkeypatch.setattr(file_hashes, "CLOCK_TICK_NS", 3600 * 10**9)
    assert digest()[1] == digest()[1] == ["a.py", "b.py"]


@pytest.mark.parametrize("damage", ["{", "0" * 64])
def test_a_damaged_entry_is_made_again(digest, damage):
    first = digest()
    (entry,) = (locate_cache_folder() / "mounts").iterdir()
    entry.write_text(entry.read_text().replace(hashlib.sha256(b"a.py").hexdigest(), damage))
    assert (digest(), digest()) == (first, (first[0], []))


def test_a_file_that_becomes_executable_is_a_change(mount, digest):
    before, _ = digest()
    (mount / "lib/a.py").chmod(0o755)
    assert digest()[0] != before


def test_the_check_before_a_release_trusts_no_remembered_hash(mount, digest, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(hashlib, "file_digest", lambda *_: hashlib.sha256(b"what the files once held"))
        stale, _ = digest()
    assert digest() == (stale, [])
    with pytest.raises(Blocked, match="not what the run had"):
        require_same_mounts([str(mount)], stale)
