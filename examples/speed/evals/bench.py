"""Call the library on inputs that are new in every round, and write down what it returns."""

import json
import os
import random
from pathlib import Path

import words


def make_input(chance):
    found = [f"w{number}" for number in chance.choices(range(600), k=800)]
    if chance.random() < 0.05:
        found.append("")  # a wrong answer is caught only on inputs that are made here
    return found


with Path(os.environ["GATEBOT_OUT"]).open("w") as out:
    for line in Path(os.environ["GATEBOT_CASES"]).read_text().splitlines():
        case = json.loads(line)
        chance = random.Random(os.environ["GATEBOT_SEED"] + case["id"])
        function = getattr(words, case["id"])
        output = [list(function(make_input(chance))) for _ in range(case["input"]["calls"])]
        print(json.dumps({"id": case["id"], "output": output}), file=out)
