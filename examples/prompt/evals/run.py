"""Answer each case with the prompt under test."""

import json
import os
from pathlib import Path

from model import ask

prompt = Path("prompt.txt").read_text()
with Path(os.environ["GATEBOT_CASES"]).open() as cases, Path(os.environ["GATEBOT_OUT"]).open("w") as out:
    for case in map(json.loads, cases):
        print(json.dumps({"id": case["id"], "output": ask(prompt, case["input"])}), file=out)
