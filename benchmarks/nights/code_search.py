"""The demo's code search with seven settings, as matrix products, so that a night takes no time to run."""

import copy
import itertools
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import cache
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.sparse import coo_array, csr_array

from benchmarks.nights.night import QUERIES, Idea, Version
from gatebot.demo import corpus
from gatebot.judge.interval import Scores

# The first value of each is that of the demo's search.py.
SETTINGS: dict[str, tuple] = {
    "identifiers": ("whole", "split"),
    "stem": (False, True),
    "name_weight": (0, 2),  # how often a function's dotted name is added to its code
    "drop_stop_words": (False, True),
    "query_words": (None, 6),
    "k1": (1.2, 0.6, 2.4),
    "b": (0.75, 0.4, 1.0),
}
SIZES = [len(values) for values in SETTINGS.values()]
STOP_WORD = re.compile(
    "a|an|and|are|as|be|by|for|from|if|in|is|it|of|on|or|that|the|this|to|with", re.IGNORECASE
)
WHOLE = re.compile(r"\w+")
PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
PATTERNS = {"whole": WHOLE, "split": PARTS}
DEPTH = 10
SMALLEST_IDF = 1e-6  # as in FTS5


class CodeSearch:
    """An idea gives one setting another value."""

    def __init__(self) -> None:
        self._functions = corpus.read_standard_library()
        self.cases = corpus.build_all_cases(self._functions)[:QUERIES]
        places = {function.id: place for place, function in enumerate(self._functions)}
        self._answers = np.array([places[answer] for case in self.cases for answer in case["expected"]])
        self._count_words = cache(self._count_words_afresh)
        self._build_version = cache(self._build_version_afresh)
        self.start = self._build_version((0,) * len(SETTINGS))

    def draw_idea(self, rng: Generator) -> Idea:
        setting = int(rng.integers(len(SIZES)))
        shift = int(rng.integers(1, SIZES[setting]))

        def idea(version: Version) -> Version:
            choices = list(version.settings)
            choices[setting] = (choices[setting] + shift) % SIZES[setting]
            return self._build_version(tuple(choices))

        return idea

    def tune(self) -> Self:
        """Return this system, starting from the settings that are best over all the queries."""
        versions = map(self._build_version, itertools.product(*map(range, SIZES)))
        tuned = copy.copy(self)
        tuned.start = max(versions, key=lambda version: version.scores.mean())
        return tuned

    def _build_version_afresh(self, choices: tuple[int, ...]) -> Version:
        chosen = [values[choice] for values, choice in zip(SETTINGS.values(), choices, strict=True)]
        identifiers, stem, name_weight, drop_stop_words, query_words, k1, b = chosen
        code, names, lengths, queries = self._count_words(identifiers, stem)
        weights = _weigh(code + name_weight * names, lengths @ [1, name_weight], k1, b)
        relevance = (queries[drop_stop_words, query_words] @ weights).toarray()
        return Version(choices, _compute_ndcg(relevance, self._answers))

    def _count_words_afresh(self, identifiers: str, stem: bool) -> tuple[csr_array, csr_array, Scores, dict]:
        """Count the words of the code, of the names, in all of each, and of each form of the queries."""

        def split(text: str) -> list[str]:
            return [word.lower() for word in PATTERNS[identifiers].findall(text)]

        code = [split(function.code) for function in self._functions]
        names = [split(function.id) for function in self._functions]
        sentences = [WHOLE.findall(case["input"]) for case in self.cases]
        words = sorted({word for text in (*code, *names) for word in text}.union(split(str(sentences))))
        terms = _stem(words) if stem else words
        columns = dict(zip(words, np.unique(terms, return_inverse=True)[1].tolist(), strict=True))
        queries = {}
        for drop, limit in itertools.product(SETTINGS["drop_stop_words"], SETTINGS["query_words"]):
            kept = ([word for word in each if not (drop and STOP_WORD.fullmatch(word))] for each in sentences)
            queries[drop, limit] = _count((split(" ".join(each[:limit])) for each in kept), columns)
        lengths = np.array([list(map(len, code)), list(map(len, names))], dtype=np.float64).T
        return _count(code, columns), _count(names, columns), lengths, queries


def _stem(words: list[str]) -> list[str]:
    """Return each word's stem, by FTS5's Porter stemmer."""
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(
            """CREATE VIRTUAL TABLE words USING fts5(word, tokenize="porter unicode61 tokenchars '_'")"""
        )
        index.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        index.executemany("INSERT INTO words(rowid, word) VALUES (?, ?)", enumerate(words))
        stems = dict(index.execute("SELECT doc, term FROM stems"))
    return [stems.get(number, word) for number, word in enumerate(words)]


def _count(texts: Iterable[list[str]], columns: dict[str, int]) -> csr_array:
    """Return how often each term occurs in each text, indexed [text, term]."""
    terms = [[columns[word] for word in text] for text in texts]
    rows = np.repeat(np.arange(len(terms)), list(map(len, terms)))
    places = (rows, list(itertools.chain.from_iterable(terms)))
    return coo_array((np.ones(len(rows)), places), shape=(len(terms), len(columns))).tocsr()


def _weigh(counts: csr_array, lengths: Scores, k1: float, b: float) -> csr_array:
    """Return BM25's weights, indexed [term, document]."""
    weights = counts.T.tocsr()
    found_in = np.diff(weights.indptr)
    idf = np.maximum(np.log((len(lengths) - found_in + 0.5) / (found_in + 0.5)), SMALLEST_IDF)
    damping = k1 * (1 - b + b * lengths / lengths.mean())
    weights.data *= np.repeat(idf, found_in) * (k1 + 1) / (weights.data + damping[weights.indices])
    return weights


def _compute_ndcg(relevance: Scores, answers: np.ndarray) -> Scores:
    """Return nDCG@10 for queries that have one answer each. Of documents that tie, the earlier ranks first."""
    own = relevance[np.arange(len(answers)), answers][:, None]
    is_earlier = np.arange(relevance.shape[1]) < answers[:, None]
    ahead = np.count_nonzero((relevance > own) | ((relevance == own) & is_earlier), axis=1)
    return np.where((ahead < DEPTH) & (own[:, 0] > 0), 1 / np.log2(ahead + 2), 0.0)
