"""The replies of one round: the nth identical request of each pass gets the same one."""

import contextlib
import io
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import IO, Literal, NamedTuple

from gatebot.gateway.recording import Recording, Spool
from gatebot.model.gateway import Spend

# An arm never gets a grader's reply. It could ask the judge's question itself, and keep the answer that scored well.
Role = Literal["arm", "grader"]


class RequestKey(NamedTuple):
    gateway: str
    role: Role
    digest: bytes


class RoundReplies:
    """The replies that the passes of one round have drawn. The passes run one after another."""

    def __init__(self, file: IO[bytes] | None = None) -> None:
        """Keep their bytes in `file`, or else in memory."""
        self.spool = Spool(file or io.BytesIO())
        self.recordings: dict[RequestKey, list[Recording]] = defaultdict(list)


@contextlib.contextmanager
def open_round_replies(*, on_disk: bool) -> Iterator[RoundReplies]:
    """Yield an empty store, in a file that has no name or in memory."""
    with tempfile.TemporaryFile() if on_disk else io.BytesIO() as file:
        yield RoundReplies(file)


class PassReplies:
    """One pass's way through the round's replies."""

    def __init__(self, replies: RoundReplies) -> None:
        self._round = replies
        self._earlier = {
            key: [recording for recording in recordings if recording.is_successful()]
            for key, recordings in replies.recordings.items()
        }
        self._asked: Counter[RequestKey] = Counter()
        self._given_to_arm: list[Recording] = []
        self._lock = threading.Lock()

    def take_next(self, key: RequestKey) -> tuple[Recording, bool]:
        """Return the reply to a request, and whether an earlier pass drew it. If not, it is yet to be fetched.

        A new reply gets its place before any of it is known, so no arm can choose what the next one is given.
        """
        earlier = self._earlier.get(key, [])
        with self._lock:
            place = self._asked[key]
            self._asked[key] += 1
            is_shared = place < len(earlier)
            if is_shared:
                recording = earlier[place]
            else:
                recording = Recording(self._round.spool)
                self._round.recordings[key].append(recording)
            if key.role == "arm":
                self._given_to_arm.append(recording)
        return recording, is_shared

    def count_arm_usage(self) -> Spend:
        """Return what the arm has asked for, shared replies included."""
        return Spend(calls=len(self._given_to_arm), tokens=sum(each.tokens for each in self._given_to_arm))
