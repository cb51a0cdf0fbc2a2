"""The model of a [gateways.NAME] table, and of what was spent through one."""

import ipaddress
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from gatebot.model.base import Model
from gatebot.model.values import Variable


class Gateway(Model):
    url: str = Field(description="The API's base URL, as its SDK takes it. Plain http only on loopback.")
    key_env: Variable | None = Field(
        default=None, description="The variable with the key. Inside the sandbox it holds a placeholder."
    )
    url_env: Variable = Field(
        default="OPENAI_BASE_URL", description="The variable that is set inside, to the gateway's address."
    )
    models: list[str] = Field(default=[], description="The models that may be asked for. Empty means any.")
    max_calls: int | None = Field(default=None, ge=1, description="The most calls that one run may send.")
    max_tokens: int | None = Field(default=None, ge=1, description="The tokens after which a run stops.")

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        url = url.strip().rstrip("/")
        parts = urlsplit(url)
        is_plain = url.isascii() and url.isprintable() and " " not in url
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not is_plain:
            raise ValueError('it must be a URL such as "https://api.openai.com/v1"')
        if "@" in parts.netloc or "?" in url or "#" in url:
            raise ValueError("it can have no user, query or fragment: name the key's variable in `key_env`")
        if parts.scheme == "http" and not is_loopback(url):
            raise ValueError("plain http would show the key to the network: use https, or a loopback address")
        return url

    @model_validator(mode="after")
    def _require_two_variables(self) -> Self:
        if self.key_env == self.url_env:
            raise ValueError("`key_env` and `url_env` must be different variables")
        return self


def is_loopback(url: str) -> bool:
    """Say whether a URL names this machine."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Spend(Model):
    """What was sent to a gateway's provider. A shared reply counts once, and each retry counts as a call."""

    calls: int = Field(default=0, ge=0)
    tokens: int = Field(default=0, ge=0)

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(calls=self.calls + other.calls, tokens=self.tokens + other.tokens)


class Account(Model):
    """A file in spend/: what one shard, or the confirmation, has spent in all its attempts."""

    schema_: Literal["gatebot/spend/1"] = Field(default="gatebot/spend/1", alias="schema")
    spend: dict[str, Spend] = Field(default={}, description="By gateway.")
