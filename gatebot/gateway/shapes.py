"""The parts from which an allow-list of JSON is built. What a shape does not name is refused."""

from collections.abc import Callable
from typing import Any

from gatebot.text import printable

Shape = Callable[[Any, str], None]  # takes a value and its place in the request, and raises `Refused`


class Refused(Exception):
    """The gateway does not send this request on. The caller is told so, with an HTTP status."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.message = message
        self.status = status


def refuse(place: str, problem: str) -> Refused:
    return Refused(f"`{printable(place, 120)}` {problem}.")


def anything(value: Any, place: str) -> None:
    """Allow any value. This is for settings and data that cannot make a provider fetch or keep anything."""


def no_objects(value: Any, place: str) -> None:
    """Allow texts and numbers, and lists of them."""
    if isinstance(value, dict):
        raise refuse(place, "must be text or tokens")
    if isinstance(value, list):
        for member in value:
            no_objects(member, place)


def only_false(value: Any, place: str) -> None:
    if value is not False:
        raise refuse(place, "must be false: the provider may keep nothing")


def data_url(value: Any, place: str) -> None:
    if not (isinstance(value, str) and value.startswith("data:")):
        raise refuse(place, "must be a data: URL: the provider may fetch nothing")


def inline_data(value: Any, place: str) -> None:
    """Allow base64, bare or as a data: URL. Some providers would fetch any other URL in its place."""
    if not isinstance(value, str) or ":" in value:
        data_url(value, place)


def fields(plain: str = "", /, **shapes: Shape) -> Shape:
    """Allow an object with these keys. Those in `plain`, between spaces, may have any value."""
    allowed = dict.fromkeys(plain.split(), anything) | shapes

    def check(value: Any, place: str) -> None:
        if not isinstance(value, dict):
            raise refuse(place, "must be an object")
        for key, member in value.items():
            if member is None:  # SDKs write null for what is not set
                continue
            inner_place = f"{place}.{key}" if place else key
            if key not in allowed:
                raise refuse(inner_place, "is not among the fields that it sends on")
            allowed[key](member, inner_place)

    return check


def requiring(key: str, shape: Shape) -> Shape:
    """Allow an object of this shape that has `key`."""

    def check(value: Any, place: str) -> None:
        shape(value, place)
        if value.get(key) is None:
            raise refuse(f"{place}.{key}", "is missing")

    return check


def by_type(shapes: dict[str, Shape], default: str | None = None) -> Shape:
    """Allow an object whose `type` is a key of `shapes`, and which has that shape."""

    def check(value: Any, place: str) -> None:
        if not isinstance(value, dict):
            raise refuse(place, "must be an object")
        rest = dict(value)
        kind = rest.pop("type", None)
        if kind is None:
            kind = default
        if not isinstance(kind, str) or kind not in shapes:
            raise refuse(f"{place}.type", f"must be one of {', '.join(shapes)}")
        shapes[kind](rest, place)

    return check


def list_of(shape: Shape) -> Shape:
    def check(value: Any, place: str) -> None:
        if not isinstance(value, list):
            raise refuse(place, "must be a list")
        for index, member in enumerate(value):
            shape(member, f"{place}[{index}]")

    return check


def text_or(shape: Shape) -> Shape:
    def check(value: Any, place: str) -> None:
        if not isinstance(value, str):
            shape(value, place)

    return check
