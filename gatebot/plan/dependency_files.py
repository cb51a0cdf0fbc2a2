"""Reads which versions of which packages a manifest or a lock file asks for. It only informs, so it is lenient."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator

DEPENDENCY_FILE = re.compile(
    r"""(.*/)?(
        [^/]*(requirements|constraints)[^/]*\.(txt|in|lock) | requirements/[^/]*\.(txt|in)
        | pyproject\.toml | pylock[^/]*\.toml | (uv|poetry|pdm|Pipfile|yarn|Cargo)\.lock | Pipfile
        | setup\.(py|cfg) | tox\.ini | environment\.ya?ml
        | package(-lock)?\.json | npm-shrinkwrap\.json | pnpm-lock\.yaml
        | Cargo\.toml | go\.mod | pom\.xml | build\.gradle(\.kts)?
    )""",
    re.VERBOSE,
)
TOML_ENDINGS = (".toml", "uv.lock", "poetry.lock", "pdm.lock", "Cargo.lock", "Pipfile")
JSON_ENDINGS = (".json", "Pipfile.lock")
ANY_VERSION = "any"
# A name, then perhaps a version or a source: `pytest>=8`, `jest@29.7.0`, `gotestsum v1.12`, `jmh-core:1.37`.
REQUIREMENT = re.compile(
    r"(@?[\w][\w./-]*+)(?:\[[^]]*+\])?\s*+((?:[<>=!~@]|:(?=\d)|(?<=\s)v\d)[^;#\\]*+|(?=[;#\\]|$))"
)
YARN_ENTRY = re.compile(r'^"?(@?[^@\s]++)@.*+\n\s++version:? "?([^"\s]++)"?', re.MULTILINE)
MAVEN_ENTRY = re.compile(r"<artifactId>([^<]*+)</artifactId>\s*+<version>([^<]*+)</version>")
QUOTED = re.compile(r"""["']([^"']*+)["']""")
# Tables whose keys are packages.
PACKAGE_TABLE = re.compile(r".*(dependencies|packages)|overrides|resolutions|default|develop", re.IGNORECASE)

Declared = Iterator[tuple[str, str]]


def read_versions(path: str, data: bytes) -> dict[str, set[str]]:
    """Return the versions of each package that a file names. A file that does not parse names none."""
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"  # PowerShell's `>`
    text = data.decode(encoding, errors="replace")
    versions = defaultdict(set)
    try:
        for name, version in _read_declared(path, text):
            versions[name.lower().replace("_", "-")].add("".join(version.split()) or ANY_VERSION)
    except (ValueError, RecursionError):
        return {}
    return versions


def _read_declared(path: str, text: str) -> Declared:
    if path.endswith(JSON_ENDINGS):
        yield from _walk(json.loads(text))
    elif path.endswith(TOML_ENDINGS):
        yield from _walk(tomllib.loads(text))
    elif path.endswith("yarn.lock"):
        yield from YARN_ENTRY.findall(text)
    elif path.endswith("pom.xml"):
        yield from MAVEN_ENTRY.findall(text)
    elif path.endswith((".py", ".gradle", ".kts")):
        for quoted in QUOTED.findall(text):
            yield from _read_requirement(re.sub(r"^[\w.]++:(?=\D)", "", quoted))  # less Gradle's group
    else:
        for line in text.splitlines():
            yield from _read_requirement(re.sub(r"^[\s'/-]*+((deps =|require) )?", "", line).rstrip(" :"))


def _read_requirement(text: str) -> Declared:
    found = REQUIREMENT.match(text.strip())
    if found:
        yield found[1], found[2].partition(" --hash")[0].strip("@:' ")


def _walk(value: object, key: str = "") -> Declared:
    """Yield the packages anywhere in a TOML or JSON document. `key` is the one that `value` stands under."""
    if isinstance(value, list):
        for item in value:
            yield from _read_requirement(item) if isinstance(item, str) else _walk(item)
    if not isinstance(value, dict):
        return
    if isinstance(value.get("name"), str) and isinstance(value.get("version"), str):
        yield value["name"], value["version"]
    for name, item in value.items():
        if PACKAGE_TABLE.fullmatch(key):
            version = item.get("version", item.get("git")) if isinstance(item, dict) else item
            if isinstance(version, str):
                yield name.rpartition("node_modules/")[2], version
        if name not in ("keywords", "extras"):
            yield from _walk(item, name)
