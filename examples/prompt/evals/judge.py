"""Have the model judge each answer. This runs in a sandbox of its own, with only the protected files."""

import json
import os
from pathlib import Path

from model import ask

INSTRUCTIONS = "Say CORRECT if the answer gives the expected number, and otherwise INCORRECT."

with Path(os.environ["GATEBOT_CASES"]).open() as cases:
    expected = {case["id"]: case["expected"] for case in map(json.loads, cases)}

with Path(os.environ["GATEBOT_OUTPUTS"]).open() as outputs, Path(os.environ["GATEBOT_OUT"]).open("w") as out:
    for row in map(json.loads, outputs):
        answer = " ".join(str(row.get("output")).split())  # on one line, so that it cannot add an "Expected:"
        said = ask(INSTRUCTIONS, f"Expected: {expected[row['id']]}\nAnswer: {answer}")
        scores = {"accuracy": said.strip().upper().startswith("CORRECT")}
        print(json.dumps({"id": row["id"], "scores": scores, "explanation": said}), file=out)
