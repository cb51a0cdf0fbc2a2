"""A checkout whose cases are not committed yet, and `gatebot split seal` in it."""

import json

from gatebot.exam import sealed_file
from tests.support.project import HARNESS, config, lines, system

KEY = "0123456789abcdef-the-key-of-the-tests"
WITH_KEY = {"GATEBOT_HOLDOUT_KEY": KEY}
CASES, SEALED = "evals/cases.jsonl", "evals/holdout.sealed"
HOLDOUT = {"source": SEALED, "key_env": "GATEBOT_HOLDOUT_KEY"}
OFF = '[sandbox]\nmode = "off"\n'


def make_keys_cheap(monkeypatch):
    """Derive keys in no time. Another process cannot open what is then sealed."""
    monkeypatch.setattr(sealed_file, "SCRYPT_COST", 2)


def questions(stop, start=0, **fields):
    """Return cases. Each of `fields` is a function of the case's number."""
    return [
        {"id": f"q{n}", "input": f"the question numbered {n}"} | {name: of(n) for name, of in fields.items()}
        for n in range(start, stop)
    ]


def ids(cases):
    return {case["id"] for case in cases}


class SealedProject:
    def __init__(self, repo, gatebot, cases=None, top=f"{OFF}[confirm]\n", **suite):
        self.repo, self.path, self._gatebot = repo, repo.path, gatebot
        self.configure(top, **suite)
        self.write({"harness.py": HARNESS, "system.py": system(), CASES: lines(cases or questions(30))})

    def configure(self, top=f"{OFF}[confirm]\n", **suite):
        self.write({"gatebot.toml": config(top, **{"holdout": HOLDOUT} | suite)})

    def write(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def add(self, cases):
        self.write({CASES: lines(self.visible() + cases)})

    def commit(self, message="Change the exam"):
        self.repo.git("add", "--all")
        self.repo.git("commit", "--message", message)

    def __call__(self, *arguments, env=None):
        return self._gatebot(*arguments, cwd=self.path, env=env)

    def seal(self, *flags, cases=CASES, out=SEALED, env=WITH_KEY):
        return self("split", "seal", "--cases", cases, "--out", out, *flags, env=env)

    def read_exam(self):
        return {path.name: path.read_bytes() for path in (self.path / "evals").iterdir()}

    def visible(self):
        return [json.loads(line) for line in (self.path / CASES).read_text("utf-8-sig").splitlines()]

    def open(self, name=SEALED):
        sealed = sealed_file.parse_sealed_file((self.path / name).read_bytes(), name)
        return sealed_file.decrypt(sealed, KEY, name, "the test")

    def held_out(self, name=SEALED):
        return [json.loads(line) for line in self.open(name).lines]
