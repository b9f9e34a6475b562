"""Which strings a window's texts show to be names. The models read with no lexicon, so no guess feeds itself."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.names import MAX_NAME_CHARACTERS, Reading
from shengci.lexicon.occurrences import find_all, table_of
from shengci.recognizer.api import Recognizer
from shengci.recognizer.model import Model

_MOST_READ, _MOST_SEARCHED = 300_000, 1_000_000
"""Characters of a window's fresh texts, and of its earlier ones."""
_EARLIER_USES = 12
_LEAST_FINDS = 2
_SHARES = (0.1, 0.35, 0.7)
_AMPLE_FINDS = 4


def find_names(fresh: Iterable[str], earlier: Iterable[str], models: Sequence[Model]) -> dict[str, Reading | None]:
    """A verdict on each string that was tagged in the fresh texts, by its uses there and in some earlier texts."""
    # Only a model that has learned how far to believe such names has a use for them.
    recognizers = [Recognizer([model]) for model in models if model.term_weights is not None]
    if not recognizers:
        return {}
    texts = _first_distinct(fresh, _MOST_READ)
    finds = _finds(texts, recognizers)
    names, seen = sorted(finds), set(texts)
    table = table_of({name: number for number, name in enumerate(names, 1)})
    others = _first_distinct((text for text in earlier if text not in seen), _MOST_SEARCHED)
    batch = Batch.of(others)
    starts, _, numbers = find_all(table, batch.codes).T
    order = np.argsort(numbers, kind="stable")
    is_early = np.arange(len(order)) - np.searchsorted(numbers[order], numbers[order]) < _EARLIER_USES
    others = [others[row] for row in np.unique(np.searchsorted(batch.starts, starts[order[is_early]], "right") - 1)]
    for name, types in _finds(others, recognizers).items():
        finds[name] += types
    uses = np.bincount(find_all(table, Batch.of(texts + others).codes)[:, 2], minlength=len(names) + 1)[1:]
    # A name that cuts a run of letters has no use that `find_all` counts.
    counts = zip(names, uses.tolist(), strict=True)
    verdicts = {name: (_reading(finds[name], count), count) for name, count in counts if count > 1}
    # Too few finds in a few uses do not say that a remembered name is none.
    return {name: reading for name, (reading, count) in verdicts.items() if reading or count >= _EARLIER_USES}


def _first_distinct(texts: Iterable[str], room: int) -> list[str]:
    kept: dict[str, None] = {}
    for text in texts:
        if room <= 0:
            break
        room -= len(text) * (text not in kept)
        kept[text] = None
    return list(kept)


def _finds(texts: Sequence[str], recognizers: Sequence[Recognizer]) -> defaultdict[str, Counter[str]]:
    """A use that two models find counts once."""
    most: Counter[tuple[str, str]] = Counter()
    for recognizer in recognizers:
        most |= Counter((entity.text, entity.type) for entity in chain.from_iterable(recognizer.tag_many(texts)))
    finds: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (text, kind), count in most.items():
        # Invisible characters can make an entity longer than what the model read.
        if 1 < len(text) <= MAX_NAME_CHARACTERS:
            finds[fold(text)][kind] += count
    return finds


def _reading(types: Counter[str], uses: int) -> Reading | None:
    ((kind, finds),) = types.most_common(1)
    agreement = bisect(_SHARES, finds / uses) - 1
    if finds < _LEAST_FINDS or agreement < 0:
        return None
    return Reading(kind, agreement + (agreement == len(_SHARES) - 1 and finds >= _AMPLE_FINDS))
