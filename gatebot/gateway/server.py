"""Accepting the connections that come from one open sandbox."""

import contextlib
import selectors
import socket
import threading
from collections.abc import Sequence
from functools import partial

from gatebot.gateway.handler import CallHandler, Destination

MAX_CONNECTIONS = 256  # more wait for their turn
POLL_SECONDS = 0.05


class GatewayServer:
    """Serves one listening socket for each destination, with a thread for each connection."""

    def __init__(self, destinations: Sequence[Destination]) -> None:
        self._destinations = destinations
        self._selector = selectors.DefaultSelector()
        self._listeners: list[socket.socket] = []
        self._connections: set[socket.socket] = set()
        self._free_places = threading.Semaphore(MAX_CONNECTIONS)
        self._stop_sender, self._stop_receiver = socket.socketpair()
        self._selector.register(self._stop_receiver, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def use_listeners(self, listeners: list[socket.socket]) -> None:
        """Accept on these sockets, in place of any earlier ones."""
        self._close_listeners()
        self._listeners = listeners
        for listener, destination in zip(listeners, self._destinations, strict=True):
            listener.setblocking(False)
            self._selector.register(
                listener, selectors.EVENT_READ, partial(self._accept, listener, destination)
            )

    def receive_listeners(self, inbox: socket.socket) -> None:
        """Use the listening sockets that `entrance.py` sends to this datagram socket, each time that it does."""
        self._selector.register(inbox, selectors.EVENT_READ, partial(self._take_listeners, inbox))

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Accept no more, and end the connections that are open."""
        self._stop_sender.close()
        self._thread.join()
        self._close_listeners()
        self._selector.close()
        self._stop_receiver.close()
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _serve(self) -> None:
        while True:
            for key, _ in self._selector.select():
                if key.fileobj is self._stop_receiver:
                    return
                with contextlib.suppress(OSError):  # a caller that left, or a listener that was replaced
                    key.data()

    def _take_listeners(self, inbox: socket.socket) -> None:
        _, descriptors, _, _ = socket.recv_fds(inbox, 1, len(self._destinations))
        self.use_listeners([socket.socket(fileno=descriptor) for descriptor in descriptors])

    def _accept(self, listener: socket.socket, destination: Destination) -> None:
        if not self._free_places.acquire(timeout=POLL_SECONDS):
            return
        try:
            connection, _ = listener.accept()
        except OSError:
            self._free_places.release()
            raise
        connection.setblocking(True)
        self._connections.add(connection)
        threading.Thread(target=self._answer, args=(connection, destination), daemon=True).start()

    def _answer(self, connection: socket.socket, destination: Destination) -> None:
        try:
            with connection, contextlib.suppress(OSError):
                CallHandler(connection, destination)
        finally:
            self._connections.discard(connection)
            self._free_places.release()

    def _close_listeners(self) -> None:
        for listener in self._listeners:
            self._selector.unregister(listener)
            listener.close()
