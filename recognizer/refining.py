"""The general model says what a name is. Models of narrower types, used with it, may only say so more exactly.

The exception is a product's name, such as a brand with a model. The general model has no type for that.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.recognizer.chain import Spans
from shengci.recognizer.entities import BROADER_TYPES, COMMERCE_TYPES, GENERAL_TYPES
from shengci.recognizer.model import Model

_PERSON = GENERAL_TYPES.index("person")
# The families of types that refine none of the general model's. A shop's word, such as a colour, gives way to a name.
_UNRELATED, _SHOP_WORD = -1, -2
_BRAND, _SERIES, _MODEL = range(1, 4)


class Refiner:
    """Kinds index the types of all the models, one model's after another's."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._general = next((number for number, model in enumerate(models) if model.is_general), None)
        # A band is more exact than an organisation, whichever model comes first.
        self._order = sorted(range(len(models)), key=lambda n: BROADER_TYPES.keys().isdisjoint(models[n].types))
        types = [kind for model in models for kind in model.types]
        self._families = np.array(list(map(_family, types)))
        self._name_parts = np.array([{"brand": _BRAND, "series": _SERIES, "model": _MODEL}.get(t, 0) for t in types])

    def refined(self, found: list[Spans], length: int) -> list[Spans]:
        """Each model's spans, the general model's last, without those that contradict it."""
        if self._general is None:
            return found
        others = np.concatenate([found[self._general][:0], *(found[n] for n in self._order if n != self._general)])
        return list(_refine(others, found[self._general], self._families, self._name_parts, length))


def _family(kind: str) -> int:
    broader = BROADER_TYPES.get(kind, kind)
    if broader in GENERAL_TYPES:
        return GENERAL_TYPES.index(broader)
    return _SHOP_WORD if kind in COMMERCE_TYPES else _UNRELATED


@kernel
def _refine(
    spans: Spans, general: Spans, families: NDArray[np.int64], name_parts: NDArray[np.int64], length: int
) -> tuple[Spans, Spans]:
    of_product, taken = _in_product_names(spans, name_parts), np.zeros(length, np.bool_)
    for span in np.flatnonzero(of_product):
        taken[spans[span, 0] : spans[span, 1]] = True
    general = general[_are_free(general, taken)]
    return spans[of_product | _are_free(spans, taken) & _agreeing(spans, general, families, length)], general


@kernel
def _in_product_names(spans: Spans, name_parts: NDArray[np.int64]) -> NDArray[np.bool_]:
    """A model, or a brand and the series or model that follows it. A series alone is as likely a work."""
    inside = np.zeros(len(spans), np.bool_)
    for span in range(len(spans)):
        inside[span] |= name_parts[spans[span, 2]] == _MODEL
        follows_part = span and name_parts[spans[span - 1, 2]] and 0 <= spans[span, 0] - spans[span - 1, 1] <= 1
        if follows_part and name_parts[spans[span, 2]] > _BRAND:
            inside[span - 1 : span + 1] = True
    return inside


@kernel
def _are_free(spans: Spans, taken: NDArray[np.bool_]) -> NDArray[np.bool_]:
    free = np.empty(len(spans), np.bool_)
    for span in range(len(spans)):
        free[span] = not taken[spans[span, 0] : spans[span, 1]].any()
    return free


@kernel
def _agreeing(spans: Spans, general: Spans, families: NDArray[np.int64], length: int) -> NDArray[np.bool_]:
    """A span may refine a name, or hold it as 北京大学 holds 北京. A longer person mostly has a stray word."""
    owners = np.full(length, -1)
    for name in range(len(general)):
        owners[general[name, 0] : general[name, 1]] = name
    agrees = np.ones(len(spans), np.bool_)
    for span in range(len(spans)):
        start, end, family = spans[span, 0], spans[span, 1], families[spans[span, 2]]
        for name in owners[start:end]:
            if name >= 0 and family != _UNRELATED:
                if general[name, 0] == start and general[name, 1] == end:
                    agrees[span] &= families[general[name, 2]] == family
                else:
                    agrees[span] &= family != _PERSON and start <= general[name, 0] and general[name, 1] <= end
    return agrees
