"""Runs a command and measures it, with every process that it starts: `meter DESCRIPTOR VALGRIND COMMAND...`.

It says on the socket DESCRIPTOR that it is ready, waits for a byte, runs the command, and sends the figures. By then
no other process may trace it or use its descriptors, so the command cannot write them. VALGRIND is empty unless
instructions are to be counted.

It runs inside the sandbox as `python -I -S -c`, so it can import only the standard library.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import ctypes
import os
import resource
import sys
import time
from _collections_abc import Callable

PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
SAMPLE_SECONDS = 0.02
LINGER_SECONDS = 5  # how long processes that outlive the command may go on working
GRACE_SECONDS = 2  # for valgrind to give the count of a process that is told to end
MAX_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
VALGRIND_OPTIONS = (
    *("--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"),
    *("--trace-children=yes", "--vgdb=no"),
    "--command-line-only=yes",  # or a .valgrindrc in the arm's tree could exempt its children
)


class Process:
    """What /proc/PID/stat says of a process."""

    def __init__(self, pid: int) -> None:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
        self.pid = pid
        self.is_working = fields[0] in (b"R", b"D")
        self.parent = int(fields[1])
        self.seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        self.started = int(fields[19])
        self.bytes = int(fields[21]) * resource.getpagesize()


def list_descendants() -> list[Process]:
    """Return the processes beneath the meter. Only Linux shows them."""
    children: dict[int, list[Process]] = {}
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        try:
            if name.isdigit():
                process = Process(int(name))
                children.setdefault(process.parent, []).append(process)
        except (FileNotFoundError, ProcessLookupError):  # it has just ended
            continue
    found = children.pop(os.getpid(), [])
    for process in found:  # which grows as it is read
        found += children.pop(process.pid, [])
    return found


class Sampler:
    """Sees what the kernel's totals lack: the memory of several processes at once, and a child that its parent disowns.

    A parent that ignores SIGCHLD has its children's CPU time thrown away when they end.
    """

    def __init__(self) -> None:
        self.seconds: dict[tuple[int, int], float] = {}  # of each process, when it was last seen
        self.peak_bytes = 0

    def sample_for_ever(self) -> None:
        earlier_bytes = 0
        while True:
            time.sleep(SAMPLE_SECONDS)
            processes = list_descendants()
            self.seconds = self.seconds | {(each.pid, each.started): each.seconds for each in processes}
            total_bytes = sum(each.bytes for each in processes)
            # Two samples must agree, since a child shows all its parent's memory until it starts a program.
            self.peak_bytes = max(self.peak_bytes, min(total_bytes, earlier_bytes))
            earlier_bytes = total_bytes


class Counter:
    """Adds up valgrind's counts. They come by socket, so the command can add to them but never take one back."""

    def __init__(self) -> None:
        self.counts: list[int] = []
        self.started: set[bytes] = set()
        self.counted: set[bytes] = set()
        self._open_logs: set[int] = set()
        self._listener = _socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self._listener.listen(1024)
        start_thread(self._accept_logs)

    def build_argv(self, valgrind: str) -> list[str]:
        return [valgrind, *VALGRIND_OPTIONS, f"--log-socket=127.0.0.1:{self._listener.getsockname()[1]}"]

    def finish(self) -> int:
        """Wait until every log is read. Return the total, or -1 if a process gave no count."""
        last = _socket.socket()  # it is accepted after all the others
        last.connect(self._listener.getsockname())
        last.shutdown(_socket.SHUT_WR)
        last.recv(1)
        while self._open_logs:
            time.sleep(0.001)
        return sum(self.counts) if self.counts and self.started <= self.counted else -1

    def _accept_logs(self) -> None:
        while True:
            descriptor = self._listener._accept()[0]  # type: ignore[attr-defined]
            self._open_logs.add(descriptor)
            start_thread(self._read_log, descriptor)

    def _read_log(self, descriptor: int) -> None:
        with open(descriptor, "rb") as log:
            for line in log:
                match line.replace(b",", b"").split():
                    case [process, b"Command:", *_]:
                        self.started.add(process)
                    case [process, b"I", b"refs:", count] if count.isdigit():
                        self.counts.append(int(count))
                        self.counted.add(process)
            self._open_logs.remove(descriptor)


def start_thread(function: Callable[..., None], *arguments: int) -> None:
    """Call a function in a thread. If it fails, so does the meter, since its figures would be too low."""

    def call() -> None:
        try:
            function(*arguments)
        except Exception as error:
            print(f"gatebot could not measure it: {error!r}", flush=True)
            os._exit(1)

    _thread.start_new_thread(call, ())


def run_command(argv: list[str]) -> int:
    """Run a command to its end, and return its status as a shell would give it."""
    ignored = (_signal.SIGPIPE, _signal.SIGXFSZ)  # by Python, which must not pass that on
    command = os.posix_spawn(argv[0], argv, os.environ, setsigdef=ignored)
    while True:
        ended, status = os.wait()
        if ended == command:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


def reap_children() -> bool:
    """Collect the children that have ended, which adds their use to the totals. Return whether any is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def end_leftovers(grace_seconds: float) -> None:
    """Let what outlives the command finish its work, which counts too, and then end it."""
    deadline = time.monotonic() + LINGER_SECONDS
    idle_checks = 0
    while reap_children() and idle_checks < 3 and time.monotonic() < deadline:
        is_working = any(process.is_working for process in list_descendants())
        idle_checks = 0 if is_working else idle_checks + 1
        time.sleep(0.002)
    deadline = time.monotonic() + grace_seconds
    while reap_children():
        number = _signal.SIGTERM if time.monotonic() < deadline else _signal.SIGKILL
        for process in list_descendants():
            # Only a child's pid cannot have been reused. Its own children come to the meter when it ends.
            if process.parent == os.getpid():
                os.kill(process.pid, number)
        time.sleep(0.001)


def main(descriptor: str, valgrind: str, *command: str) -> None:
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
        prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    outside = int(descriptor)
    os.set_inheritable(outside, False)
    os.write(outside, b".")
    os.read(outside, 1)

    counter = Counter() if valgrind else None
    argv = [*counter.build_argv(valgrind), *command] if counter else list(command)
    sampler = Sampler()
    start_thread(sampler.sample_for_ever)
    start = time.monotonic()
    status = run_command(argv)
    end_leftovers(GRACE_SECONDS if counter else 0)
    wall_seconds = time.monotonic() - start

    totals = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = max(totals.ru_utime + totals.ru_stime, sum(sampler.seconds.values()))
    peak_mb = max(totals.ru_maxrss * MAX_RSS_UNIT, sampler.peak_bytes) / 2**20
    instructions = counter.finish() if counter else 0
    os.write(outside, f"{wall_seconds} {cpu_seconds} {peak_mb} {instructions}".encode())
    os._exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
