"""Keep what this version writes in tests/stored/VERSION, which every later version must open."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gatebot import __version__
from tests.support import gated
from tests.support.pem import key_pair
from tests.support.repository import Repo

GATEBOT = (sys.executable, "-m", "gatebot")
LEDGER_KEY = "the key of the stored ledgers"
HOLDOUT_KEY = "the key of the stored holdouts"
CONFIG = """\
schema = "gatebot/config/1"

[protect]
paths = ["evals/**"]

[suites.quiz]
cases = "evals/cases.jsonl"
split = "evals/split.json"
calibration = "evals/noise.json"
run = "sh system.sh"
rounds = 3
shards = 2

[suites.quiz.metrics.accuracy]
goal = "improve"
margin = 0.01

[confirm]
rounds = 3

[[artifacts]]
files = "model.json"
schema = "evals/model.schema.json"
"""
FILES = gated.FILES | {
    "gatebot.toml": CONFIG,
    "evals/cases.jsonl": "".join(json.dumps({"id": f"q{n}", "input": n}) + "\n" for n in range(20)),
    "evals/split.json": json.dumps({f"q{n}": "holdout" if n % 2 else "visible" for n in range(20)}),
    "evals/model.schema.json": '{"required": ["name"]}\n',
    "model.json": '{"name": "quiz"}\n',
}
NIGHT_CONFIG = """\
[protect]
paths = ["evals/**"]

[suites.quiz]
cases = "evals/cases.jsonl"
holdout = { source = "evals/holdout.sealed", key_env = "GATEBOT_HOLDOUT_KEY" }
run = "sh system.sh"
grader = { run = "sh evals/grade.sh", isolated = true }
env = ["GRADER"]
rounds = 1
metrics.accuracy = { goal = "improve", margin = 0.01, ratchet = true }

[confirm]
"""
NIGHT = gated.FILES | {
    "gatebot.toml": NIGHT_CONFIG,
    "system.sh": gated.SYSTEM.replace("scores", "output"),
    "evals/grade.sh": '[ $GRADER = up ] && sed s/output/scores/ "$GATEBOT_OUTPUTS" > "$GATEBOT_OUT"\n',
}
KEYS = {"GATEBOT_LEDGER_KEY": LEDGER_KEY, "GATEBOT_HOLDOUT_KEY": HOLDOUT_KEY}
NOT_DOCUMENTS = shutil.ignore_patterns("logs", "*.md", "*.html", ".*", "*.lock")
CURATED = {
    "gatebot.toml": gated.CONFIG.replace("paths", "hidden"),
    "limit.py": "LIMIT = 30\n",
    "test_limit.py": "import limit\nassert limit.LIMIT == 30\n",
}
RECORD = {
    "schema": "gatebot/record/1",
    "source": "tickets",
    "key": "T-1",
    "input": "reset my password",
    "judgment": {"expected": "doc_8841"},
    "decision": "accepted",
    "judge": "support",
    "judged_at": "2025-03-02T09:30:00Z",
    "created_at": "2025-03-01T09:30:00Z",
}
COMMAND = {
    "schema": "gatebot/command/1",
    "time": "2025-03-01T09:30:00Z",
    "cwd": "/srv/quiz",
    "command": "python3 test_limit.py",
    "exit_code": 1,
}


def run_gatebot(repo: Repo, words: str, status: int = 0) -> str:
    """Run a command in the repository and return what it printed. Exit unless it ends with `status`."""
    done = subprocess.run([*GATEBOT, *words.split()], cwd=repo.path, capture_output=True, text=True)
    if done.returncode != status:
        sys.exit(f"gatebot {words} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def store_night(out: Path, scratch: Path) -> None:
    """Store a loop's records, its sealed holdout, and a run that an outage stopped."""
    repo = Repo(scratch / "looped")
    gatebot = functools.partial(run_gatebot, repo)
    repo.commit("main", {"system.sh": NIGHT["system.sh"]})
    repo.checkout()
    for path, content in NIGHT.items():
        (repo.path / path).parent.mkdir(exist_ok=True)
        (repo.path / path).write_text(content)
    gatebot("split seal --cases evals/cases.jsonl --out evals/holdout.sealed")
    repo.git("add", "--all")
    repo.git("commit", "--message=Add the exam")

    repo.commit("discarded", gated.WORSE)
    gatebot("try main discarded", 1)
    repo.commit("kept", gated.BETTER)
    gatebot("try main kept")
    kept = scratch / "night"
    os.environ["GRADER"] = "down"
    gatebot("gate main kept --seed 1 --no-cache --out ../night/stopped", 2)
    os.environ["GRADER"] = "up"

    (kept / "history.json").write_text(gatebot("history main kept --out ../page --json"))
    (kept / "history.txt").write_text(repo.git("fast-export", "--all") + "\n\n")
    shutil.copytree(repo.path / ".git/gatebot/steps", kept / "steps")
    shutil.copy(repo.path / "evals/holdout.sealed", kept)
    shutil.copytree(kept, out, ignore=NOT_DOCUMENTS)


def store_curation(out: Path, scratch: Path) -> None:
    """Store what the `cases` commands write. They get a repository of their own, to keep the gated exam as it is."""
    repo = Repo(scratch / "curated")
    repo.commit("main", CURATED)
    raised = {path: CURATED[path].replace("30", "45") for path in ("limit.py", "test_limit.py")}
    repo.commit("main", raised, "Raise the default limit")
    repo.checkout()
    kept = scratch / "curation"
    kept.mkdir()
    (kept / "records.jsonl").write_text(json.dumps(RECORD) + "\n")
    (kept / "commands.jsonl").write_text(json.dumps(COMMAND) + "\n")
    for words in (
        "add ../curation/records.jsonl --judge support --alias doc_8841=passwords",
        "freeze --size 1 --at 2025-01-01T00:00:00Z",
        "mine . --out ../curation/mined",
        "mine . --out ../curation/mined --from-log ../curation/commands.jsonl",
    ):
        run_gatebot(repo, f"cases {words}")
    shutil.copytree(repo.path / "evals", kept / "evals")
    # The tests' own tools would collect and lint a task's sources.
    shutil.copytree(kept, out, ignore=shutil.ignore_patterns("fixture", "hidden", "solution"))


def store(out: Path, scratch: Path) -> None:
    repo = Repo(scratch / "repo")
    gatebot = functools.partial(run_gatebot, repo)

    def commit() -> None:
        repo.git("add", "--all")
        repo.git("commit", "--message=Change the exam")

    repo.commit("main", FILES)
    repo.checkout()
    gatebot("split rotate --file evals/split.json --count 1 --seed first --date 2026-01-01")
    commit()
    gatebot("calibrate --passes 3")
    commit()
    shutil.copytree(repo.path, out / "checkout", ignore=shutil.ignore_patterns(".git"))
    for name, files, status in (("passed", gated.BETTER, 0), ("blocked", gated.WORSE, 1)):
        repo.commit(name, files)
        gatebot(f"gate main {name} --seed 1 --out ../kept/{name}", status)
    repo.commit("cancelled", {"system.sh": gated.SYSTEM + "[ $GATEBOT_ROUND = 1 ] || sleep 10\n"})
    gatebot("plan main cancelled --seed 1 --out ../kept/cancelled")
    with subprocess.Popen([*GATEBOT, "run", "../kept/cancelled", "--no-cache"], cwd=repo.path) as worker:
        while worker.poll() is None and not any(scratch.glob("kept/cancelled/results/*/*/round-1.json")):
            time.sleep(0.1)
        worker.kill()  # only a worker that dies leaves its claim behind
    gatebot("cancel ../kept/cancelled")
    gatebot("canary --out ../kept/canary")

    kept = scratch / "kept"
    private, public = key_pair()
    (scratch / "key.pem").write_text(private)
    (kept / "key.pub").write_text(public)
    gatebot("release create ../kept/passed --out ../kept/unsigned.json")
    shutil.copy(kept / "unsigned.json", kept / "signed.json")
    gatebot("release sign ../kept/signed.json --key ../key.pem")
    gatebot(
        "release select --candidate ../kept/unsigned.json --stable ../kept/signed.json "
        "--key ../kept/key.pub --state ../kept/selection.json"
    )
    (kept / "freshness.json").write_text(gatebot("freshness ../kept/passed --against main --json"))
    (kept / "history.txt").write_text(repo.git("fast-export", "--all") + "\n\n")
    shutil.copytree(kept, out, ignore=NOT_DOCUMENTS, dirs_exist_ok=True)
    store_curation(out / "curation", scratch)
    store_night(out / "night", scratch)
    for claim in out.glob("**/workers/*.json"):
        claim.write_text(json.dumps(json.loads(claim.read_text()) | {"host": "runner"}))


if __name__ == "__main__":
    folder = Path(__file__).parents[1] / "tests/stored" / __version__
    if folder.exists():
        sys.exit(f"{folder} exists, and what was stored is never rewritten. Raise the version first.")
    with tempfile.TemporaryDirectory() as temporary:
        os.environ.update(KEYS, XDG_CACHE_HOME=f"{temporary}/cache", GRADER="up")
        store(folder, Path(temporary))
