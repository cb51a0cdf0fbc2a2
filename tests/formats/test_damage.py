"""A damaged or hostile file is read or refused, and never crashes."""

import contextlib
import io
import json
import struct
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatebot.errors import GateError
from gatebot.formats import READERS, zips
from gatebot.formats.rows import collect_scores

DOCUMENTS = ["promptfoo", "inspect", "deepeval", "pytest-benchmark", "hyperfine", "swe-bench", "tau-bench"]
DOCUMENTS += ["google-benchmark", "jmh"]
OTHERS = [("lm-eval", "*"), ("junit", "*"), ("trec", "*.run"), ("inspect", "*.eval")]
OTHERS += [("go", "*"), ("criterion", "*"), ("metrics", "*")]
ODD = [None, True, -1, 0.5, 10**400, float("nan"), float("inf"), "", "x", "\ud800", [], [[]], {}, {"a": None}]
DAMAGE = st.tuples(st.integers(0, 2**20), st.sampled_from([0, 1, 2, 50, 2**20]), st.binary(max_size=2))


@pytest.fixture(scope="module")
def deflated_log(sample):
    """The sample .eval, packed as earlier versions of Inspect pack theirs."""
    original = sample("inspect", "*.eval").read_bytes()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in zips.read_members(original, "sample", ["*"]):
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def damage_bytes(data, back, removed, added):
    at = -back % len(data)  # small numbers, which are drawn most, hit a zip's directory
    return data[:at] + added + data[at + removed :]


def survives(read, format, content):
    try:
        rows = list(read(format, content).values())
        collect_scores(rows, {metric for row in rows for metric in row.scores}, "out").to_json()
    except GateError as error:
        return "out" in error.message and error.message.isprintable()
    return True


def places(value, seen, path=()):
    """One container and key for each kind of place in a document."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            kind = (*path, key if isinstance(value, dict) else 0)
            if kind not in seen and len(kind) <= 5:
                seen.add(kind)
                yield value, key
            yield from places(value[key], seen, kind)


@pytest.mark.parametrize("format", [*DOCUMENTS, "lm-eval"])
@settings(max_examples=80)
@given(st.randoms(use_true_random=False))
def test_wrong_types_at_any_depth(sample, read, format, chance):
    text = sample(format, "*.json*").read_text()
    document, _ = json.JSONDecoder().raw_decode(text)
    found = list(places(document, set()))
    for container, key in chance.choices(found, k=1 + len(found) // 30):
        container[key] = chance.choice(ODD)
    assert survives(read, format, document)


@pytest.mark.parametrize(("format", "pattern"), [*((format, "*.json") for format in DOCUMENTS), *OTHERS])
@settings(max_examples=40)
@given(DAMAGE)
def test_damaged_bytes(sample, read, format, pattern, damage):
    assert survives(read, format, damage_bytes(sample(format, pattern).read_bytes(), *damage))


@settings(max_examples=40)
@given(DAMAGE)
def test_a_damaged_inspect_log_that_is_packed_with_deflate(deflated_log, read, damage):
    assert list(read("inspect", deflated_log)) == ["a", "b", "c", "d"]
    assert survives(read, "inspect", damage_bytes(deflated_log, *damage))


@pytest.mark.parametrize("format", sorted(READERS.keys() - {"metrics"}))  # which takes any text
def test_deep_nesting_is_refused(refusal, format):
    for text in ("[" * 100_000, '{"a":' * 100_000, "<testsuite>" * 100_000):
        assert "out" in refusal(format, text)


@pytest.mark.parametrize("entity", ['"aaaa"', 'SYSTEM "secret.txt"'])
def test_xml_entities_are_refused(refusal, entity):
    text = f'<!DOCTYPE x [<!ENTITY e {entity}>]><testsuite><testcase name="t">&e;</testcase></testsuite>'
    assert "declares XML entities" in refusal("junit", text)


def test_an_unknown_xml_encoding_is_refused(refusal):
    assert "not whole XML" in refusal("junit", '<?xml version="1.0" encoding="nope"?><testsuite/>')


def zipped(stated_size=None, method=zipfile.ZIP_DEFLATED, members=1):
    """Members of 1 MB of spaces, which may claim another size."""
    buffer = io.BytesIO()
    with contextlib.closing(zipfile.ZipFile(buffer, "w", method)) as archive:
        for number in range(members):
            archive.writestr(f"samples/{number}.json", b" " * 10**6)
    return buffer.getvalue().replace(struct.pack("<I", 10**6), struct.pack("<I", stated_size or 10**6))


def test_zip_bombs_are_refused(refusal):
    assert "limit of 128 MiB" in refusal("inspect", zipped(zips.MAX_MEMBER_BYTES + 1))
    assert "unpacked, is larger" in refusal("inspect", zipped(zips.MAX_MEMBER_BYTES, members=17))
    assert "not a whole zip file: Bad CRC" in refusal("inspect", zipped(10))
    assert "neither deflate nor zstd" in refusal("inspect", zipped(method=zipfile.ZIP_BZIP2))
