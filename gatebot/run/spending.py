"""A planned run's budget, which is kept in its run folder so that the caps outlast a worker."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from gatebot.gateway.budget import Budget, name_shard_account
from gatebot.model.gateway import Spend
from gatebot.model.plan import Plan
from gatebot.run_folder import RunFolder

CONFIRMATION_ACCOUNT = "confirmation"
CONFIRMATION_DIGITS = 2


def load_budget(folder: RunFolder, only_shard: int | None) -> Budget:
    """Return what is left for a worker that owns one shard, or all of them."""
    if only_shard is None:
        return Budget(folder.read_accounts(), folder.write_account)
    weights = _weigh_shards(folder.read_plan())
    return Budget(folder.read_accounts(), folder.write_account, name_shard_account(only_shard), weights)


def load_confirmation_budget(folder: RunFolder) -> Budget:
    """Return what is left for a confirmation. Its spend is stored rounded: an arm could spell out an input in it."""

    def write_rounded(account: str, spend: Mapping[str, Spend]) -> None:
        rounded = {
            name: Spend(calls=_round_up(each.calls), tokens=_round_up(each.tokens))
            for name, each in spend.items()
        }
        folder.write_account(account, rounded)

    return Budget(folder.read_accounts(), write_rounded, CONFIRMATION_ACCOUNT)


def _weigh_shards(plan: Plan) -> dict[str, Counter[str]]:
    """Return, for each gateway, the most cases that each shard may have to run through it."""
    weights: dict[str, Counter[str]] = defaultdict(Counter)
    for name, suite in plan.suites().items():
        for shard, ids in enumerate(plan.shards(name), 1):
            for gateway in suite.gateways:
                weights[gateway][name_shard_account(shard)] += max(1, len(ids)) * suite.rounds
    return weights


def _round_up(number: int) -> int:
    step: int = 10 ** max(0, len(str(number)) - CONFIRMATION_DIGITS)
    return -(-number // step) * step
