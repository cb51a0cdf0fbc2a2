"""Render and write HTML pages. A page is one file, which runs nothing but its own script and style."""

import base64
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment
from markupsafe import Markup

from gatebot.files import write_atomically
from gatebot.report import plots
from gatebot.report.templating import create_environment
from gatebot.text import counted, printable

MAX_TEXT = 2000  # characters of one id or message


def render(template: str, **values: object) -> str:
    """Return the page that a file in templates/ makes of `values`."""
    return _load_environment().get_template(template).render(values)


def write(path: Path, content: Callable[[], str], warn: Callable[[str], None]) -> bool:
    """Write what `content` returns, and return whether that worked.

    A page is only a view. So any failure goes to `warn`, and never costs the result that the page would show.
    """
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
def _load_environment() -> Environment:
    style = _read_asset("page.css")
    script = _read_asset("page.js")
    policy = (
        f"default-src 'none'; style-src '{_hash_for_policy(style)}'; script-src '{_hash_for_policy(script)}'; "
        "base-uri 'none'; form-action 'none'"
    )
    environment = create_environment(finalize=_reveal_hidden_characters, autoescape=True)
    environment.globals.update(
        style=Markup(style),
        script=Markup(script),
        policy=Markup(policy),
        Axis=plots.Axis,
        place_columns=plots.place_columns,
        place_interval=plots.place_interval,
        place_labels=plots.place_labels,
        count=counted,
        map=map,
        zip=zip,
    )
    environment.filters.update(lines=_keep_lines, prose=_mark_up_code, percent="{:.2f}%".format)
    return environment


def _read_asset(name: str) -> str:
    return files("gatebot.report").joinpath("templates", name).read_text(encoding="utf-8")


def _hash_for_policy(text: str) -> str:
    """Return the hash by which a Content-Security-Policy allows this inline script or style."""
    digest = hashlib.sha256(text.encode()).digest()
    return f"sha256-{base64.b64encode(digest).decode()}"


def _reveal_hidden_characters(value: object) -> object:
    """Spell out the characters that hide or reorder text, which escaping leaves, and cut a long text."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    if len(value) <= MAX_TEXT and value.isprintable():
        return value
    return printable(value, MAX_TEXT)


def _keep_lines(text: str) -> Markup:
    """Escape a whole text, and spell out every hidden character but its line breaks and tabs."""
    parts = re.split(r"([\n\t])", text)
    parts[::2] = [printable(part, len(part)) for part in parts[::2]]
    return Markup().join(parts)


def _mark_up_code(text: str) -> Markup:
    """Escape a sentence, and turn what it has between backticks into <code>."""
    parts = str(_reveal_hidden_characters(text)).split("`")
    if len(parts) % 2 == 0:  # the last backtick closes nothing, so it stays
        parts[-2:] = ["`".join(parts[-2:])]
    for index in range(1, len(parts), 2):
        parts[index] = Markup("<code>{}</code>").format(parts[index])
    return Markup().join(parts)
