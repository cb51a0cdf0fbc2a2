"""What one of doctor's checks can say: a reason to fail, a remark, or that it was not made."""

from typing import NamedTuple

from gatebot.model.base import Reason


class Remark(NamedTuple):
    """Something worth knowing that does not fail the check."""

    text: str


class Unchecked(NamedTuple):
    """Why a check was not made. Such a check is never shown as passed."""

    cause: str


Observation = Reason | Remark | Unchecked
Checkup = dict[str, list[Observation]]  # by the check's name. A check with no observation has passed
