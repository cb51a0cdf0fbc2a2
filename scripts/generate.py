"""Write schemas/ and the reference tables in docs/ from the models. A test fails when they drift."""

import json
import re
import types
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import click
from pydantic.fields import FieldInfo

from gatebot.cli.main import main
from gatebot.model.base import Model
from gatebot.model.schemas import DOCUMENTS, build_schema

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
TYPES = {str: "text", int: "integer", float: "number", bool: "boolean"}


def generate_files() -> Iterator[tuple[Path, str]]:
    """Yield the path of each generated file, with the content that it should have."""
    for name, model in DOCUMENTS.items():
        yield ROOT / "schemas" / f"{name}.json", json.dumps(build_schema(model), indent=2) + "\n"
    for page in sorted(ROOT.glob("docs/*.md")):
        yield page, BLOCK.sub(lambda block: block[1] + format_section(block[2]) + block[3], page.read_text())


def format_section(name: str) -> str:
    if name == "commands":
        return "\n".join(describe_commands(main, click.Context(main, info_name="gatebot")))
    model = next(model for model in Model.__subclasses__() if model.__name__ == name)
    rows = []
    for key, field in model.model_fields.items():
        if field.description:
            kind = describe_type(field.annotation)
            default = describe_default(field)
            rows.append(f"| `{field.alias or key}` | {kind} | {default} | {field.description} |\n")
    return "| Key | Type | Default | Meaning |\n|---|---|---|---|\n" + "".join(rows)


def describe_type(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return describe_type(arguments[0])
    if origin is Literal:
        return ", ".join(f"`{json.dumps(value)}`" for value in arguments)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(describe_type(each) for each in arguments if each is not types.NoneType)
    if origin is list:
        return f"list of {describe_type(arguments[0])}"
    if origin is None and issubclass(annotation, Model):
        return "`{ " + ", ".join(f"{key} = …" for key in annotation.model_fields) + " }`"
    return TYPES.get(annotation, "table")


def describe_default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if field.default is None else f"`{json.dumps(field.default)}`"


def describe_commands(group: click.Group, context: click.Context) -> Iterator[str]:
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        assert command
        inner = click.Context(command, parent=context, info_name=name, **command.context_settings)
        if isinstance(command, click.Group):
            yield from describe_commands(command, inner)
            continue
        usage = " ".join([inner.command_path, *command.collect_usage_pieces(inner)[1:]])
        shared = ("json", "verbose")
        options = [p for p in command.params if isinstance(p, click.Option) and p.name not in shared]
        records = [option.get_help_record(inner) for option in options]
        rows = [format_option(*record) for record in records if record]
        table = "\n| Option | Meaning |\n|---|---|\n" + "".join(rows) if rows else ""
        yield f"### `{usage}`\n\n{command.get_short_help_str(200)}\n{table}"


def format_option(flag: str, meaning: str) -> str:
    cells = [cell.replace("|", "\\|") for cell in (f"`{flag}`", meaning)]
    return f"| {' | '.join(cells)} |\n"


if __name__ == "__main__":
    for path, content in generate_files():
        if not path.exists() or path.read_text() != content:
            path.write_text(content)
