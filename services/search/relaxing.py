"""How much of a query a hit may lack, when no title of the catalogue has all of it."""

import msgspec

from shengci.miner.queries.coverage import UNITS_PER_NAT, Preference, coverage
from shengci.miner.queries.titles import TitleIndex
from shengci.services.search.meaning import Meaning
from shengci.services.search.reading import BRAND, TokenRange, overlap

_FACTOR_OF_NAME = 1.3
"""The product word and the brand weigh so much more than other words that are as rare."""
# The shares of `Preference`, for a character of the product word, for the brand, and for the whole product word.
_SOME_OF_PRODUCT, _WHOLE_BRAND, _WHOLE_PRODUCT = (0.5, 0.0), (0.75, 0.6), (1.2, 0.75)


class Relaxation(msgspec.Struct, gc=False):
    """A hit holds one span of each group of `required`, and spans that weigh over `least`."""

    weights: dict[TokenRange, float]
    least: float
    required: list[list[TokenRange]]
    lacking: list[TokenRange]
    """The parts that the catalogue's best title lacks."""
    best_titles: int
    """How many are as good as that one. With none, the catalogue has nothing like the query, and `least` is a guess."""


def relax(meaning: Meaning, titles: TitleIndex, *, by_token: bool) -> Relaxation:
    """With `by_token`, a title gets credit for each character of a part: 墙 of 墙面."""
    parts, head = meaning.parts, meaning.query.head()
    brands = [span for span, kind in meaning.query.typed if kind == BRAND]
    of_head = [part for part in parts if overlap(part, head)] if head else []
    names = {at for start, end in brands + of_head for at in range(start, end)}
    weighed = [(at, at + 1) for start, end in parts for at in range(start, end)] if by_token else parts
    # The others weigh nothing. They are looked up to learn what the best title lacks, and what to require.
    spans = list(dict.fromkeys(weighed + parts + brands))
    factors = [(end - start) ** 0.5 * (_FACTOR_OF_NAME if start in names else 1) for start, end in weighed]
    factors += [0.0] * (len(spans) - len(weighed))
    preferences = []
    if of_head:
        inside = [number for number, (start, _) in enumerate(weighed) if of_head[0][0] <= start < of_head[-1][1]]
        preferences.append(Preference(spans.index(of_head[-1]), inside[0], inside[-1] + 1, *_SOME_OF_PRODUCT))
    for some, shares in (brands, _WHOLE_BRAND), (of_head[::-1], _WHOLE_PRODUCT):
        preferences += [Preference(number, number, number + 1, *shares) for number in map(spans.index, some)]
    found = coverage(titles, [meaning.spellings(span) for span in spans], factors, preferences)
    held = {span for span, is_held in zip(spans, found.is_held, strict=True) if is_held}
    required = [
        spans[each.start : each.end] for each in (found.kept if found.best_titles else preferences[: bool(of_head)])
    ]
    # It changes no result, but the engine then walks only these short lists, and looks the others up.
    rarest, rest = [], sum(found.weights)
    for _, weight, span in sorted(zip(found.titles, found.weights, weighed, strict=False)):
        if rest >= found.least:
            rarest.append(span)
            rest -= weight
    return Relaxation(
        {span: weight / UNITS_PER_NAT for span, weight in zip(weighed, found.weights, strict=False)},
        (found.least - 0.5) / UNITS_PER_NAT,
        required + [rarest] * (len(rarest) < len(weighed)),
        [part for part in parts if part not in held],
        found.best_titles,
    )
