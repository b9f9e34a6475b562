"""What erased texts leave behind in a lexicon: counts, examples, and terms, aliases and names that rest on them."""

import time
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress, islice

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from shengci.lexicon.terms import Entry
from shengci.miner.aliases import promoted_aliases
from shengci.miner.trends.archive import Archive
from shengci.miner.trends.ranking import example_of
from shengci.miner.trends.tally import Tally, added
from shengci.services.erasing.selections import Selection
from shengci.services.lexicon_store.decisions.aliases import Aliases, Changes, StoredAlias
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import Change, StoredTerm
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn

_EXAMPLES = 3


@dataclass
class Recounted:
    terms: int = 0
    """Those whose counts or examples change, or that go."""
    retracted: list[str] = field(default_factory=list)
    """The active terms that have too few texts left."""


class Recount:
    """`kept` is the archive as it will be, and `gone` holds the erased texts."""

    def __init__(
        self, lexicon: Lexicon, selection: Selection, kept: Archive, gone: Archive, *, lacks_text: bool, dry_run: bool
    ) -> None:
        self.lexicon, self.selection, self.kept, self.gone, self.dry_run = lexicon, selection, kept, gone, dry_run
        self._lacks_text = lacks_text
        self._doubts_every_example = lacks_text and selection.may_be_in_any_example

    def everything(self, erased_texts: Iterable[str]) -> Recounted:
        outcome, terms = Recounted(), self.lexicon.terms()
        while some := dict(islice(terms, TERMS_AT_ONCE)):
            keys = [
                key
                for key, is_gone in zip(some, _holds(self.gone, list(some)), strict=True)
                if is_gone or self._is_in_doubt(some[key])
            ]
            if keys:
                fill = partial(self._recount_terms, keys)
                done = fill(Turn(b"")) if self.dry_run else self.lexicon.write(fill)
                outcome.terms += done.terms
                outcome.retracted += done.retracted
        if not self.dry_run:
            checksums = {zlib.crc32(text.encode()) for text in erased_texts}
            Aliases(self.lexicon).change(partial(self._recount_aliases, checksums))
            self._remove_names()
        return outcome

    def _is_in_doubt(self, stored: StoredTerm) -> bool:
        """Whether it may quote a text to erase that the channel no longer holds."""
        examples = stored.evidence.term.examples if stored.evidence else ()
        if stored.stated and self.selection.has_text(stored.stated.text):
            return True
        return bool(examples) and (self._doubts_every_example or any(map(self.selection.has_text, examples)))

    def _recount_terms(self, keys: list[str], turn: Turn) -> Recounted:
        terms, outcome = self.lexicon.get(keys), Recounted()
        tallies = (archive.tallies(list(terms), [0] * len(terms)) for archive in (self.kept, self.gone))
        for (key, old), kept, gone in zip(terms.items(), *tallies, strict=True):
            if (new := self._recounted(key, old, kept, gone.support)) == old:
                continue
            turn.put(key, old, new)
            outcome.terms += 1
            if old.state == "active" and new is None:
                turn.log(key, Change("retracted", Entry(old.entry.text, "candidate"), time.time()))
                outcome.retracted.append(old.entry.text)
        return outcome

    def _recounted(self, key: str, old: StoredTerm, kept: Tally, erased: int) -> StoredTerm | None:
        # What it has from text that left the archive earlier still counts.
        earlier = max(old.counts.support - kept.support - erased, 0)
        tally = added(replace(old.counts, support=earlier), kept) if earlier else kept
        has_too_few = erased > 0 and tally.support < (1 if old.stated else self.lexicon.channel.min_support)
        if not old.decisions and (has_too_few or self.selection.has_text(key)):
            return None
        new = replace(old, tally=tally) if erased else old
        if not old.evidence:
            return new
        mined = old.evidence.term
        mined = replace(mined, weight=max(mined.weight - erased, 1), examples=self._examples(key))
        return replace(new, evidence=replace(old.evidence, term=mined))

    def _examples(self, key: str) -> tuple[str, ...]:
        found = self.kept.mentions([key])
        uses = zip(found.lines[:_EXAMPLES].tolist(), found.places.tolist(), strict=False)
        return tuple(dict.fromkeys(example_of(self.kept, key, line, place) for line, place in uses))

    def _recount_aliases(self, checksums: set[int], stored: dict[str, StoredAlias]) -> Changes:
        changed: dict[str, StoredAlias | None] = {}
        for key, alias in stored.items():
            if not (pair := alias.evidence):
                continue
            texts = tuple(checksum for checksum in pair.texts if checksum not in checksums)
            if not self._lacks_text and _lines_with(self.gone, pair.names):
                # The archive writes some texts otherwise than they were mined, and then their checksums differ.
                texts = texts[: _lines_with(self.kept, pair.names)]
            if not texts or any(map(self.selection.has_text, pair.names)):
                changed[key] = StoredAlias(alias.names).decided(alias.decisions)
            elif self._may_quote(pair.example, pair.names) or texts != pair.texts:
                changed[key] = replace(alias, evidence=replace(pair, texts=texts, example=""))
        left = {key: alias for key, alias in (stored | changed).items() if alias and alias.evidence}
        promoted = promoted_aliases({key: alias.evidence for key, alias in left.items() if alias.evidence})
        weakened = {key for key in changed.keys() & left.keys() if key not in promoted}
        return changed | {key: replace(left[key], promoted=False) for key in weakened}

    def _may_quote(self, example: str, names: Sequence[str]) -> bool:
        return self._doubts_every_example or _lines_with(self.gone, names) > 0 or self.selection.has_text(example)

    def _remove_names(self) -> None:
        names = list(self.lexicon.names.after(0).verdicts)
        only_in_erased = _holds(self.gone, names) & ~_holds(self.kept, names)
        self.lexicon.names.remove([*compress(names, only_in_erased), *filter(self.selection.has_text, names)])


def _lines_with(archive: Archive, names: Sequence[str]) -> int:
    """How many hold both names."""
    found = archive.mentions(names)
    return len(np.intersect1d(found.lines[: found.bounds[1]], found.lines[found.bounds[1] :]))


def _holds(archive: Archive, keys: list[str]) -> NDArray[np.bool_]:
    return np.diff(archive.mentions(keys).bounds) > 0
