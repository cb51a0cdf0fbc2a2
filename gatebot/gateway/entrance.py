"""The first program in a sandbox that has gateways: `entrance DESCRIPTOR PORT,... COMMAND...`.

It listens on the sandbox's own loopback, hands those sockets to gatebot, and becomes the command. So the sandbox stays
offline, nothing in it relays the calls, and the arm is left with no descriptor that leads out.

It runs as `python -I -S -c` at every start of a command, so it keeps to built-in modules.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys

BACKLOG = 1024


def main(descriptor: str, ports: str, *command: str) -> None:
    listeners = []
    for port in ports.split(","):
        listener = _socket.socket()
        listener.bind(("127.0.0.1", int(port)))
        listener.listen(BACKLOG)
        listeners.append(listener)
    descriptors = b"".join(listener.fileno().to_bytes(4, sys.byteorder) for listener in listeners)
    outside = _socket.socket(fileno=int(descriptor))
    outside.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    outside.close()
    for ignored in (_signal.SIGPIPE, _signal.SIGXFSZ):  # by Python, which must not pass that on
        _signal.signal(ignored, _signal.SIG_DFL)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
