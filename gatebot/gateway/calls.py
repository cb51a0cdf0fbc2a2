"""The calls from one open sandbox: each is given a shared reply, or is sent on and paid for."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

from gatebot.errors import GateError, Outage
from gatebot.gateway.budget import Budget
from gatebot.gateway.provider import Call, Provider
from gatebot.gateway.recording import Recording
from gatebot.gateway.request_check import CheckedRequest
from gatebot.gateway.sharing import PassReplies, RequestKey, Role
from gatebot.sandbox.process import Halt

HALT_POLL_SECONDS = 0.1
TOO_LATE = "the caller's time ran out while its calls were being tried again"


class Answer(NamedTuple):
    """A reply for a caller. Its status and content type are known once it has yielded a piece."""

    recording: Recording
    pieces: Iterator[bytes]


class SandboxCalls:
    """Answers the calls from one sandbox. After the first failure it refuses all, since the pass cannot count."""

    def __init__(self, replies: PassReplies, budget: Budget, shard: int, silence: float) -> None:
        self.has_timed_out = False  # then any retry may have been the cause
        self.latest_refusal = ""  # why the gateway did not send a request on
        self._replies = replies
        self._budget = budget
        self._shard = shard
        self._silence = silence
        self._retried: dict[Recording, Provider] = {}
        self._failure: GateError | None = None
        self._fetching = 0
        self._is_over = False
        self._changed = threading.Condition()

    def answer(self, provider: Provider, role: Role, request: CheckedRequest) -> Answer:
        """Return the reply to a request, which may still be on its way."""
        key = RequestKey(provider.name, role, request.digest())
        with self._changed:
            self._require_going_on(provider)
            recording, is_shared = self._replies.take_next(key)
            if not is_shared:
                threading.Thread(target=self._fetch, args=(provider, request, recording), daemon=True).start()
                self._fetching += 1
        return Answer(recording, recording.play(is_replay=is_shared))

    def finish(self, halt: Halt) -> None:
        """Wait for the calls under way. Raise if a provider or a cap may have cost the pass a case."""
        with self._changed:
            self._is_over = True
            # A call that its caller left is still paid for, and is still the next arm's reply.
            while self._fetching and not halt.triggered:
                self._changed.wait(HALT_POLL_SECONDS)
            if self._failure:
                raise self._failure
            for recording, provider in self._retried.items():
                if self.has_timed_out or not recording.was_delivered:
                    raise provider.describe_outage(TOO_LATE)

    def _require_going_on(self, provider: Provider) -> None:
        if self._failure:
            raise self._failure
        if self._is_over:
            raise provider.describe_outage(TOO_LATE)

    def _fetch(self, provider: Provider, request: CheckedRequest, recording: Recording) -> None:
        def before_attempt() -> None:
            if recording.was_retried:
                with self._changed:
                    self._retried[recording] = provider
                    self._require_going_on(provider)
            self._budget.charge_call(self._shard, provider.name, provider.settings)

        def after_reply(tokens: int) -> None:
            self._budget.charge_tokens(self._shard, provider.name, tokens)

        try:
            provider.fetch(Call(request, recording, self._silence, before_attempt, after_reply))
        except GateError as error:
            recording.failure = error
        except Exception as error:  # such as a full disk. Nobody else would hear of it, from this thread
            cause = error.strerror if isinstance(error, OSError) else type(error).__name__
            recording.failure = Outage("system-error", f"The gateway {provider.name} failed: {cause}.")
        with self._changed:
            recording.finish()
            self._failure = self._failure or recording.failure
            self._fetching -= 1
            self._changed.notify_all()
