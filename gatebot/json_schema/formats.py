"""The formats of 2020-12, which hold in every draft."""

import re
from collections.abc import Callable
from functools import partial

from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import FormatError

FREE_TEXT = ("json-pointer", "relative-json-pointer", "regex")
# RFC 5321's mailbox.
_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_MAILBOX = re.compile(rf'(?:{_ATOM}(?:\.{_ATOM})*|"(?:[ !#-\[\]-~]|\\[ -~])*")@([^@]*[^@.])')
# RFC 3987's ucschar and iprivate.
_PLANES = "".join(rf"\U{plane:04x}0000-\U{plane:04x}fffd" for plane in range(1, 14))
_INTERNATIONAL = re.compile(rf"[\xa0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef{_PLANES}\U000e1000-\U000efffd]")
_PRIVATE = re.compile(r"[\ue000-\uf8ff\U000f0000-\U000ffffd\U00100000-\U0010fffd]")


class Formats(FormatChecker):
    def __init__(self) -> None:
        self.checkers = dict(Draft202012Validator.FORMAT_CHECKER.checkers)
        self._replace("email", partial(self._is_email, "hostname"))  # the library asks only for an @
        self._replace("idn-email", self._is_international_email)
        self._replace("iri", partial(self._is_iri, "uri"))  # the library's grammar takes seconds to load
        self._replace("iri-reference", partial(self._is_iri, "uri-reference"))

    def check(self, instance: object, format: str) -> None:
        """Several of the library's checks let a final newline by."""
        if isinstance(instance, str) and instance.endswith("\n") and format not in FREE_TEXT:
            raise FormatError("It ends in a newline.")
        super().check(instance, format)

    def _replace(self, format: str, fits: Callable[[str], bool]) -> None:
        self.checks(format)(lambda value: not isinstance(value, str) or fits(value))

    def _is_email(self, host_format: str, text: str) -> bool:
        if not (mailbox := _MAILBOX.fullmatch(text)):
            return False
        if literal := re.fullmatch(r"\[(IPv6:)?(.*)\]", mailbox[1]):
            return self.conforms(literal[2], "ipv6" if literal[1] else "ipv4")
        return self.conforms(mailbox[1], host_format) and (host_format != "hostname" or text.isascii())

    def _is_international_email(self, text: str) -> bool:
        name, at, host = text.rpartition("@")
        return self._is_email("idn-hostname", _INTERNATIONAL.sub("a", name) + at + host)

    def _is_iri(self, uri_format: str, text: str) -> bool:
        """It is a URI once its other characters are percent-encoded. Only a query may have private ones."""
        text = re.sub(r"^([^?#]*\?)([^#]*)", lambda found: found[1] + _PRIVATE.sub("%80", found[2]), text)
        return self.conforms(_INTERNATIONAL.sub("%80", text), uri_format)


FORMATS = Formats()
