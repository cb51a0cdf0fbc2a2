"""A short, seeded walk through each fuzz target, so that the targets keep working."""

import random

import pytest

from tests.fuzz.seeds import mutate_json, seeds
from tests.fuzz.targets import TARGETS, attempt


@pytest.mark.parametrize("name", TARGETS)
def test_changed_seeds_end_in_a_verdict_or_an_explained_error(name):
    choices, pool = random.Random(1), list(seeds(name))
    ends = set()
    for _ in range(200):
        data = choices.choice(pool)
        place = choices.randrange(len(data))
        ends.add(
            attempt(
                name, mutate_json(data, choices) or data[:place] + choices.randbytes(1) + data[place + 1 :]
            )
        )
    assert None in ends and len(ends) > 1
