"""Patterns in JSON Schema's own dialect."""

import re

import pytest

from gatebot.json_schema.patterns import SchemaRegex


@pytest.mark.parametrize(
    ("pattern", "fits", "does_not_fit"),
    [
        (r"^(?<a>\d)-\k<a>$", "1-1", "1-2"),
        (r"(?<=a)b(?<!cb)", "ab", "cb"),
        (r"^\p{L}+$", "éß", "é1"),
        (r"^[^\p{Cc}x]$", "é", "\x85"),
        (r"^\P{Script=Greek}$", "b", "λ"),
        (r"^\u{1F600}\cJ[^]$", "😀\n\n", "😀\n"),
        (r"^\(?<a$", "(<a", "a"),
    ],
)
def test_a_pattern_means_what_it_does_in_ecma_262(pattern, fits, does_not_fit):
    assert re.search(SchemaRegex(pattern), fits)
    assert not re.search(SchemaRegex(pattern), does_not_fit)


@pytest.mark.parametrize("pattern", [r"\p{Nonsense}", "a)(b", r"\u{110000}", r"\p{L}" * 51])
def test_an_invalid_pattern_is_refused(pattern):
    with pytest.raises(re.error):
        SchemaRegex(pattern)
