"""Compares the fake GitHub's traffic with GitHub's own description of its REST API.

A request must fit in full. A reply may leave fields out, but each one that it has must be GitHub's.
"""

import json
import re
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock
from jsonschema import Draft4Validator

from tests.support.needs import ROOT, program, unavailable

VERSION = "24.0.0"
PREFIX = "/repos/{owner}/{repo}"


@cache
def load_description():
    """Return the description, which is downloaded on first use."""
    path = ROOT / f".tools/openapi-{VERSION}.json"
    path.parent.mkdir(exist_ok=True)
    with FileLock(path.with_suffix(".lock")), tempfile.TemporaryDirectory() as scratch:
        if not path.exists():
            pack = [program("npm"), "pack", "--silent", "--ignore-scripts", f"@octokit/openapi@{VERSION}"]
            done = subprocess.run(pack, cwd=scratch, capture_output=True, text=True)
            if done.returncode:
                unavailable(f"cannot download GitHub's OpenAPI description: {done.stderr[-300:]}")
            with tarfile.open(Path(scratch, done.stdout.strip())) as archive:
                path.write_bytes(archive.extractfile("package/generated/api.github.com.json").read())
    return json.loads(path.read_bytes())


def find_problems(method, path, query, body, status, reply):
    """Return how a request and its reply differ from the description. `path` is what follows the repository's name."""
    operation = _find_operation(method.lower(), path)
    if operation is None:
        return [f"{method} {path} is not in the description"]
    known = {_resolve(parameter)["name"] for parameter in operation.get("parameters", [])}
    problems = [f"unknown parameter {name}" for name in query.keys() - known]
    if body:
        problems += _validate(operation["requestBody"], json.loads(body), partial=False)
    if str(status) not in operation["responses"]:
        problems.append(f"status {status} is not described")
    elif status < 300:
        problems += _validate(operation["responses"][str(status)], reply, partial=True)
    return [f"{method} {path}: {problem}" for problem in problems]


@cache
def _find_operation(method, path):
    matching = [
        template
        for template, item in load_description()["paths"].items()
        if template.startswith(PREFIX)
        and method in item
        and re.fullmatch(re.sub(r"{[^}]+}", "[^/]+", template.removeprefix(PREFIX)), path)
    ]
    best = min(matching, key=lambda template: template.count("{"), default=None)
    return best and load_description()["paths"][best][method]


def _validate(described, value, partial):
    schema = _to_json_schema(_resolve(described)["content"]["application/json"]["schema"], partial)
    return [f"{error.json_path}: {error.message}" for error in Draft4Validator(schema).iter_errors(value)]


def _resolve(node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return load_description()["components"][kind][name]


def _to_json_schema(schema, partial):
    """Return OpenAPI 3.0's dialect as JSON Schema, closed to unknown fields."""
    schema = _resolve(schema)
    kept = ("type", "enum", "maxLength") if partial else ("type", "enum", "maxLength", "required")
    plain = {key: schema[key] for key in kept if key in schema}
    if schema.get("nullable") and "type" in plain:
        plain["type"] = [plain["type"], "null"]
        if "enum" in plain:
            plain["enum"] = [*plain["enum"], None]
    if "items" in schema:
        plain["items"] = _to_json_schema(schema["items"], partial)
    if "properties" in schema:
        plain["properties"] = {
            name: _to_json_schema(each, partial) for name, each in schema["properties"].items()
        }
        plain["additionalProperties"] = False
    choices = schema.get("anyOf") or schema.get("oneOf")
    if choices:
        plain["anyOf"] = [_to_json_schema(each, partial) for each in choices]
    return plain
