"""What a verdict is likely to cost through a gateway, from what one pass of the base did."""

from collections.abc import Iterator

from gatebot.judge.schedule import FIRST_GIVE_UP
from gatebot.model.gateway import Gateway, Spend
from gatebot.text import counted


def describe_cost(name: str, gateway: Gateway, rounds: int, one_pass: Spend) -> Iterator[str]:
    """Yield the cost of a screening at best and at worst, and a warning for each cap that the worst would reach."""
    # A change to no request shares every reply, and is given up on at once.
    fewest = min(rounds, FIRST_GIVE_UP)
    most = 2 * rounds
    yield (
        f"One pass sends {_describe_passes(one_pass, 1)} through {name}. A verdict takes from "
        f"{_describe_passes(one_pass, fewest)}, if the change touches no request, to "
        f"{_describe_passes(one_pass, most)}, if it touches all and needs every round. A confirmation is extra."
    )
    for key, cap, each in (
        ("max_calls", gateway.max_calls, one_pass.calls),
        ("max_tokens", gateway.max_tokens, one_pass.tokens),
    ):
        if cap and cap < most * each:
            yield f"`{key}` is {cap:,}, so such a change would stop with spend-limit."


def _describe_passes(one_pass: Spend, passes: int) -> str:
    return f"{counted(passes * one_pass.calls, 'call')} ({counted(passes * one_pass.tokens, 'token')})"
