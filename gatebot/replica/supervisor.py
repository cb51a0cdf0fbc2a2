"""The supervisor: the process that starts a service and its clients, and ends them again.

A service and its client must share one network and one view of the replica, so one process starts both at gatebot's
request. It also relays gatebot's connections to the service, since the sandbox's network is closed. It ends what it
started when gatebot goes, even by kill -9.

It signals only its own children and their process groups, so a pid that was reused is never hit. The exception is a
pid namespace of its own, where every process belongs to the arm: see PRIVATE_PIDS.

It runs inside the sandbox as `python -I -S -c`, so it can import only the standard library. It starts once for every
pass, so it keeps to built-in modules: the friendlier ones would triple its start-up.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import marshal
import os
import sys
import time
from _collections_abc import Callable

GRACE_SECONDS = 2
F_SETSIG = 10
PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
INIT_PID = 1
FIRST_COMMAND_PID = 2  # of the command that a new pid namespace was made for
# Whether every process in sight may be signalled. The sandbox's declaration is not enough: a wrong one would end all
# of the user's processes.
PRIVATE_PIDS = sys.argv[-1] == "private-pids" and os.getpid() == FIRST_COMMAND_PID

pids: dict[str, int] = {}  # by the name that a command was started under
exit_statuses: dict[int, int] = {}  # by pid
groups_to_kill: list[int] = []  # the process group that dies when it answers the next connection, if any


def start_command(name: str, argv: list[str], env: dict[str, str], log: int, handed: int = 0) -> None:
    """Start a command in a process group of its own, with its output going to the descriptor `log`.

    The descriptor `handed`, if given, becomes the command's alone.
    """
    if handed:
        os.set_inheritable(handed, True)
    to_log = [(os.POSIX_SPAWN_DUP2, log, 1), (os.POSIX_SPAWN_DUP2, log, 2)]
    ignored = (_signal.SIGPIPE, _signal.SIGXFSZ)  # by Python, which must not pass that on
    pid = os.posix_spawn(argv[0], argv, env, file_actions=to_log, setpgroup=0, setsigdef=ignored)
    if handed:
        os.close(handed)
    pids[name] = pid
    exit_statuses.pop(pid, None)


def poll_command(name: str) -> int | None:
    """Return the exit status of the command that was started under `name`, or None while it runs."""
    reap_children()
    return exit_statuses.get(pids.get(name, 0))


def is_listening() -> bool:
    """Return whether the service accepts a connection."""
    service = connect_to_service()
    if service is None:
        return False
    service.close()
    return True


def may_be_running() -> bool:
    """Return whether anything that was started may still run. Only Linux shows what went into the background."""
    return bool(find_processes()) or sys.platform != "linux"


def bridge_port() -> None:
    """Relay GATEBOT_PORT to GATEBOT_SOCKET, for when that socket leads out of the sandbox."""
    listener = _socket.socket()
    listener.bind(("127.0.0.1", int(os.environ["GATEBOT_PORT"])))
    listener.listen()
    _thread.start_new_thread(relay_connections, (listener,))


def shield_memory() -> None:
    """Have Linux keep the commands out of the supervisor's memory, where they could disarm a kill."""
    if sys.platform == "linux":
        import ctypes  # slow to import

        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)


def kill_at_next_reply() -> None:
    """Have the next connection's first reply kill the service's process group. Only Linux can do that."""
    running = find_processes()
    if running and sys.platform == "linux":
        oldest = min(running)  # `start`, or the daemon that it left
        try:
            groups_to_kill[:] = [os.getpgid(oldest)]
        except ProcessLookupError:
            return


def end_processes(at_once: bool = False) -> None:
    """End everything that was started: with SIGTERM, then with SIGKILL once the grace period is over."""
    groups_to_kill.clear()
    deadline = time.monotonic() + (0 if at_once else GRACE_SECONDS)
    if at_once:  # all are stopped first, so that none can act on another's death
        send_signal(find_processes(), _signal.SIGSTOP)
    terminated: set[int] = set()
    while running := find_processes():
        if time.monotonic() >= deadline:
            send_signal(running, _signal.SIGKILL)
        else:
            send_signal(running - terminated, _signal.SIGTERM)
            terminated |= running
        time.sleep(0.001)
    # A killed service leaves its socket behind, and could not bind it again.
    path = os.environ["GATEBOT_SOCKET"]
    if os.path.lexists(path) and not os.path.isdir(path):
        os.unlink(path)


def send_signal(processes: set[int], number: int) -> None:
    """Signal each process, and the group that it leads unless the group's members are listed themselves."""
    for pid in processes:
        try:
            if not PRIVATE_PIDS and os.getpgid(pid) == pid:
                os.killpg(pid, number)
            else:
                os.kill(pid, number)
        except ProcessLookupError:
            continue


def find_processes() -> set[int]:
    """Return the running processes that the supervisor may signal."""
    children = reap_children()
    if not PRIVATE_PIDS:
        return children
    visible = {int(name) for name in os.listdir("/proc") if name.isdigit()}
    return visible - {INIT_PID, FIRST_COMMAND_PID}


def reap_children() -> set[int]:
    """Record the exit status of each child that has ended, and return the other children."""
    running = set()
    for child in list_children():
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            exit_statuses[child] = os.waitstatus_to_exitcode(status)
        else:
            running.add(child)
    return running


def list_children() -> set[int]:
    """Return this process's children, with the daemons that Linux hands to it when their parents exit."""
    listing = f"/proc/self/task/{os.getpid()}/children"
    if not os.access(listing, os.R_OK):
        return set(pids.values()) - exit_statuses.keys()
    with open(listing) as file:
        return {int(pid) for pid in file.read().split()}


def connect_to_service() -> _socket.socket | None:
    """Connect to the service's socket if it made one, and otherwise to its port. Return None if that fails."""
    path = os.environ["GATEBOT_SOCKET"]
    if os.access(path, os.F_OK):
        service = _socket.socket(_socket.AF_UNIX)
        error_number = service.connect_ex(path)
    else:
        service = _socket.socket(_socket.AF_INET)
        service.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        error_number = service.connect_ex(("127.0.0.1", int(os.environ["GATEBOT_PORT"])))
    return None if error_number else service


def accept_connection(listener: _socket.socket) -> int:
    """Wait for a connection, and return its descriptor."""
    descriptor: int = listener._accept()[0]  # type: ignore[attr-defined]
    return descriptor


def relay_connections(listener: _socket.socket) -> None:
    """Join each connection that `listener` accepts to the service."""
    while True:  # no variable keeps the socket, so it closes when its last thread ends
        _thread.start_new_thread(relay_connection, (_socket.socket(fileno=accept_connection(listener)),))


def relay_connection(caller: _socket.socket) -> None:
    """Copy bytes both ways between the caller and a new connection to the service."""
    service = connect_to_service()
    if service and groups_to_kill:
        relay_fatal_connection(caller, service, groups_to_kill.pop())
    elif service:
        _thread.start_new_thread(copy_stream, (caller, service))
        copy_stream(service, caller)


def relay_fatal_connection(caller: _socket.socket, service: _socket.socket, group: int) -> None:
    """Relay a connection on which the service's first bytes make the kernel kill `group`.

    The signal is raised inside the service's call to send them. A kill from here would race with its next step.
    """
    import fcntl
    import select

    fcntl.fcntl(service, fcntl.F_SETOWN, -group)
    fcntl.fcntl(service, F_SETSIG, _signal.SIGKILL)
    fcntl.fcntl(service, fcntl.F_SETFL, os.O_ASYNC)
    _thread.start_new_thread(copy_stream, (caller, service))
    select.select([service], [], [])  # Linux raises no signal while a thread waits in recv
    copy_stream(service, caller)


def copy_stream(source: _socket.socket, sink: _socket.socket) -> None:
    """Copy bytes until `source` ends, then shut `sink` down."""
    try:
        try:
            while data := source.recv(1 << 16):
                sink.sendall(data)
        finally:
            sink.shutdown(_socket.SHUT_RDWR)
    except OSError:  # the other end has gone, which the caller sees for itself
        pass


# The names are fixed: a supervisor that `gatebot replica start` left running may be stopped by a later version.
HANDLERS: dict[str, Callable[..., int | None]] = {
    "start": start_command,
    "poll": poll_command,
    "listening": is_listening,
    "occupied": may_be_running,
    "bridge": bridge_port,
    "shield": shield_memory,
    "kill-at-reply": kill_at_next_reply,
    "end": end_processes,
}


def serve_requests(connection: int) -> str:
    """Answer requests until the other side disconnects, and return the name of the last.

    An answer is a number, or "-" for none. A request without a handler ("hello", "stay") is only answered.
    """
    name = ""
    with open(connection, "rb") as requests:
        try:
            while True:
                name, arguments = marshal.load(requests)
                handler = HANDLERS.get(name)
                answer = handler(*arguments) if handler else None
                os.write(connection, b"-" if answer is None else b"%d" % answer)
        except (EOFError, ConnectionError):
            return name


def hide_descriptors() -> None:
    """Keep the commands from inheriting the supervisor's sockets and one another's logs."""
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor > 2 and os.path.exists(f"/dev/fd/{descriptor}"):
            os.set_inheritable(descriptor, False)


def adopt_orphans() -> None:
    """Have Linux make the supervisor the parent of any descendant whose own parent exits."""
    import ctypes  # slow to import, and not needed with private pids

    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def main(control_connection: int, relay_listener: int, control_listener: int | None = None) -> None:
    """Serve gatebot's requests, then end everything. Each argument is the descriptor of a socket.

    After a last request of "stay", serve those who connect to `control_listener` until one of them sends "end".
    """
    _signal.signal(_signal.SIGTERM, lambda *_: sys.exit())
    hide_descriptors()
    if sys.platform == "linux" and not PRIVATE_PIDS:
        adopt_orphans()
    _thread.start_new_thread(relay_connections, (_socket.socket(fileno=relay_listener),))
    try:
        last_request = serve_requests(control_connection)
        if last_request == "stay" and control_listener is not None:
            listener = _socket.socket(fileno=control_listener)
            while last_request != "end":
                last_request = serve_requests(accept_connection(listener))
    finally:
        end_processes()
    os._exit(0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:-1]))
