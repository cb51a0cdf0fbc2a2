"""Giving the commands of a pass an address for each of their gateways."""

import contextlib
import secrets
import socket
from collections.abc import Iterator, Sequence
from functools import partial
from urllib.parse import urlsplit

from gatebot.errors import Failed
from gatebot.gateway.budget import Budget
from gatebot.gateway.calls import SandboxCalls
from gatebot.gateway.entrance import BACKLOG
from gatebot.gateway.handler import Destination
from gatebot.gateway.provider import Provider
from gatebot.gateway.server import GatewayServer
from gatebot.gateway.sharing import PassReplies, Role, RoundReplies
from gatebot.sandbox.process import Halt, Launch, build_script_argv

PLACEHOLDER_KEY = "gatebot-placeholder"
FIRST_PORT = 28_410  # in a sandbox's own network. It is below the ports that the system hands out


class GatewayAccess:
    """The gateways of one pass. `silence` is how many seconds a provider may send nothing."""

    def __init__(
        self,
        providers: Sequence[Provider],
        replies: RoundReplies,
        budget: Budget,
        shard: int,
        silence: float,
    ) -> None:
        self.replies = PassReplies(replies)
        self._providers = providers
        self._open_calls = partial(SandboxCalls, self.replies, budget, shard, silence)
        self._latest_calls: SandboxCalls | None = None

    @contextlib.contextmanager
    def connect(self, sandbox: Launch, role: Role, *, own_network: bool) -> Iterator[Launch]:
        """Serve the commands of an open sandbox, and yield the launch that tells them where.

        On the way out, raise `Outage` if a provider failed or a cap was reached, whatever the commands made of it.
        """
        halt = sandbox.halt or Halt()
        calls = self._latest_calls = self._open_calls()
        # On the machine's own loopback anyone could connect, so there the address has a secret in it.
        secret = "" if own_network else f"/{secrets.token_hex(16)}"
        destinations = [
            Destination(calls, provider, role, secret + urlsplit(provider.settings.url).path)
            for provider in self._providers
        ]
        try:
            with _serve(sandbox, destinations, own_network=own_network) as launch:
                yield launch
        except Failed as failed:
            calls.has_timed_out |= failed.code in ("timeout", "service-not-ready")
            calls.finish(halt)
            if calls.latest_refusal:  # a plain HTTP client prints only the status
                advice = f"The gateway refused a call: {calls.latest_refusal} {failed.advice}".strip()
                raise Failed(failed.code, failed.message, advice) from failed
            raise
        calls.finish(halt)

    def note_timeout(self) -> None:
        """Record that a case ran out of time in the sandbox that is open."""
        if self._latest_calls:
            self._latest_calls.has_timed_out = True


@contextlib.contextmanager
def _serve(sandbox: Launch, destinations: Sequence[Destination], *, own_network: bool) -> Iterator[Launch]:
    server = GatewayServer(destinations)
    with contextlib.ExitStack() as stack:
        if own_network:
            ports = [FIRST_PORT + index for index in range(len(destinations))]
            ours, theirs = map(stack.enter_context, socket.socketpair(type=socket.SOCK_DGRAM))
            server.receive_listeners(ours)
            sandbox = _start_with_entrance(sandbox, theirs.fileno(), ports)
        else:
            listeners = [socket.create_server(("127.0.0.1", 0), backlog=BACKLOG) for _ in destinations]
            ports = [listener.getsockname()[1] for listener in listeners]
            server.use_listeners(listeners)
        server.start()
        stack.callback(server.stop)
        yield sandbox.with_command([], _build_variables(destinations, ports))


def _start_with_entrance(sandbox: Launch, descriptor: int, ports: Sequence[int]) -> Launch:
    argv = [*build_script_argv("gatebot.gateway", "entrance.py"), str(descriptor), ",".join(map(str, ports))]
    return sandbox.with_command(argv, {})._replace(descriptors=[*sandbox.descriptors, descriptor])


def _build_variables(destinations: Sequence[Destination], ports: Sequence[int]) -> dict[str, str]:
    variables = {}
    for destination, port in zip(destinations, ports, strict=True):
        settings = destination.provider.settings
        variables[settings.url_env] = f"http://127.0.0.1:{port}{destination.prefix}"
        if settings.key_env:
            variables[settings.key_env] = PLACEHOLDER_KEY
    return variables
