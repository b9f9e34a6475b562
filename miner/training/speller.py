"""Training the corrector's model. spelling_web is cut in five: two parts for slips, two for the judge, one held out."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from hashlib import blake2b
from random import Random

import msgspec
import numpy as np
from numpy.typing import NDArray

from shengci.core.adam import fit_mlp
from shengci.core.corpora import Corpora
from shengci.core.json_lines import read_lines
from shengci.core.kernels import kernel
from shengci.lexicon.folding import fold
from shengci.lexicon.segmentation import segment
from shengci.lexicon.snapshot import Snapshot
from shengci.miner.queries.characters import FEATURES, apply_edit, describe, open_places, propose
from shengci.miner.queries.corrector import Corrector, query_tokens
from shengci.miner.queries.grams import END, gram_of
from shengci.miner.queries.pinyin import usual_readings
from shengci.miner.queries.spelling_model import AFTER_HAN, COST_STEPS, FIRST_HAN, SpellingModel
from shengci.miner.queries.titles import TitleIndex
from shengci.miner.queries.words import Tokens, dictionary_words
from shengci.miner.training.slips import Shapes, fit_slips

Spellings = list[tuple[str, str]]
"""Queries as they were typed, and as they were meant."""

SLIP_PARTS, JUDGE_PARTS, HELD_OUT_PARTS = (0, 1), (2, 3), (4,)

_GENERAL_TEXT = "hot_searches msra_train cluener shop_reviews deals_2025 jd_train names_shop names_thuocl"
_SCORED = "spelling_medical search_taobao search_shop search_web"
_USAGE_SLOTS = 1 << 21
_MISSPELT_SHARE, _SWAP_SHARE = 0.4, 0.1
_PROSE, _CLAUSE, _CLAUSES_ASKED = "shop_reviews hot_searches", re.compile("[一-鿿]{5,20}"), 8000
_TRADES = "鞋裤茶灯膏椅酒锅床笔纸车"


class _Line(msgspec.Struct):
    query: str = ""
    correct: str = ""
    text: str = ""


def _part_of(query: str) -> int:
    return int.from_bytes(blake2b(query.encode(), digest_size=4).digest()) % 5


def _lines(corpora: Corpora, name: str) -> Iterable[_Line]:
    return read_lines(corpora.folder / f"{name}.jsonl.gz", _Line)


def spellings_of(corpora: Corpora, name: str, parts: Iterable[int] = range(5)) -> Spellings:
    lines = _lines(corpora, name)
    return [(fold(line.query), fold(line.correct)) for line in lines if _part_of(line.correct) in parts]


@cache
def _scored_texts(corpora: Corpora) -> set[str]:
    """Queries and titles. Other corpora have some of them too: shop_queries has all of search_taobao's queries."""
    lines = [line for name in _SCORED.split() for line in _lines(corpora, name)]
    return {fold(text) for line in lines for text in (line.query, line.correct, line.text)}


def _unscored_texts(corpora: Corpora, name: str) -> list[str]:
    return [text for text in corpora.texts(name) if fold(text) not in _scored_texts(corpora)]


def _web_spellings(corpora: Corpora, parts: Iterable[int]) -> Spellings:
    return [pair for pair in spellings_of(corpora, "spelling_web", parts) if _scored_texts(corpora).isdisjoint(pair)]


def shop_queries(corpora: Corpora, parts: Iterable[int]) -> list[str]:
    return [fold(text) for text in _unscored_texts(corpora, "shop_queries") if _part_of(text) in parts]


class SlipMaker:
    """Puts into right queries the slips that people made in some examples."""

    def __init__(self, examples: Spellings, random: Random) -> None:
        self._random, self._seen = random, defaultdict[str, list[str]](list)
        for query, correct in examples:
            for typed, meant in zip(query, correct, strict=True) if len(query) == len(correct) else ():
                if typed != meant and min(typed, meant) >= chr(FIRST_HAN):
                    self._seen[meant].append(typed)
        self._homophones = defaultdict[str, list[str]](list)
        for _, correct in examples:
            for character in correct:
                self._homophones[usual_readings().get(character, "")].append(character)

    def misspelt(self, queries: Sequence[str], share: float, *, is_hasty: bool = False) -> Spellings:
        """A share of the queries get one slip. Someone hasty picks wrong homophones, for up to three whole words."""
        return [
            (self._with_slips(words, is_hasty) if self._random.random() < share else query, query)
            for query, words in zip(queries, segment(queries), strict=True)
        ]

    def _with_slips(self, words: list[str], is_hasty: bool) -> str:
        random, typed = self._random, list(map(list, words))
        for word in random.choices(typed, list(map(len, words)), k=random.choice((1, 1, 2, 3)) if is_hasty else 1):
            for at in random.sample(range(len(word)), random.randint(1, len(word)) if is_hasty else 1):
                others = self._seen.get(word[at], [])
                if (is_hasty or not others) and (reading := usual_readings().get(word[at])) and random.random() < 0.7:
                    alike = self._homophones[reading]
                    others = [each for each in random.sample(alike, min(len(alike), 30)) if each != word[at]]
                word[at] = random.choice(others or [word[at]])
        return "".join(map("".join, typed))


class RareSlipMaker:
    """Makes up to three slips in a query, as someone does who writes by hand or by shape, or swaps two characters.

    The slips are a model's, with the rare ones made more often than web searches have them.
    """

    def __init__(self, model: SpellingModel, random: Random) -> None:
        self._random = random
        self._typed = np.repeat(np.arange(FIRST_HAN, AFTER_HAN), np.diff(model.bounds))
        self._weights, self._rows = np.exp(model.costs / (-2 * COST_STEPS)), np.argsort(model.meant, kind="stable")
        self._bounds = np.searchsorted(model.meant[self._rows], np.arange(AFTER_HAN + 2))

    def misspelt(self, queries: Sequence[str], share: float) -> Spellings:
        return [
            (self._with_slips(words) if self._random.random() < share else query, query)
            for query, words in zip(queries, segment(queries), strict=True)
        ]

    def _with_slips(self, words: list[str]) -> str:
        random, typed = self._random, list(map(list, words))
        for word in random.choices(typed, [len(word) ** 2 for word in words], k=random.choice((1, 1, 2, 2, 3))):
            at = random.randrange(len(word))
            code = min(ord(word[at]), AFTER_HAN)
            rows = self._rows[self._bounds[code] : self._bounds[code + 1]]
            if len(rows) and at and random.random() < _SWAP_SHARE:
                word[at - 1], word[at] = word[at], word[at - 1]
            elif len(rows):
                word[at] = chr(random.choices(self._typed[rows].tolist(), self._weights[rows].tolist())[0])
        return "".join(map("".join, typed))


def train_speller(corpora: Corpora, shapes: Shapes, report: Callable[[str], object]) -> SpellingModel:
    report("Counting grams")
    for_slips, for_judge = (_web_spellings(corpora, parts) for parts in (SLIP_PARTS, JUDGE_PARTS))
    general = [text for name in _GENERAL_TEXT.split() for text in _unscored_texts(corpora, name)]
    uses = Counter(fold("".join(general)))
    report("Fitting slips")
    unfitted = np.zeros((0, 0), np.float32)
    draft = SpellingModel(*fit_slips(for_slips, uses, shapes), usage_table(general), unfitted, unfitted, unfitted)
    report("Fitting the judge")
    # The judge learns from slips that the costs have not seen, as users' will be. Then the costs learn from those too.
    bounds, meant, costs = fit_slips(for_slips + for_judge, uses, shapes)
    return with_judge(draft, corpora, for_slips, for_judge)._replace(bounds=bounds, meant=meant, costs=costs)


def usage_table(texts: Sequence[str]) -> NDArray[np.uint8]:
    grams, counts = np.unique(_short_grams(query_tokens("\n".join(texts))), return_counts=True)
    usage, is_repeated = np.zeros(_USAGE_SLOTS, np.uint8), counts > 4
    slots = grams[is_repeated] & np.uint64(_USAGE_SLOTS - 1)
    np.maximum.at(usage, slots, np.log2(counts[is_repeated]).astype(np.uint8))
    return usage


@kernel
def _short_grams(tokens: Tokens) -> NDArray[np.uint64]:
    return np.array(
        [gram_of(tokens, at, at + size) for size in range(1, 4) for at in range(len(tokens) - size) if tokens[at] > END]
    )


def with_judge(draft: SpellingModel, corpora: Corpora, for_slips: Spellings, for_judge: Spellings) -> SpellingModel:
    rows, targets = [], []
    for titles, spellings in _lessons(corpora, draft, for_slips, for_judge, Random(0)):
        for features, is_right in _examples(titles, spellings, draft):
            rows.append(features)
            targets += is_right
    wanted = np.array(targets, np.float32)[:, None]
    mlp = fit_mlp(
        np.concatenate(rows).reshape(-1, FEATURES), wanted, np.ones(len(wanted), np.float32), [64], 20_000, 0.1
    )
    return draft._replace(limits=mlp.limits, hidden=mlp.layers[0], output=mlp.layers[1])


def _lessons(
    corpora: Corpora, draft: SpellingModel, for_slips: Spellings, for_judge: Spellings, random: Random
) -> Iterator[tuple[list[str], Spellings]]:
    """Catalogues of every size, each with queries to correct."""
    titles, queries = _unscored_texts(corpora, "shop_titles"), shop_queries(corpora, JUDGE_PARTS)
    others = shop_queries(corpora, SLIP_PARTS)

    maker, rare = SlipMaker(for_judge, random), RareSlipMaker(draft, random)

    def misspelt(some: list[str]) -> Spellings:
        careful, hasty = (
            maker.misspelt(some[::3], _MISSPELT_SHARE),
            maker.misspelt(some[1::3], _MISSPELT_SHARE, is_hasty=True),
        )
        return careful + hasty + rare.misspelt(some[2::3], _MISSPELT_SHARE)

    for half in range(2):
        yield [correct for _, correct in for_slips + for_judge[half::2]], for_judge[1 - half :: 2]
    for size in (10_000, 20_000, len(others)):
        yield others[:size], misspelt(random.sample(queries, 20_000))
    # In a narrow trade, most of what is searched for has been seen before.
    for word in _TRADES:
        own = [each for each in titles + others if word in each]
        yield own[::2], misspelt([_part_of_title(fold(each), random) for each in own[1::2][:3000]])
    # In running text, rare words stand among a few common ones, as they do in questions.
    for name in _PROSE.split():
        clauses = list(dict.fromkeys(_CLAUSE.findall(fold("\n".join(_unscored_texts(corpora, name))))))
        for size in (3000, 10_000, 30_000):
            start = random.randrange(len(clauses) - size - _CLAUSES_ASKED)
            some = random.sample(clauses[start : start + size + _CLAUSES_ASKED], size + _CLAUSES_ASKED)
            yield some[:size], misspelt(some[size:])
    for size, times in ((10, 150), (100, 20), (1000, 3), (5000, 1), (30_000, 1), (len(titles), 1)):
        for _ in range(times):
            some = random.sample(titles, size)
            picked = segment(map(fold, random.choices(some, k=4000 // times)))
            yield some, misspelt(random.sample(queries, 12_000 // times) + [_query_of(each, random) for each in picked])


def _part_of_title(title: str, random: Random) -> str:
    start = random.randrange(max(len(title) - 8, 1))
    return title[start : start + random.randint(6, 16)]


def _query_of(words: list[str], random: Random) -> str:
    """One or two short stretches of a title, as someone types who is looking for it."""
    starts = random.choices(range(len(words)), k=random.randint(1, 2))
    return "".join(word for start in starts for word in words[start : start + random.randint(1, 3)])


def _examples(
    titles: list[str], spellings: Spellings, model: SpellingModel
) -> Iterator[tuple[NDArray[np.float32], list[bool]]]:
    """The edits that are proposed for each query, and again after each right one is made."""
    sources, words = Corrector(Snapshot(), TitleIndex(titles)).sources(), dictionary_words()
    for query, correct in spellings:
        tokens, meant, made = query_tokens(query), query_tokens(correct), 0
        while len(tokens) == len(meant):
            edits = propose(tokens, open_places(tokens, sources, words), sources, words, model)
            trials = [tokens.copy() for _ in edits]
            spans = [slice(*apply_edit(trial, edit)) for trial, edit in zip(trials, edits, strict=True)]
            is_right = [np.array_equal(trial[span], meant[span]) for trial, span in zip(trials, spans, strict=True)]
            yield describe(tokens, edits, made, sources, words, model), is_right
            if not any(is_right):
                break
            tokens, made = trials[is_right.index(True)], made + 1
