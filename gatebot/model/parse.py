"""Turning text into models, with messages that name the key and the cause."""

import json
import tomllib
import typing
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from gatebot.errors import ContentError, FileError
from gatebot.model.base import Model
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.text import first_few, printable, suggestion

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

M = TypeVar("M", bound=Model)
MAX_CONFIG_BYTES = 1 << 20
CONFIG_ADVICE = "docs/configuration.md lists every key."


def parse_config(text: str) -> Config:
    try:
        return Config.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise ContentError("invalid-config", CONFIG_FILE, explain(error, Config), CONFIG_ADVICE) from None
    except RecursionError:
        raise FileError("invalid-config", CONFIG_FILE, "is nested too deeply", CONFIG_ADVICE) from None
    except ValueError as error:
        problem = f"is not TOML: {printable(str(error))}"
        raise FileError("invalid-config", CONFIG_FILE, problem, CONFIG_ADVICE) from None


def parse_document(model: type[M], data: bytes, name: str) -> M:
    """A document that gatebot wrote. It must say which format it has."""
    try:
        document = model.model_validate_json(data)
    except ValidationError as error:
        other = next((e["input"] for e in error.errors() if e["loc"] == ("schema",)), None)
        if other is None:
            raise ContentError("invalid-document", name, explain(error, model)) from error
    else:
        if "schema_" in document.model_fields_set:
            return document
        other = "no format"
    expected = model.model_fields["schema_"].default
    raise FileError(
        "invalid-document",
        name,
        f"declares {printable(str(other), 80)}, and this gatebot reads {expected}",
        "If a newer gatebot wrote it, upgrade.",
    )


def explain(error: ValidationError, model: type[Model]) -> str:
    """The most useful of pydantic's complaints. A mistyped key explains a missing one, so it goes first."""
    problem = min(error.errors(), key=lambda e: (e["type"] != "extra_forbidden", -len(_keys(e))))
    keys = _keys(problem)
    where = ".".join(_as_typed(key) for key in keys)
    if problem["type"] == "extra_forbidden":
        return f"{where} is not a key that gatebot knows.{suggestion(keys[-1], _known(model, keys[:-1]))}"
    if problem["type"] == "missing":
        return f"{where} is missing."
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "model_type":  # pydantic would name the Python class
        cause = f"it should have keys, such as {first_few(_known(model, keys))}"
    if problem["type"] not in ("value_error", "json_invalid"):
        cause = f"{cause[0].lower()}{cause[1:]}, not {printable(repr(problem['input']), 60)}"
    return printable((f"{where}: {cause}" if where else cause) + ("" if cause.endswith("?") else "."))


def _keys(problem: "ErrorDetails") -> list[str]:
    """The problem's place, less the names that pydantic gives to the members of a union."""
    members = {model.__name__ for model in _descendants(Model)} | {"str", "constrained-str"}
    keys = [str(key) for key in problem["loc"]]
    kept = [key for key in keys[:-1] if key not in members and "[" not in key]
    unknown = problem["type"] == "extra_forbidden"
    return kept + [key for key in keys[-1:] if unknown or (key not in members and "[" not in key)]


def _descendants(model: type[Model]) -> Iterator[type[Model]]:
    for child in model.__subclasses__():
        yield child
        yield from _descendants(child)


def _as_typed(key: str) -> str:
    return printable(key if key.replace("_", "").replace("-", "").isalnum() else json.dumps(key), 80)


def _known(model: type[Model], keys: list[str]) -> list[str]:
    """The keys allowed in the table at `keys`."""
    for key in keys:
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        if key in fields:
            model = next(_models_in(fields[key].annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[Model]]:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)
