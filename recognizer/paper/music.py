"""She Jun and Zhang Xueqing's method: boundary rules, a 29-state HMM over words, and correction."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import BOUNDARY, HAN, Batch, class_table, string_of
from shengci.lexicon.occurrences import find_all
from shengci.lexicon.segmentation import cut
from shengci.recognizer.chain import Chain, Spans, as_spans
from shengci.recognizer.columns import Description, Words
from shengci.recognizer.entities import Stage
from shengci.recognizer.matches import Matches
from shengci.recognizer.matching import without_overlaps
from shengci.recognizer.model import NO_KIND, SHIPPED, Model
from shengci.recognizer.paper.rules import TYPES, Rules, read_rules
from shengci.recognizer.unigram import rows_of

RULES_FILE = "music_rules.tsv"
SONG, ALBUM = TYPES.index("song"), TYPES.index("album")

STATES = ".&" + "abcdef" + "ghijkl" + "mnop" + "qrst" + "N" + "UVW" + "XYZ"
"""A letter for each state: other and connector; for singer and band, first, middle, last, whole, fused with the word
before and fused with the word after; the first four for song and album; a performer nested in a title; and the left,
then the right, context of a performer, a song and an album."""
ENTITY_STATES = ("abcdef", "ghijkl", "mnop", "qrst")
CLASSES = 2 * 256 + len(TYPES)

_AS_TERM = np.array([[0 if state in own else -20 for state in STATES] for own in ("dN", "jN", "p", "t")], np.float32)
"""For each type, the log probability that each state emits a term: it is a whole entity, or a nested performer."""
_TEMPLATES = re.compile("([ae]b*[cf]|[def])|([gk]h*[il]|[jkl])|(m[nN]*o|p)|(q[rN]*s|t)")
_TITLE_CUES = re.compile("(专辑|唱片|大碟|ep)|歌曲|单曲|新歌|主题曲|一首|演唱")
_OTHER_TITLE = re.compile("(?:电影|影片|电视剧|节目|综艺|小说|游戏|动画|杂志)《")
_BAND_ENDINGS = ("乐队", "乐团")
_CUE_REACH = 8


class Observed(NamedTuple):
    """Words, in which each entity found so far is one."""

    words: Words
    classes: NDArray[np.int64]
    """Such an entity's type, which is the observation SIN, BAN, SON or ALB; else a part of speech."""

    @classmethod
    def of(cls, codes: NDArray[np.uint32], found: Spans) -> "Observed":
        lines = np.append(0, np.flatnonzero(codes == ord("\n")) + 1)
        words = Words.of(codes, cut(Batch(codes, lines), held=found))
        kinds = class_table()[codes[words.edges[:-1]]].astype(np.int64)
        classes = np.where(kinds == HAN, words.tags, 255 - (kinds == BOUNDARY)) + 256 * (np.diff(words.edges) > 1)
        held = np.searchsorted(words.edges, found[:, 0])
        classes[held], words.hashes[held] = 2 * 256 + found[:, 2], 1 + found[:, 2]
        return cls(words, classes)


class MusicMethod:
    def __init__(self, model: Model, without: Collection[Stage], rules: Path | None) -> None:
        self._model, self._corrects = model, "correction" not in without
        self._rules = Rules([] if "rules" in without else read_rules(rules or SHIPPED / RULES_FILE))
        self._chain = Chain.of(model.arrays["hmm.transitions"])

    def find(self, description: Description, matches: Matches) -> Spans:
        codes, arrays = description.codes, self._model.arrays
        text = string_of(codes)
        terms = matches.as_kinds_of(self._model)
        terms = terms[terms[:, 2] != NO_KIND]
        ruled = self._rules.find(codes, text, description.words.edges)
        words, classes = Observed.of(codes, without_overlaps(np.concatenate([terms, ruled]), len(codes)))
        by_word = arrays["hmm.emissions"][rows_of(self._model.table("hmm.words"), words.hashes)]
        emissions = np.log(by_word + arrays["hmm.classes"][classes])
        # The counts say how far to trust what a rule found. A term is surer.
        emissions[np.searchsorted(words.edges, terms[:, 0])] = _AS_TERM[terms[:, 2]]
        path = self._chain.decode(emissions, codes[words.edges[:-1]])
        found = _entities("".join(STATES[state] for state in path.tolist()), words.edges.tolist())
        # The HMM sees only the marks beside a quoted title; a rule has also seen the word before them.
        titles = {(start, end): kind for start, end, kind in ruled.tolist() if kind >= SONG}
        found = [[start, end, titles.get((start, end), kind) if kind >= SONG else kind] for start, end, kind in found]
        return self._corrected(found, terms, codes, text) if self._corrects else as_spans(found)

    def _corrected(self, found: list[list[int]], terms: Spans, codes: NDArray[np.uint32], text: str) -> Spans:
        """The library settles performers, and the nearest cue before it settles a title."""
        entries = np.concatenate([find_all(self._model.table("library"), codes) - [0, 0, 1], terms])
        library = {(start, end): kind for start, end, kind in entries.tolist()}
        kept = []
        for start, end, kind in found:
            if (start, end) in library:
                kept.append((start, end, library[start, end]))
            elif kind < SONG:
                # A name that says what it is needs no entry.
                if end - start > 3 and text.endswith(_BAND_ENDINGS, start, end):
                    kept.append((start, end, TYPES.index("band")))
            elif not _OTHER_TITLE.search(text, max(start - 4, 0), start):
                cues = list(_TITLE_CUES.finditer(text[max(start - _CUE_REACH, 0) : start].rpartition("\n")[2]))
                kept.append((start, end, (ALBUM if cues[-1][1] else SONG) if cues else kind))
        return as_spans(kept)


def _entities(states: str, edges: list[int]) -> list[list[int]]:
    """A fused word gives the entity only its last character, or its first."""
    return [
        [
            edges[run.start() + 1] - 1 if run[0][0] in "ek" else edges[run.start()],
            edges[run.end() - 1] + 1 if run[0][-1] in "fl" else edges[run.end()],
            (run.lastindex or 1) - 1,
        ]
        for run in _TEMPLATES.finditer(states)
    ]
