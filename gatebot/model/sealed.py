"""A holdout that is encrypted into the repository: the file, what it holds, and what a plan keeps of it."""

from typing import Literal

from pydantic import Field

from gatebot.model.base import Digest, Model, digest_json


class SealedFile(Model):
    """What `gatebot split seal` writes. The key is needed only for `ciphertext`, and authenticates the rest."""

    schema_: Literal["gatebot/sealed/1"] = Field(default="gatebot/sealed/1", alias="schema")
    in_history: int = Field(ge=0, description="How many of its cases git's history held when it was written.")
    marks: list[str] = Field(
        min_length=1, description="A short hash of each case's id and input, as in the ledger."
    )
    salt: str = Field(pattern=r"^[0-9a-f]{32}$", description="For scrypt, with n = 2^17, r = 8 and p = 1.")
    nonce: str = Field(pattern=r"^[0-9a-f]{24}$", description="For AES-256-GCM.")
    ciphertext: str = Field(description="In base64.")
    checksum: str = Field(description="The digest of the other fields, which shows damage without the key.")

    def digest_header(self) -> str:
        """Return the digest of the fields that are authenticated and not encrypted."""
        return digest_json(self.model_dump(exclude={"ciphertext", "checksum"}))

    def compute_checksum(self) -> str:
        return digest_json(self.model_dump(exclude={"checksum"}))


class SealedContent(Model):
    """What the ciphertext of a sealed file holds."""

    lines: list[str] = Field(default=[], description="Each case, as the cases file had it.")
    qrels: dict[str, dict[str, float]] = Field(default={}, description="Their grades, by query and document.")
    visible_ids: list[str] = Field(default=[], description="The cases that sealing has left visible.")
    visible_inputs: list[str] = Field(default=[], description="A short hash of each of their inputs.")


class PlannedSeal(Model):
    """What a plan knows of a sealed file, without its key."""

    checksum: Digest
    in_history: bool = Field(description="git's history holds some of its cases.")
