"""What every HTML page shares: one file, which runs nothing but its own script and style."""

import base64
import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gatebot.files import write_atomically
from gatebot.report import figures, plots, wording
from gatebot.text import counted, printable

MAX_TEXT = 2000  # characters of one id or message


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def write(path: Path, content: Callable[[], str], warn: Callable[[str], None]) -> bool:
    """Whether there is a page now. It is only a view, so no failure here may cost the result that it shows."""
    try:
        write_atomically(path, content())
    except Exception as error:
        with suppress(OSError):
            path.unlink(missing_ok=True)  # an older page would show another result
        cause = error.strerror if isinstance(error, OSError) and error.strerror else repr(error)
        warn(printable(f"{path.name} could not be written, which changes no result: {cause}."))
        return False
    return True


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("gatebot.report"),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style, script = (
        files("gatebot.report").joinpath("templates", name).read_text(encoding="utf-8")
        for name in ("page.css", "page.js")
    )
    policy = (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "base-uri 'none'; form-action 'none'"
    )
    environment.globals.update(style=Markup(style), script=Markup(script), policy=Markup(policy))
    environment.globals.update(figures=figures, plots=plots, wording=wording, count=counted, map=map, zip=zip)
    environment.filters.update(prose=_prose, thousands="{:,}".format, percent="{:.2f}%".format)
    return environment


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _visible(value: object) -> object:
    """Escaping leaves the characters that hide or reorder text. They are spelled out."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return value if len(value) <= MAX_TEXT and value.isprintable() else printable(value, MAX_TEXT)


def _prose(text: str) -> Markup:
    """A sentence in which backticks mark code."""
    parts = str(_visible(text)).split("`")
    if len(parts) % 2 == 0:  # the last one closes nothing
        parts[-2:] = ["`".join(parts[-2:])]
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in enumerate(parts)
    )
