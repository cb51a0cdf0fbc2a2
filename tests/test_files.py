import os
import subprocess
from pathlib import Path

import pytest

from gatebot.errors import FileError
from gatebot.files import MIB, read_bytes, remove_tree


def test_a_pipe_is_read_whole_up_to_the_limit():
    def read_from_pipe(size):
        with subprocess.Popen(["head", "-c", str(size), "/dev/zero"], stdout=subprocess.PIPE) as writer:
            return read_bytes(Path(f"/dev/fd/{writer.stdout.fileno()}"), 3 * MIB)

    assert read_from_pipe(3 * MIB) == bytes(3 * MIB)
    with pytest.raises(FileError, match="larger than the limit of 3 MiB"):
        read_from_pipe(3 * MIB + 1)


def test_a_tree_is_removed_however_deep_and_no_link_is_followed(tmp_path, monkeypatch):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/file").touch()
    (tmp_path / "tree").mkdir()
    monkeypatch.chdir(tmp_path / "tree")
    for _ in range(1500):
        Path("folder").mkdir()
        os.chdir("folder")
    Path("link").symlink_to(tmp_path / "kept")
    Path("locked").mkdir(mode=0)
    os.chdir(tmp_path)

    remove_tree(tmp_path / "tree")

    assert sorted(tmp_path.rglob("*")) == [tmp_path / "kept", tmp_path / "kept/file"]
