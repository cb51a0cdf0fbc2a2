"""Each limit that the manual states, at its edge and just past it.

Those that need a server or a pass are beside their other tests: a reply, a results file, a zip, redirects.
"""

import json
import socket

import pytest

from gatebot.errors import GateError
from gatebot.exam import cases
from gatebot.graders.fault_proxy import FaultInjector, serve_proxy
from gatebot.snapshot.listing import check_limits
from tests.support import gated
from tests.support.needs import ROOT

MIB = 1 << 20
STORED = ROOT / "tests/stored/0.1.0"
ROW = '{"id": "a", "scores": {"m": 1}}\n'


def nested(depth):
    return "[" * depth + "]" * depth


def suite(line):
    return {"gatebot.toml": gated.CONFIG.replace("rounds = 1", line)}


def listing(text, lists=1):
    names = [f"list{n}" for n in range(lists)]
    return {"gatebot.toml": f"[protect]\nlists = {json.dumps(names)}"} | dict.fromkeys(names, text)


def chained_schemas(files):
    each = {f"{n}.json": "{}" for n in range(1, files)}
    return each | {"s.json": json.dumps({"allOf": [{"$ref": name} for name in each]}), "f": "1"}


def signatures(number):
    envelope = json.loads((STORED / "signed.json").read_text())
    return {"f": json.dumps(envelope | {"signatures": envelope["signatures"] * number})}


def padded(path):
    return lambda size: {"f": path.read_text().ljust(size)}


PROTECT = "protect main main"
COMPARE = "compare f f --goal watch"
VALIDATE = "validate f --schema s.json"
LIMITS = {
    "configuration": (MIB, PROTECT, lambda n: {"gatebot.toml": gated.CONFIG.ljust(n)}, "1 MiB"),
    "rounds": (1000, PROTECT, lambda n: suite(f"rounds = {n}"), "1000"),
    "shards": (100, PROTECT, lambda n: suite(f"shards = {n}"), "100"),
    "pattern": (1024, PROTECT, lambda n: listing("a" * n), "1,024 bytes"),
    "lists": (100, PROTECT, lambda n: listing("a", n), "100 files"),
    "patterns": (MIB // 4, PROTECT, lambda n: listing("a\n".ljust(n)), "0.25 MiB"),
    "id": (2000, COMPARE, lambda n: {"f": ROW.replace("a", "a" * n, 1)}, "2,000 characters"),
    "score": (100, COMPARE, lambda n: {"f": ROW.replace("1", "1e100" if n == 100 else "1.01e100")}, "1e+100"),
    "row depth": (200, COMPARE, lambda n: {"f": ROW.replace("}}", f'}}, "x": {nested(n)}}}')}, "limit"),
    "compared rounds": (
        1000,
        COMPARE,
        lambda n: {"f": "".join(ROW.replace("}}", f'}}, "round": {r + 1}}}') for r in range(n))},
        "1,000 rounds",
    ),
    "title lines": (20, f"{COMPARE} --format csv", lambda n: {"f": "title\n" * n + "id,m\na,1\n"}, "id"),
    "XML depth": (
        200,
        f"{COMPARE} --format junit",
        lambda n: {"f": "<testsuite>" * (n - 1) + '<testcase name="a"/>' + "</testsuite>" * (n - 1)},
        "limit of 200",
    ),
    "artifact": (16 * MIB, VALIDATE, lambda n: {"f": "1".ljust(n), "s.json": "{}"}, "16 MiB"),
    "artifact depth": (64, VALIDATE, lambda n: {"f": nested(n), "s.json": "{}"}, "64 levels"),
    "schema files": (1000, VALIDATE, chained_schemas, "1,000 files"),
    "release artifact": (16 * MIB, "freshness f --against main", padded(STORED / "signed.json"), "16 MiB"),
    "signatures": (16, "validate f", signatures, "16"),
    "calibration": (
        16 * MIB,
        "band accuracy --file f",
        padded(STORED / "checkout/evals/noise.json"),
        "16 MiB",
    ),
}


@pytest.mark.parametrize("name", LIMITS)
def test_the_edge_is_taken_and_one_more_is_refused(name, repo, gatebot):
    edge, command, files, cause = LIMITS[name]

    def attempt(size):
        repo.commit("main", files(size) if command == PROTECT else gated.FILES)
        for path, text in files(size).items():
            (repo.path / path).write_text(text)
        return gatebot(*command.split(), "--json", cwd=repo.path)

    taken, refused = attempt(edge), attempt(edge + 1)
    assert taken.code == 0 or (name == "release artifact" and taken.json["status"] == "blocked"), taken
    assert refused.code and cause in json.dumps(refused.json["reasons"]), refused


def test_the_number_of_cases(monkeypatch):
    monkeypatch.setattr(cases, "MAX_CASES", 30)  # a million would take ten seconds
    text = gated.FILES["evals/cases.jsonl"].encode()
    assert len(cases.parse_cases(text, "cases")) == 30
    with pytest.raises(GateError, match="limit of 30 cases"):
        cases.parse_cases(text + b'{"id": "more"}', "cases")


def test_a_snapshots_depth_and_entries(gatebot, tmp_path):
    (deepest := tmp_path.joinpath("store", *"a" * 200)).mkdir(parents=True)
    assert gatebot("replica", "id", "store").code == 0
    (deepest / "file").touch()
    assert gatebot("replica", "id", "store", "--json").codes == ["too-large"]
    check_limits(1_999_999, "file")
    with pytest.raises(GateError, match="2,000,000"):
        check_limits(2_000_000, "file")


def test_a_request_to_the_fault_proxy(tmp_path):
    with serve_proxy(tmp_path / "s", FaultInjector("rejected", service=None, decoy=None)):
        for size, status in ((16 * MIB + 1, b"400"), (16 * MIB, b"403")):
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(tmp_path / "s"))
                client.sendall(b"POST / HTTP/1.0\r\nContent-Length: %d\r\n\r\n" % size)
                if status == b"403":  # otherwise the proxy may have hung up already
                    client.sendall(bytes(size))
                assert client.recv(12).split()[1] == status
