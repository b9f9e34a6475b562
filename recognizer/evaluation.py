"""Exact-span precision, recall and F1."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from shengci.core.corpora import Label, Labelled
from shengci.recognizer.entities import Entity

ALL_TYPES = "all"


def score_spans(
    found: Iterable[Sequence[Entity]], texts: Iterable[Labelled], types: Mapping[str, str]
) -> dict[str, dict[str, float]]:
    """For each type and for all. Only the keys of `types` count, each as its value."""

    def counted(spans: Iterable[Entity | Label]) -> set[tuple[int, int, str]]:
        return {(span.start, span.end, types[span.type]) for span in spans if span.type in types}

    right, given, wanted = Counter[str](), Counter[str](), Counter[str]()
    for entities, text in zip(found, texts, strict=True):
        ours, gold = counted(entities), counted(text.entities)
        for counts, spans in (right, ours & gold), (given, ours), (wanted, gold):
            counts.update(kind for _, _, kind in spans)
            counts[ALL_TYPES] += len(spans)
    return {
        kind: {
            "gold": wanted[kind],
            "precision": right[kind] / max(given[kind], 1),
            "recall": right[kind] / max(wanted[kind], 1),
            "f1": 2 * right[kind] / max(given[kind] + wanted[kind], 1),
        }
        for kind in [*dict.fromkeys(types.values()), ALL_TYPES]
    }
