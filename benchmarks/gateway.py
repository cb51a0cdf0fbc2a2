"""What a verdict costs through a gateway, what sharing replies does to it, and what the gateway adds to a call."""

import os
import random
import statistics
import time
import tracemalloc
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier
from typing import NamedTuple
from unittest import mock

import httpx

from benchmarks.harness import GATEBOT, Figure, make_job
from examples.mock_model import MockModel, answer_noisily
from gatebot.files import MIB
from gatebot.gateway.sharing import PassReplies, RequestKey, RoundReplies, open_round_replies
from gatebot.judge.replay import Replay
from gatebot.judge.summary import summarise_trial
from gatebot.judge.terms import build_suite_terms
from gatebot.model.results import Pass
from gatebot.model.suite import Suite
from gatebot.run.round_loop import MemoryStore
from gatebot.run.spending import load_budget
from gatebot.run_folder import RunFolder
from tests.support.gateways import JUDGE_GRADER, KEY, chat, commit_gateway_base, open_gateway
from tests.support.needs import ROOT
from tests.support.repository import Repo

CASES, TRIALS, CALLS, AT_ONCE = 200, 400, 300, 64
STREAM_EVENTS, EVENT_BYTES = 256, 16_384
SUITE = Suite.model_validate({"run": ":", "metrics": {"accuracy": {"goal": "improve", "margin": 0.01}}})
# What a change adds to the prompts of the cases that it touches.
HELPFUL, USELESS = " Think step by step.", " Thank you."


class Rates(NamedTuple):
    passed: float  # the share of trials
    evaluations: float  # the mean calls of a trial, over those of one plain evaluation


def measure(scratch: Path) -> Iterator[Figure]:
    path = os.pathsep.join([str(ROOT / ".tools/bin"), os.environ["PATH"]])
    with mock.patch.dict(os.environ, PATH=path, OPENAI_API_KEY=KEY, XDG_CACHE_HOME=str(scratch / "cache")):
        yield from _measure_no_op(scratch)
        yield from _measure_rates()
        yield _measure_added_time(scratch)
        yield _measure_streams()


def _measure_no_op(scratch: Path) -> Iterator[Figure]:
    """Gate a change to no code, in the sandbox, with a judge that is a model too."""
    repo = Repo(scratch / "repo")
    with MockModel(seed=1) as model:
        commit_gateway_base(
            repo, model.url, top='[sandbox]\nmode = "required"', cases=CASES, grader=JUDGE_GRADER
        )
        repo.commit("no-op", {"notes.txt": "nothing"})
        for what, flags, status, target in (("is blocked", [], 1, 2), ("passes --hold", ["--hold"], 0, 3)):
            model.received.clear()
            out = str(scratch / f"run-{status}")
            make_job(*GATEBOT, "gate", "main", "no-op", "--out", out, *flags, cwd=repo.path, status=status)()
            calls = len(model.received)
            detail = f"{calls:,} / {2 * CASES} calls"
            yield Figure(
                f"calls until a no-op {what} / one evaluation", calls / (2 * CASES), "at most", target, detail
            )


def _measure_rates() -> Iterator[Figure]:
    for what, touched in (("a tenth", CASES // 10), ("all", CASES)):
        rates = _simulate(USELESS, touched, sharing=True)
        detail = f"{TRIALS} trials, {rates.evaluations:.1f} evaluations each"
        yield Figure(
            f"false accepts in %, rewording {what} of the prompts", 100 * rates.passed, "at most", 5, detail
        )
    shared, alone = (_simulate(HELPFUL, CASES // 10, sharing=sharing) for sharing in (True, False))
    detail = (
        f"{shared.passed:.0%} for {shared.evaluations:.1f} evaluations' calls with sharing; "
        f"{alone.passed:.0%} for {alone.evaluations:.1f} without"
    )
    name = "power with sharing less without, in %, helping a tenth"
    yield Figure(name, 100 * (shared.passed - alone.passed), "at least", 0, detail)


def _simulate(addition: str, touched: int, *, sharing: bool) -> Rates:
    """Run many gates with the gateway's store of replies, the mock's answers and the judge, but no HTTP."""
    chance = random.Random(1)
    ids = [str(number) for number in range(CASES)]
    base = [f"What is {number} + 1?" for number in range(CASES)]
    candidate = [prompt + addition for prompt in base[:touched]] + base[touched:]
    passed = calls = 0
    for _ in range(TRIALS):
        store = MemoryStore()
        replay = Replay(
            [build_suite_terms("main", SUITE, SUITE.metrics, ids)], {"main": [ids]}, store.rounds.get
        )
        for (slot,) in replay.pending_rounds():
            replies = RoundReplies()
            passes = {}
            for arm, prompts in (("base", base), ("candidate", candidate)):
                scores, paid = _answer(prompts, replies if sharing else RoundReplies(), chance)
                passes[arm] = Pass(ids=ids, scores={"accuracy": scores})
                calls += paid
            store.write(slot, passes, sandboxed=True)
        passed += not summarise_trial(replay.trial).reasons
    return Rates(passed / TRIALS, calls / TRIALS / CASES)


def _answer(prompts: list[str], replies: RoundReplies, chance: random.Random) -> tuple[list[float], int]:
    """Return one pass's scores, and how many of its calls were paid for."""
    own = PassReplies(replies)
    scores = []
    paid = 0
    for number, prompt in enumerate(prompts):
        recording, is_shared = own.take_next(RequestKey("model", "arm", prompt.encode()))
        if not is_shared:
            paid += 1
            recording.status = 200
            recording.append(answer_noisily(prompt, chance).encode())
            recording.finish()
        scores.append(float(int(b"".join(recording.play(is_replay=False))) == number + 1))
    return scores, paid


def _measure_added_time(scratch: Path) -> Figure:
    """Time calls to the mock in turn with calls through a gateway that stores its replies and its spend."""
    budget = load_budget(RunFolder(scratch), None)
    with (
        MockModel() as model,
        open_round_replies(on_disk=True) as replies,
        open_gateway(model.url, replies, budget=budget) as through,
        httpx.Client(base_url=model.url, trust_env=False) as direct,
    ):
        times = [(_time_call(direct), _time_call(through)) for _ in range(CALLS)]
    alone, with_gateway = map(statistics.median, zip(*times, strict=True))
    detail = f"{with_gateway:.2f} ms against {alone:.2f} ms; medians of {CALLS}"
    return Figure("ms added to a call", with_gateway - alone, "at most", 5, detail)


def _time_call(client: httpx.Client) -> float:
    start = time.perf_counter()
    client.post("/chat/completions", json=chat("word " * 500)).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def _measure_streams() -> Figure:
    """Hold every stream back until all are under way, and trace what Python allocates in the whole process."""
    together = Barrier(AT_ONCE, timeout=120)
    text = f" {'x' * EVENT_BYTES}" * STREAM_EVENTS

    def answer(_prompt: str, _chance: random.Random) -> str:
        together.wait()
        return text

    with (
        MockModel(answer) as model,
        open_round_replies(on_disk=True) as replies,
        open_gateway(model.url, replies, silence=300) as client,
        ThreadPoolExecutor(AT_ONCE) as threads,
    ):
        tracemalloc.start()
        total = sum(threads.map(lambda _: _count_streamed_bytes(client), range(AT_ONCE)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    detail = f"{peak / MIB:.0f} MiB / {total / MIB:.0f} MiB, the mock and the callers included"
    return Figure(
        f"peak memory / bytes streamed, {AT_ONCE} calls at once", peak / total, "at most", 0.25, detail
    )


def _count_streamed_bytes(client: httpx.Client) -> int:
    with client.stream("POST", "/chat/completions", json=chat(stream=True), timeout=300) as reply:
        return sum(map(len, reply.raise_for_status().iter_bytes()))
