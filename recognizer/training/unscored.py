"""Which texts may be trained on. One shop's titles, or one day's news, may be in a test set and in another corpus."""

import re
from functools import cache
from random import Random

from shengci.core.corpora import Corpora
from shengci.lexicon.folding import fold

_SCORED = ("daily_test", "jd_test", "alibaba_titles", "music_news", "music_commands_test", "msra_train", "hot_searches")
_SHARED_RUN = 16
"""Texts that share so many characters in a row count as the same."""


def is_scored(corpora: Corpora, text: str) -> bool:
    """Whether it is much like a scored text, or holds a scored name."""
    return not _scored_runs(corpora).isdisjoint(runs_of(text)) or holds_scored_name(corpora, text)


def holds_scored_name(corpora: Corpora, text: str) -> bool:
    return bool(_scored_name(corpora).search(_plain(text)))


@cache
def unscored(corpora: Corpora, name: str) -> list[str]:
    """A corpus's distinct texts that may be trained on, shuffled."""
    texts = [text for text in corpora.texts(name) if not is_scored(corpora, text)]
    Random(0).shuffle(texts)
    return texts


@cache
def _scored_runs(corpora: Corpora) -> set[str]:
    return {run for name in _SCORED for text in corpora.held_out(name) for run in runs_of(text)}


@cache
def _scored_name(corpora: Corpora) -> re.Pattern[str]:
    return re.compile("|".join(re.escape(_plain(name)) for names in corpora.new_names().values() for name in names))


def _plain(text: str) -> str:
    return fold(text).replace(" ", "")


def runs_of(text: str) -> list[str]:
    plain = _plain(text)
    return [plain[start : start + _SHARED_RUN] for start in range(max(len(plain) - _SHARED_RUN, 0) + 1)]
