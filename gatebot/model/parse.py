"""Parse text into models, with messages that name the key and the cause."""

import json
import tomllib
import typing
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gatebot.errors import ContentError, FileError
from gatebot.model.base import Model
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.text import first_few, printable, suggest_name

M = TypeVar("M", bound=Model)
MAX_CONFIG_BYTES = 1 << 20
CONFIG_ADVICE = "docs/configuration.md lists every key."
TOP_LEVEL_SETTINGS = ("dependencies", "setup", "setup_timeout")  # TOML gives a key to the table above it


def parse_config(text: str) -> Config:
    """Parse and validate the text of gatebot.toml."""
    try:
        return Config.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise ContentError(
            "invalid-config", CONFIG_FILE, explain_invalid(error, Config), CONFIG_ADVICE
        ) from None
    except RecursionError:
        raise FileError("invalid-config", CONFIG_FILE, "is nested too deeply", CONFIG_ADVICE) from None
    except ValueError as error:
        problem = f"is not TOML: {printable(str(error))}"
        raise FileError("invalid-config", CONFIG_FILE, problem, CONFIG_ADVICE) from None


def parse_document(model: type[M], data: bytes, name: str) -> M:
    """Parse a document that gatebot wrote. It must declare its format, in `schema`."""
    try:
        document = model.model_validate_json(data)
    except ValidationError as error:
        # If it is another format altogether, its other problems only follow from that.
        for problem in error.errors():
            if problem["loc"] == ("schema",) and problem["input"] is not None:
                raise _build_format_error(model, name, declared=str(problem["input"])) from None
        raise ContentError("invalid-document", name, explain_invalid(error, model)) from error
    if "schema_" not in document.model_fields_set:
        raise _build_format_error(model, name, declared="no format")
    return document


def _build_format_error(model: type[Model], name: str, declared: str) -> FileError:
    expected = model.model_fields["schema_"].default
    return FileError(
        "invalid-document",
        name,
        f"declares {printable(declared, 80)}, and this gatebot reads {expected}",
        "If a newer gatebot wrote it, upgrade.",
    )


def explain_invalid(error: ValidationError, model: type[Model]) -> str:
    """Return a sentence on the most useful of the problems that pydantic found."""
    problem = min(error.errors(), key=_rank_problem)
    keys = _list_keys(problem)
    path = ".".join(_format_key(key) for key in keys)
    if problem["type"] == "extra_forbidden":
        if model is Config and keys[-1] in TOP_LEVEL_SETTINGS:
            return f"{path} belongs at the top of the file, above the first [table]."
        hint = suggest_name(keys[-1], _list_allowed_keys(model, keys[:-1]))
        return f"{path} is not a key that gatebot knows.{hint}"
    if problem["type"] == "missing":
        return f"{path} is missing."

    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "model_type":  # pydantic would name the Python class
        cause = f"it should have keys, such as {first_few(_list_allowed_keys(model, keys))}"
    if problem["type"] not in ("value_error", "json_invalid"):
        cause = f"{cause[0].lower()}{cause[1:]}, not {printable(repr(problem['input']), 60)}"
    if not cause.endswith("?"):
        cause += "."
    return printable(f"{path}: {cause}" if path else cause)


def _rank_problem(problem: ErrorDetails) -> tuple[bool, int]:
    """Return a sort key. An unknown key comes first, since it explains a missing one. Then comes the deepest."""
    return problem["type"] != "extra_forbidden", -len(_list_keys(problem))


def _list_keys(problem: ErrorDetails) -> list[str]:
    """Return the keys that lead to a problem, without the names that pydantic gives to the members of a union."""
    type_names = {model.__name__ for model in _find_subclasses(Model)} | {"str", "constrained-str"}
    parts = [str(part) for part in problem["loc"]]
    unknown_key = []
    if problem["type"] == "extra_forbidden":
        unknown_key.append(parts.pop())  # the user typed it, whatever it looks like
    keys = [part for part in parts if part not in type_names and "[" not in part]
    return keys + unknown_key


def _find_subclasses(model: type[Model]) -> Iterator[type[Model]]:
    for child in model.__subclasses__():
        yield child
        yield from _find_subclasses(child)


def _format_key(key: str) -> str:
    """Return a key as one types it in TOML: bare if it is plain, and otherwise in quotes."""
    is_bare = key.replace("_", "").replace("-", "").isalnum()
    return printable(key if is_bare else json.dumps(key), 80)


def _list_allowed_keys(model: type[Model], keys: list[str]) -> list[str]:
    """Return the keys allowed in the table that `keys` lead to."""
    for key in keys:
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        if key in fields:  # otherwise it is an index, or a name that the user chose
            model = next(_find_models(fields[key].annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _find_models(annotation: Any) -> Iterator[type[Model]]:
    """Yield the models in a type, such as Suite in dict[str, Suite]."""
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _find_models(argument)
