"""How much of a query a hit may lack, when no title of the catalogue has all of it."""

from itertools import pairwise

import msgspec

from shengci.miner.queries.coverage import UNITS_PER_NAT, Coverage, Preference, coverage
from shengci.miner.queries.titles import TitleIndex
from shengci.recognizer.entities import NAMING_TYPES
from shengci.services.search.equivalents import Equivalent
from shengci.services.search.meaning import Meaning
from shengci.services.search.reading import BRAND, TokenRange, overlap

_FACTOR_OF_NAME = 1.3
"""The product word and the brand weigh so much more than other words that are as rare."""
_FACTOR_OF_WHOLE, _FACTOR_OF_WHOLE_PRODUCT = 0.6, 0.9
"""About what the engine gives for a whole word beside its characters, so that we agree on the best title."""
# The shares of `Preference`. Hits need a character of the product word unless the titles that have that word cover
# little of the query. If no title has it, it may be a slip or the shopper's own word, and is given up sooner.
_SOME_OF_PRODUCT, _SOME_OF_UNKNOWN_PRODUCT = (0.3, 0.0), (1.0, 0.0)
_WHOLE_BRAND, _WHOLE_PRODUCT = (0.75, 0.6), (1.2, 0.75)
_ALWAYS, _MANY_TITLES = (0.0, 0.0), 10
"""A name that so many titles have is never given up for a modifier. A rarer one may not be the sellers' word."""


class Relaxation(msgspec.Struct, gc=False):
    """A hit holds one span of each group of `required`, and spans that weigh over `least`."""

    weights: dict[TokenRange, float]
    least: float
    required: list[list[TokenRange]]
    rarest: list[TokenRange]
    """Every hit holds one of these. Saying so changes no result, but the engine then walks only their short lists."""
    lacking: list[TokenRange]
    """The parts that the catalogue's best title lacks."""
    lacking_tokens: list[TokenRange]
    guesses: list[Equivalent]
    catalogue: Coverage
    """With no `best_titles`, the catalogue has nothing like the query, and `least` is a fixed share of it."""

    def only_the_best(self) -> "Relaxation":
        """Its hits cover as much as the catalogue's best title."""
        covered = sum(weight for token, weight in self.weights.items() if token not in self.lacking_tokens)
        return msgspec.structs.replace(self, least=covered - 0.5 / UNITS_PER_NAT)


def relax(meaning: Meaning, titles: TitleIndex) -> Relaxation:
    """A title gets credit for each character of a part: 墙 of 墙面."""
    parts, head = meaning.parts, meaning.query.head()
    sizes = [each.span for each in meaning.equivalents if each.reason == "quantity"]
    # The recognizer may take a size that it has not seen, such as 一匹半, for a brand.
    brands = [span for span, kind in meaning.query.typed if kind == BRAND and not _is_inside(span, sizes)]
    of_head = [part for part in parts if overlap(part, head)] if head else []
    names = {at for start, end in brands + of_head for at in range(start, end)}
    weighed = [(at, at + 1) for start, end in parts for at in range(start, end)]
    spans = list(dict.fromkeys(weighed + parts + brands + ([head] if head else [])))
    factors = [_FACTOR_OF_NAME if start in names else 1.0 for start, _ in weighed]
    factors += [_FACTOR_OF_WHOLE_PRODUCT if span in of_head else _FACTOR_OF_WHOLE for span in spans[len(weighed) :]]
    preferences = []
    if head and of_head:
        inside = [number for number, (start, _) in enumerate(weighed) if of_head[0][0] <= start < of_head[-1][1]]
        for word, shares in (head, _SOME_OF_PRODUCT), (of_head[-1], _SOME_OF_UNKNOWN_PRODUCT):
            preferences.append(Preference(spans.index(word), inside[0], inside[-1] + 1, *shares))
    lasting = _never_given_up(meaning, brands, of_head, sizes, titles)
    for some, shares in (brands, _WHOLE_BRAND), (of_head[::-1], _WHOLE_PRODUCT):
        for span in some:
            number = spans.index(span)
            preferences.append(Preference(number, number, number + 1, *(_ALWAYS if span in lasting else shares)))
    found = coverage(titles, [meaning.spellings(span) for span in spans], len(weighed), factors, preferences)
    held = {span for span, is_held in zip(spans, found.is_held, strict=True) if is_held}
    kept = found.kept if found.best_titles else preferences[: bool(of_head)]
    required = [spans[start:end] for start, end in dict.fromkeys((each.start, each.end) for each in kept)]
    rarest, rest = [], sum(found.weights[: len(weighed)])
    for _, weight, span in sorted(zip(found.titles, found.weights, weighed, strict=False)):
        if rest >= found.least:
            rarest.append(span)
            rest -= weight
    return Relaxation(
        {span: weight / UNITS_PER_NAT for span, weight in zip(weighed, found.weights, strict=False)},
        (found.least - 0.5) / UNITS_PER_NAT,
        required,
        rarest if len(rarest) < len(weighed) else [],
        [part for part in parts if part not in held],
        [token for token in weighed if token not in held],
        [
            Equivalent(weighed[at], "guess", {tuple(pair): pair for pair in pairs})
            for at, pairs in found.guesses.items()
        ],
        found,
    )


def _never_given_up(
    meaning: Meaning, brands: list[TokenRange], of_head: list[TokenRange], sizes: list[TokenRange], titles: TitleIndex
) -> list[TokenRange]:
    """The brands and the product word's last part, if the rest of the query only describes the goods.

    A title with just 老人 of 老人手机 sells something else, however rare 老人 is. But one with the model, or with
    several plain words of a query, is often the right goods under another name, so there the shares decide.
    """
    query, names = meaning.query, brands + of_head
    rest = [part for part in meaning.parts if not any(overlap(part, name) for name in names)]
    modifiers = sizes + [span for span, kind in query.typed if kind not in NAMING_TYPES]
    if unknown := [part for part in rest if not any(overlap(part, each) for each in modifiers)]:
        words = [word for word in pairwise(query.word_edges) if any(overlap(word, part) for part in rest)]
        if not of_head or len(words) > 1 or any(overlap(span, part) for span, _ in query.typed for part in unknown):
            return []
    product = [meaning.spellings(head)] if of_head and (head := query.head()) else []
    least = 1 if product else _MANY_TITLES
    lasting = [brand for brand in brands if titles.count([meaning.spellings(brand), *product]) >= least]
    return lasting + of_head[-1:] if product and titles.count(product) >= _MANY_TITLES else lasting


def _is_inside(span: TokenRange, others: list[TokenRange]) -> bool:
    return any(start <= span[0] and span[1] <= end for start, end in others)
