"""From corrected texts to an adaptation: which model is adapted, how its chain grows, and the first weights."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from shengci.core.corpora import Label
from shengci.lexicon.corrections import CorrectedText
from shengci.lexicon.personal import MASK
from shengci.lexicon.visible import IRREGULAR, visible_form
from shengci.recognizer.adapting.adaptation import HIDDEN, Adaptation, States
from shengci.recognizer.adapting.columns import added_keys, found_keys, name_keys
from shengci.recognizer.adapting.descent import Pace, PartialLines, descend
from shengci.recognizer.adapting.names import UNLABELLED, NameUses, trusted_readings
from shengci.recognizer.chain import IMPOSSIBLE, LINE_FEED, Chain, Spans, allowed_steps, as_spans, spans_of, states_of
from shengci.recognizer.cleaning import Cleaned
from shengci.recognizer.columns import Description
from shengci.recognizer.entities import BROADER_TYPES, Entity
from shengci.recognizer.features import Weights
from shengci.recognizer.learned import Learned
from shengci.recognizer.model import Model

_ORDINARY_TEXTS = Path(__file__).with_name("ordinary_texts.txt")

# All in nats a character. What a new type starts behind the model's nearest type, or behind being no entity.
_HANDICAP_TO_TYPE, _HANDICAP_TO_OUTSIDE = 0.75, 1.5
# The first weights: of a string that people have labelled, of one that they have untagged, and of the merged output.
_LABELLED_PULL, _UNTAGGED_PULL, _FOUND_PULL = 8.0, 8.0, 4.0
_CORRECTIONS_TO_HALVE_PULLS = 20
# With a smaller `miss`, a text's many plain characters outweigh its few entities, and recall falls.
_PACE = Pace(rate=0.09, transition_rate=0.12, margin=2.5, miss=4.0)
_CORRECTIONS_FOR_HALF_PACE = Pace(rate=20, transition_rate=20, margin=0, miss=50)
_LEAST_EPOCHS, _MOST_EPOCHS, _CHARACTERS_TO_VISIT = 2, 6, 1_200_000
_MOST_FEATURES = 50_000
_LEAST_LABELLED_PARTS = 3


def as_models_see(corrected: CorrectedText) -> CorrectedText:
    """Without invisible characters, and without the labels that masking has starred out."""
    text, labels = corrected.text, [each for each in corrected.entities if MASK * 2 not in each.of(corrected.text)]
    if IRREGULAR.search(text):
        text, origins = visible_form(text)
        starts = [start for start, _ in origins]
        labels = [
            replace(each, start=bisect_left(starts, each.start), end=bisect_left(starts, each.end)) for each in labels
        ]
    return CorrectedText(text, tuple(each for each in labels if each.start < each.end), corrected.types)


class Fitter:
    """Works out the texts' features once, and then fits to any part of them."""

    def __init__(
        self,
        models: Sequence[Model],
        texts: Sequence[CorrectedText],
        found: Sequence[Sequence[Entity]],
        taught: list[str],
        tag: Callable[[list[str]], list[list[Entity]]],
    ) -> None:
        """`texts` are as models see them, and `found` is what these models tag in each."""
        self._taught = taught
        known = [kind for model in models for kind in model.types]
        self._types = known + [kind for kind in taught if kind not in known]
        self._has_new_types = len(self._types) > len(known)
        # How often a label of each type has exactly the span of what the models call another.
        self._overlays = Counter(
            (label.type, entity.type)
            for text, entities in zip(texts, found, strict=True)
            for at in [{(each.start, each.end): each for each in entities}]
            for label in text.entities
            if (entity := at.get((label.start, label.end)))
        )
        self._number = self._model_to_adapt(models, texts)
        self._model = model = models[self._number]
        # In the chain's order, which makes tagging faster.
        self._taught = taught = list(dict.fromkeys(kind for kind in [*model.types, *taught] if kind in taught))
        self._lay_out_chain(sum(len(each.types) for each in models[: self._number]))

        # If every name in the corrections is of a new type, only other texts can show that not every name is.
        ordinary = _ORDINARY_TEXTS.read_text("utf-8").splitlines() if self._has_new_types else []
        new, self._ordinary = tuple(self._types[len(known) :]), np.ones(len(ordinary), np.bool_)
        texts, found = [*texts, *(CorrectedText(text, (), new) for text in ordinary)], [*found, *tag(ordinary)]
        batch = Cleaned.of([text.text for text in texts]).for_models
        description, offsets = Description.of(batch), batch.starts.tolist()
        keys = model.keys(description)
        emissions, self._columns = model.weights.emissions(keys), description.columns
        labels = self._spans([text.entities for text in texts], offsets, taught, batch.codes)
        is_complete = np.array([[text.is_complete_for(kind) for kind in taught] for text in texts])
        self._names = NameUses(
            batch.codes, batch.starts, labels, self._spans(found, offsets, taught, batch.codes), is_complete
        )
        merged = self._spans(found, offsets, self._types, batch.codes)
        self._found_states = states_of(merged, len(batch.codes)) if len(models) > 1 else None
        self._keeps_parts = self._are_parts_labelled(description, emissions, labels)

        starts = np.append(0, np.flatnonzero(batch.codes == LINE_FEED) + 1)
        self._owners = np.searchsorted(batch.starts, starts[:-1], "right") - 1
        is_open = np.ones((len(self._owners), len(self._states.sources)), np.bool_)
        is_open[:, self._states.taught] = ~np.repeat(is_complete, 4, axis=1)[self._owners]
        states = np.append(0, self._states.taught).astype(np.int32)[states_of(labels, len(batch.codes))]
        self._lines = PartialLines(keys, keys[:0], emissions.astype(np.int16), states, starts, is_open)

    def fit(self, is_chosen: NDArray[np.bool_]) -> Adaptation:
        count, sizes = int(is_chosen.sum()), np.diff(self._lines.starts) - 1
        chosen = np.flatnonzero(np.append(is_chosen, self._ordinary)[self._owners] & (sizes > 0))
        names, uses = self._names.of(np.append(is_chosen, ~self._ordinary))
        lines = self._lines._replace(added_keys=added_keys(self._columns, uses, self._found_states))
        nat = self._model.nat
        epochs = int(np.clip(_CHARACTERS_TO_VISIT // max(sizes[chosen].sum(), 1), _LEAST_EPOCHS, _MOST_EPOCHS))
        learned = descend(lines, chosen, self._states, nat, self._first_weights(count), self._pace(count), epochs)
        fitted = learned.quantised(_MOST_FEATURES)
        transitions = np.where(learned.transitions > IMPOSSIBLE, learned.transitions * nat, IMPOSSIBLE).astype(
            np.float32
        )
        return Adaptation(
            model=self._number,
            types=self._types,
            kinds=self._kinds,
            is_taught=np.isin(self._types, self._taught),
            broader=np.array(list(map(self._unopposed_broader_kind, self._types))),
            keeps_parts=self._keeps_parts,
            names=names,
            states=self._states,
            weights=Weights.of(fitted.keys, fitted.rows),
            weight_scale=nat / fitted.unit,
            nat=nat,
            transitions=transitions,
            chain=Chain.of(transitions),
        )

    def _pace(self, corrections: int) -> Pace:
        """A few corrections say little of a type that a model knows well. Of a new type, they are all there is."""
        if self._has_new_types:
            return _PACE
        return Pace(
            *(
                full * corrections / (corrections + half)
                for full, half in zip(_PACE, _CORRECTIONS_FOR_HALF_PACE, strict=True)
            )
        )

    def _model_to_adapt(self, models: Sequence[Model], texts: Sequence[CorrectedText]) -> int:
        """The one that has the types of most labels, or has found their spans. Of equals, the first."""
        labels = Counter(label.type for text in texts for label in text.entities if label.type in self._taught)
        known = {kind for model in models for kind in model.types}

        def merit(model: Model) -> tuple[int, int]:
            new = sum(
                count for (kind, other), count in self._overlays.items() if kind not in known and other in model.types
            )
            return sum(labels[kind] for kind in model.types) + new, len({*model.types} & {*self._taught})

        return max(range(len(models)), key=lambda number: merit(models[number]))

    def _lay_out_chain(self, first_kind: int) -> None:
        own, own_states = self._model.types, len(self._model.arrays["transitions"])
        added = [kind for kind in self._taught if kind not in own]
        hidden = [HIDDEN] * (own_states // 4 - len(own))
        self._kinds = np.array([*range(first_kind, first_kind + len(own)), *hidden, *map(self._types.index, added)])
        sources, handicaps = list(range(own_states)), [0.0] * own_states
        for kind in added:
            nearest = self._nearest_own_type(kind)
            sources += [0] * 4 if nearest is None else range(1 + 4 * nearest, 5 + 4 * nearest)
            handicaps += [_HANDICAP_TO_OUTSIDE if nearest is None else _HANDICAP_TO_TYPE] * 4
        places = [own.index(kind) if kind in own else own_states // 4 + added.index(kind) for kind in self._taught]
        taught = (1 + 4 * np.array(places)[:, None] + np.arange(4)).ravel()
        self._states = States(np.array(sources), np.array(handicaps, np.float32), taught)

    def _nearest_own_type(self, kind: str) -> int | None:
        """As `work` is to `game`, if that is what the model mostly makes of games."""
        own, counts = self._model.types, Counter[str]()
        for (labelled, found), count in sorted(self._overlays.items()):
            counts[found if found in own else BROADER_TYPES.get(found, found)] += count * (labelled == kind)
        nearest = next((name for name, count in counts.most_common(1) if count), BROADER_TYPES.get(kind))
        return own.index(nearest) if nearest in own else None

    def _unopposed_broader_kind(self, kind: str) -> int:
        broader = BROADER_TYPES.get(kind, "")
        if broader not in self._taught or self._overlays[broader, kind]:
            return -1
        return int(self._kinds[self._states.taught[4 * self._taught.index(broader)] // 4])

    def _are_parts_labelled(self, description: Description, emissions: NDArray[np.float32], labels: Spans) -> bool:
        model = self._model
        if not model.roles:
            return False
        spans = spans_of(model.chain.decode(emissions, description.codes), len(model.types))
        kept = model.roles.without_parts(description, spans, np.zeros(len(description.codes), np.bool_))
        parts = spans[~np.isin(spans[:, 0], kept[:, 0]) & np.isin(model.types, self._taught)[spans[:, 2]]]
        labelled = int(np.isin(parts[:, 1], labels[:, 1]).sum())
        return labelled >= max(len(parts) / 2, _LEAST_LABELLED_PARTS)

    def _first_weights(self, corrections: int) -> Learned:
        """They carry one correction to the same name elsewhere, and keep the merged output until more have come."""
        width = 1 + 4 * len(self._taught)
        fading = _CORRECTIONS_TO_HALVE_PULLS / (_CORRECTIONS_TO_HALVE_PULLS + corrections)
        pulls: dict[int, tuple[int, float]] = {}
        for reading, kind in trusted_readings(len(self._taught)):
            for (_, place), key in np.ndenumerate(name_keys(reading)):
                pulls[int(key)] = 1 + 4 * kind + place, 1 + _LABELLED_PULL * fading
        for reading in range(1, UNLABELLED + 1):
            pulls |= dict.fromkeys(name_keys(reading).ravel().tolist(), (0, _UNTAGGED_PULL * fading))
        if self._found_states is not None:
            for state, key in enumerate(found_keys(1 + 4 * len(self._types)).tolist()):
                kind, place = divmod(state - 1, 4)
                name = self._types[kind] if state else None
                if name in self._taught:
                    pulls[key] = 1 + 4 * self._taught.index(name) + place, _FOUND_PULL * fading
        rows = np.zeros((len(pulls), width), np.float32)
        for row, (column, pull) in zip(rows, pulls.values(), strict=True):
            row[column] = pull
        own, sources = self._model.arrays["transitions"], self._states.sources
        borrowed = own[np.ix_(sources, sources)]
        steps = np.where(borrowed > IMPOSSIBLE, borrowed, own[0, 0]) / self._model.nat
        transitions = np.where(allowed_steps(len(self._kinds)), steps, IMPOSSIBLE).astype(np.float32)
        return Learned(np.array(list(pulls), np.uint32), rows, np.ones(len(pulls), np.float32), transitions)

    @staticmethod
    def _spans(
        of_texts: Sequence[Sequence[Entity | Label]], offsets: list[int], types: list[str], codes: NDArray[np.uint32]
    ) -> Spans:
        """Over the whole batch. One that holds what models must not see, such as an emoji, is left out."""
        kinds = {name: types.index(name) for name in types}
        spans = as_spans(
            [
                (offset + each.start, offset + each.end, kinds[each.type])
                for offset, entities in zip(offsets, of_texts, strict=False)
                for each in entities
                if each.type in kinds
            ]
        )
        breaks = np.append(0, np.cumsum(codes == LINE_FEED))
        return np.asarray(spans[breaks[spans[:, 0]] == breaks[spans[:, 1]]])
