"""Full disks, killed runs, endless logs, signals and limits: each ends well, or with its cause."""

import os
import signal
import subprocess
import sys
import time

import pytest

from gatebot.cli.signals import interrupt_on_signals
from gatebot.sandbox import process, scratch
from gatebot.sandbox.log import KEPT_BYTES, SecretMasker, record_log
from tests.support.needs import program, unavailable
from tests.support.processes import wait_until
from tests.support.project import commit_base, system
from tests.support.sandboxes import use_sandbox

GATEBOT = f"{sys.executable} -m gatebot"


@pytest.fixture
def temporary(tmp_path_factory, monkeypatch):
    """The folder in which scratch folders are made."""
    folder = tmp_path_factory.mktemp("t")
    monkeypatch.setattr(scratch, "_choose_parent", lambda: folder)
    return folder


@pytest.fixture
def on_small_disk(repo):
    """Run a shell script in the repository, with TMPDIR on a disk of 8 MiB that only the script sees."""
    command = [program("bwrap"), "--unshare-user", "--dev-bind", "/", "/"]
    command += ["--size", str(8 << 20), "--tmpfs", "/var/tmp", "--setenv", "TMPDIR", "/var/tmp"]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        unavailable("bubblewrap does not work here")
    return lambda script: subprocess.run(
        [*command, "sh", "-c", script], cwd=repo.path, capture_output=True, text=True
    )


def writing(mib):
    return system("1", f"pathlib.Path(os.environ['TMPDIR'], 'index').write_bytes(bytes({mib} << 20))")


def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(repo, on_small_disk, tmp_path):
    commit_base(repo, top='[sandbox]\nmode = "off"')
    repo.commit("topic", {"system.py": writing(2)})
    ran = on_small_disk(
        f"head -c 7000000 /dev/zero > /var/tmp/other; {GATEBOT} gate main topic --out {tmp_path}/run; "
        f"echo first $?; rm /var/tmp/other; {GATEBOT} run {tmp_path}/run && {GATEBOT} judge {tmp_path}/run"
    )
    assert "first 2" in ran.stdout
    assert "No space is left on the disk that holds /var/tmp." in ran.stdout
    assert ran.returncode == 0


def test_a_candidate_that_fills_the_disk_is_blocked(repo, on_small_disk, tmp_path):
    commit_base(repo, top='[sandbox]\nmode = "off"')
    repo.commit("topic", {"system.py": writing(20)})
    ran = on_small_disk(f"{GATEBOT} gate main topic --out {tmp_path}/run")
    assert ran.returncode == 1
    assert "it filled the disk that holds /var/tmp" in ran.stdout


def test_only_the_scratch_of_a_dead_run_is_cleared(temporary):
    killed = (
        "import os, pathlib, sys; from gatebot.sandbox import scratch\n"
        "scratch._choose_parent = lambda: pathlib.Path(sys.argv[1])\n"
        "with scratch.open_scratch() as folder: (folder / 'cases').touch(); os.kill(os.getpid(), 9)"
    )
    with scratch.open_scratch() as alive:
        (temporary / "gatebot-run-1").mkdir()
        subprocess.run([sys.executable, "-c", killed, temporary])
        assert list(temporary.glob("*/cases"))
        scratch.clear_abandoned_scratch()
        assert set(temporary.iterdir()) == {alive, temporary / "gatebot-run-1"}


def test_a_passes_files_go_at_once_and_large_trees_afterwards(temporary):
    with scratch.open_scratch() as folder:
        (folder / "cases").touch()
        for number in range(scratch.FEW_FILES + 1):
            (folder / scratch.TREES / str(number)).touch()
    assert not (folder / "cases").exists()
    wait_until(lambda: not folder.exists())


@pytest.mark.parametrize("kind", ["copy", "off"])
def test_deep_and_locked_folders_are_copied_and_removed(repo, gate, tmp_path, monkeypatch, temporary, kind):
    setup = "touch lock; chmod 0 lock; mkdir -m 0 closed; mkdir -p " + "d/" * 1100
    commit_base(
        repo,
        top=f'setup = "sh setup.sh"\n{use_sandbox(kind, tmp_path, monkeypatch)}',
        files={"setup.sh": ":"},
    )
    assert gate({"setup.sh": setup, "system.py": system("1")}).code == 0
    wait_until(lambda: not list(temporary.iterdir()))


def test_a_log_keeps_its_two_ends_and_takes_no_disk_space_meanwhile(tmp_path):
    script = "echo first; head -c 20000000 /dev/zero; echo; echo last > /dev/stderr"
    with record_log(tmp_path, "log", SecretMasker(())) as log:
        assert process.run(process.Launch(["/bin/sh", "-c", script], tmp_path, os.environ), log.file, 60) == 0
        assert os.fstat(log.file.fileno()).st_blocks == 0
    text = (tmp_path / "log").read_text()
    assert text.startswith("first\n") and text.endswith("\nlast\n")
    assert f"[{20_000_012 - 2 * KEPT_BYTES:,} bytes left out]" in text


def test_a_signal_that_is_swallowed_comes_again_and_lets_clean_up_finish():
    steps = []
    with pytest.raises(KeyboardInterrupt), interrupt_on_signals():
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt:
            steps.append("swallowed")
        try:
            time.sleep(30)
            steps.append("went on")
        finally:
            time.sleep(0.2)
            steps.append("cleaned up")
    assert steps == ["swallowed", "cleaned up"]


@pytest.mark.parametrize(("kib", "code", "words"), [(1_000_000, 0, "Pass"), (200_000, 2, "ulimit -v")])
def test_a_limit_on_memory_is_met_or_named(repo, tmp_path, kib, code, words):
    commit_base(repo)
    repo.commit("topic", {"system.py": system("1")})
    script = f"ulimit -v {kib}; exec {GATEBOT} gate main topic --out {tmp_path}/run 2>&1"
    ran = subprocess.run(["sh", "-c", script], cwd=repo.path, capture_output=True, text=True, timeout=60)
    assert ran.returncode == code
    assert words in ran.stdout
