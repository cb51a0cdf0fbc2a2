"""The `run` command of the speed benchmark: parse a TOML document of one kind, which is new in every round."""

import json
import os
import random
import zlib

import tomli

# ruff: noqa: PTH123  # importing pathlib would be measured too

chance = random.Random(os.environ["GATEBOT_SEED"])


def number():
    return chance.randrange(10**6)


# Each makes one line. The sizes give them about the same time, and the strings are as long as makes the gain near 10%.
WORKLOADS = {
    "integers": (4000, lambda i: f"k{i} = {number()}"),
    "floats": (4000, lambda i: f"k{i} = {number()}.5e-3"),
    "booleans": (5000, lambda i: f"k{i} = {'true' if number() % 2 else 'false'}"),
    "dates": (3000, lambda i: f"k{i} = {1900 + number() % 200}-05-27T07:32:00Z"),
    "literals": (5000, lambda i: f"k{i} = 'path/to/{number()}'"),
    "arrays": (1500, lambda i: f"k{i} = [{number()}, 2, 3, [4, 5, 6]]"),
    "tables": (2000, lambda i: f"[t{i}]\nk = {number()}"),
    "inline": (1500, lambda i: f"k{i} = {{ a = {number()}, b = true }}"),
    "dotted": (2000, lambda i: f"a{i % 50}.b.k{i} = {number()}"),
    "strings": (3500, lambda i: f'k{i} = "{number()} {"x" * 5}"'),
}

with open(os.environ["GATEBOT_CASES"]) as cases, open(os.environ["GATEBOT_OUT"], "w") as out:
    for case in map(json.loads, cases):
        size, make_line = WORKLOADS[case["id"]]
        parsed = tomli.loads("\n".join(map(make_line, range(size))))
        print(json.dumps({"id": case["id"], "output": zlib.crc32(repr(parsed).encode())}), file=out)
