"""The validator of each draft, corrected where the jsonschema library or Python departs from JSON Schema."""

import re
from collections.abc import Callable, Hashable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from jsonschema.exceptions import FormatError

from gatebot.json_schema.bundle import DRAFTS

_FORMATS_THAT_ALLOW_NEWLINES = ("json-pointer", "relative-json-pointer", "regex")
# RFC 5321's mailbox.
_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_MAILBOX = re.compile(rf'(?:{_ATOM}(?:\.{_ATOM})*|"(?:[ !#-\[\]-~]|\\[ -~])*")@([^@]*[^@.])')
# RFC 3987's ucschar and iprivate.
_PLANES = "".join(rf"\U{plane:04x}0000-\U{plane:04x}fffd" for plane in range(1, 14))
_INTERNATIONAL = re.compile(rf"[\xa0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef{_PLANES}\U000e1000-\U000efffd]")
_PRIVATE = re.compile(r"[\ue000-\uf8ff\U000f0000-\U000ffffd\U00100000-\U0010fffd]")


class _StrictFormatChecker(FormatChecker):
    """Checks the formats of 2020-12, which gatebot applies in every draft."""

    def __init__(self) -> None:
        self.checkers = dict(Draft202012Validator.FORMAT_CHECKER.checkers)
        self._set_check("email", partial(self._is_email, "hostname"))  # the library asks only for an @
        self._set_check("idn-email", self._is_international_email)
        self._set_check("iri", partial(self._is_iri, "uri"))  # the library's grammar takes seconds to load
        self._set_check("iri-reference", partial(self._is_iri, "uri-reference"))

    def check(self, instance: object, format: str) -> None:
        """Raise unless the value has the format. Several of the library's checks accept a final newline."""
        ends_in_newline = isinstance(instance, str) and instance.endswith("\n")
        if ends_in_newline and format not in _FORMATS_THAT_ALLOW_NEWLINES:
            raise FormatError("It ends in a newline.")
        super().check(instance, format)

    def _set_check(self, format: str, is_valid: Callable[[str], bool]) -> None:
        self.checks(format)(lambda value: not isinstance(value, str) or is_valid(value))

    def _is_email(self, host_format: str, text: str) -> bool:
        mailbox = _MAILBOX.fullmatch(text)
        if not mailbox:
            return False
        host = mailbox[1]
        address = re.fullmatch(r"\[(IPv6:)?(.*)\]", host)
        if address:
            return self.conforms(address[2], "ipv6" if address[1] else "ipv4")
        if host_format == "hostname" and not text.isascii():
            return False
        return self.conforms(host, host_format)

    def _is_international_email(self, text: str) -> bool:
        name, at, host = text.rpartition("@")
        ascii_name = _INTERNATIONAL.sub("a", name)
        return self._is_email("idn-hostname", ascii_name + at + host)

    def _is_iri(self, uri_format: str, text: str) -> bool:
        """Return whether it is a URI once its other characters are percent-encoded."""
        # Only a query may have private characters.
        text = re.sub(r"^([^?#]*\?)([^#]*)", lambda match: match[1] + _PRIVATE.sub("%80", match[2]), text)
        return self.conforms(_INTERNATIONAL.sub("%80", text), uri_format)


def _check_multiple_of(validator: Any, step: float, value: Any, schema: Any) -> Iterator[ValidationError]:
    """Check `multipleOf` in decimal, as the numbers were written. In binary, 0.07 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError("It is no multiple.")


def _check_unique_items(validator: Any, required: bool, value: Any, schema: Any) -> Iterator[ValidationError]:
    """Check `uniqueItems` by hashing. The library compares every pair of objects, which is slow."""
    if required and isinstance(value, list) and len(set(map(_make_hashable, value))) < len(value):
        yield ValidationError("It has an item twice.")


def _make_hashable(value: Any) -> Hashable:
    """Return a key that is equal where JSON Schema says that values are: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((key, _make_hashable(member)) for key, member in value.items())
    if isinstance(value, list):
        return tuple(map(_make_hashable, value))
    return isinstance(value, bool), value


FORMAT_CHECKER = _StrictFormatChecker()
# `version` registers each for its draft. jsonschema picks the validator anew wherever it meets a `$schema`.
VALIDATORS: dict[str, Any] = {
    draft: validators.extend(  # type: ignore[no-untyped-call]
        validators.validator_for({"$schema": draft}),
        {"multipleOf": _check_multiple_of, "uniqueItems": _check_unique_items},
        version=draft,
    )
    for draft in DRAFTS
}
