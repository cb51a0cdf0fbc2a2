"""Runs inside a box, as `python -I -S -c`, so it may import only the standard library.

A service and its client must share one network and one view of the replica, so one process starts both on
gatebot's orders. It also carries gatebot's connections in, since the box's network is closed. It is the parent of
all that it signals, so a pid that was reused is never hit, and it ends them when gatebot goes, even by kill -9.

It starts once for every pass, so it keeps to built-in modules: the friendlier ones would triple its start-up.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import marshal
import os
import sys
import time

GRACE_SECONDS = 2
PR_SET_CHILD_SUBREAPER = 36
SANDBOXED = sys.argv[-1] == "sandboxed"
ORDERS = ("start", "poll", "listening", "occupied", "bridge", "end")

pids: dict[str, int] = {}
statuses: dict[int, int] = {}


def start(name: str, argv: list[str], env: dict[str, str], log: int) -> None:
    to_log = [(os.POSIX_SPAWN_DUP2, log, 1), (os.POSIX_SPAWN_DUP2, log, 2)]
    ignored = (_signal.SIGPIPE, _signal.SIGXFSZ)  # by Python, which must not pass that on
    pids[name] = os.posix_spawn(argv[0], argv, env, file_actions=to_log, setpgroup=0, setsigdef=ignored)
    statuses.pop(pids[name], None)


def poll(name: str) -> int | None:
    living()
    return statuses.get(pids.get(name, 0))


def listening() -> int:
    service = connect()
    if service:
        service.close()
    return int(bool(service))


def occupied() -> int:
    """Whether anything that was started may still be running, perhaps in the background."""
    return bool(living()) or sys.platform != "linux"


def bridge() -> None:
    """Offer a socket that leads out of the box on GATEBOT_PORT too."""
    port = _socket.socket()
    port.bind(("127.0.0.1", int(os.environ["GATEBOT_PORT"])))
    port.listen()
    _thread.start_new_thread(relay, (port,))


def end(at_once: bool = False) -> None:
    """Ask first, then insist."""
    deadline = time.monotonic() + (0 if at_once else GRACE_SECONDS)
    asked: set[int] = set()
    while alive := living():
        late = time.monotonic() >= deadline
        for pid in alive if late else alive - asked:
            try:
                send = os.killpg if not SANDBOXED and os.getpgid(pid) == pid else os.kill
                send(pid, _signal.SIGKILL if late else _signal.SIGTERM)
            except ProcessLookupError:
                continue
        asked |= alive
        time.sleep(0.001)
    # A killed service leaves its socket behind, and could not bind it again.
    if os.path.lexists(path := os.environ["GATEBOT_SOCKET"]) and not os.path.isdir(path):
        os.unlink(path)


def living() -> set[int]:
    """This process's children, with the daemons that Linux hands to it when their parents exit.

    In a sandbox, every other process but its init."""
    children = set(pids.values()) - statuses.keys()
    if os.access(listing := f"/proc/self/task/{os.getpid()}/children", os.R_OK):
        with open(listing) as file:
            children = set(map(int, file.read().split()))
    for child in list(children):
        pid, status = os.waitpid(child, os.WNOHANG)
        if pid:
            statuses[pid] = os.waitstatus_to_exitcode(status)
            children.remove(pid)
    return {int(name) for name in os.listdir("/proc") if name.isdigit()} - {1, 2} if SANDBOXED else children


def serve(control: int) -> str:
    """Take orders until the other side leaves, and return the last. Answers are plain numbers."""
    order = ""
    with open(control, "rb") as orders:
        try:
            while True:
                order, arguments = marshal.load(orders)
                answer = globals()[order](*arguments) if order in ORDERS else None
                os.write(control, b"-" if answer is None else b"%d" % answer)
        except (EOFError, ConnectionError):
            return order


def connect() -> _socket.socket | None:
    """The service chooses between its socket and its port."""
    path = os.environ["GATEBOT_SOCKET"]
    local = os.access(path, os.F_OK)
    service = _socket.socket(_socket.AF_UNIX if local else _socket.AF_INET)
    if not local:
        service.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
    return (
        None
        if service.connect_ex(path if local else ("127.0.0.1", int(os.environ["GATEBOT_PORT"])))
        else service
    )


def accept(listener: _socket.socket) -> int:
    descriptor: int = listener._accept()[0]  # type: ignore[attr-defined]
    return descriptor


def relay(door: _socket.socket) -> None:
    while True:  # each socket is closed when the last thread lets go of it
        _thread.start_new_thread(carry, (_socket.socket(fileno=accept(door)),))


def carry(caller: _socket.socket) -> None:
    if service := connect():
        _thread.start_new_thread(pump, (caller, service))
        pump(service, caller)


def pump(source: _socket.socket, sink: _socket.socket) -> None:
    try:
        try:
            while data := source.recv(1 << 16):
                sink.sendall(data)
        finally:
            sink.shutdown(_socket.SHUT_RDWR)
    except OSError:  # the other end has gone, which the caller sees for itself
        pass


def main(control: int, door: int, desk: int | None = None) -> None:
    """With `desk`, a listening socket, it can be told to stay on and take later orders there."""
    _signal.signal(_signal.SIGTERM, lambda *_: sys.exit())
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor > 2 and os.path.exists(f"/dev/fd/{descriptor}"):
            os.set_inheritable(descriptor, False)
    if sys.platform == "linux" and not SANDBOXED:
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _thread.start_new_thread(relay, (_socket.socket(fileno=door),))
    try:
        if serve(control) == "stay" and desk is not None:
            listener = _socket.socket(fileno=desk)
            while serve(accept(listener)) != "end":
                pass
    finally:
        end()
    os._exit(0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:-1]))
