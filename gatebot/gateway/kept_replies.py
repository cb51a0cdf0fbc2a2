"""Keeping a round's replies through an outage, so that the passes after it share them too."""

from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from gatebot.gateway.recording import Recording
from gatebot.gateway.sharing import RequestKey, Role, RoundReplies


class KeptReply(BaseModel):
    """One line of the file. The replies to one request are in the order in which they were drawn."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)

    key: RequestKey
    content_type: str
    tokens: int
    pieces: list[tuple[bytes, float]]


def write_replies(path: Path, replies: RoundReplies, roles: Collection[Role]) -> None:
    """Store the successful replies that these roles got."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        for key, recordings in replies.recordings.items():
            for each in recordings:
                if key.role in roles and each.is_successful():
                    kept = KeptReply(
                        key=key, content_type=each.content_type, tokens=each.tokens, pieces=each.list_pieces()
                    )
                    print(kept.model_dump_json(), file=file)


def read_replies(path: Path, replies: RoundReplies) -> None:
    """Add the stored replies to a round's."""
    with path.open("rb") as file:
        for line in file:
            try:
                kept = KeptReply.model_validate_json(line)
            except ValidationError:  # a full disk or a kill cut the file short. The rest is drawn again
                return
            recording = Recording(replies.spool)
            recording.status = 200
            recording.content_type = kept.content_type
            recording.tokens = kept.tokens
            for piece, seconds in kept.pieces:
                recording.append_at(piece, seconds)
            recording.finish()
            replies.recordings[kept.key].append(recording)
