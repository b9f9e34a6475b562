"""Erasing one author's texts, or those that hold a word, from everything that a channel keeps."""

import logging
import re
from typing import Annotated

import msgspec

from shengci.core.errors import ShengciError
from shengci.lexicon.folding import fold
from shengci.lexicon.personal import masked
from shengci.miner.rows import Row
from shengci.miner.trends.chunks import lines_of
from shengci.services.erasing.erasure import erase
from shengci.services.erasing.selections import ByAuthor, Containing, Selection
from shengci.services.ingest.dead_letters import DeadLetter, read_dead_letters
from shengci.services.ingest.masking import Pseudonyms, readable
from shengci.services.lexicon_store.decisions.corrections import CorrectedTexts
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.runtime import Runtime
from shengci.services.search.delivery_store import DeliveryStore
from shengci.services.search.seen_queries import SeenQueries
from shengci.services.settings import Channel
from shengci.services.windows.keys import StreamKeys

_TEXTS_SHOWN, _CHARACTERS_SHOWN = 10, 80

_MASKED_ALREADY = (
    "No text holds that, since data of its kind is masked before it is stored. "
    "To erase the texts that it stood in, give their author or another word of them."
)

log = logging.getLogger("shengci")

_Given = Annotated[str, msgspec.Meta(min_length=1, max_length=1024)]


class Forget(msgspec.Struct, forbid_unknown_fields=True):
    """Give one of `author`, as records name them, and `containing`. A `dry_run` only says what would go."""

    author: _Given | None = None
    containing: _Given | None = None
    dry_run: bool = False


class Forgotten(msgspec.Struct):
    """The distinct `texts` that go, of which `some` are shown; the `terms` that are recounted or get other examples.

    `sightings` and `traces` go from the register of products, which also remembers texts that have left the archive.
    `corrections` are the corrected texts that go, from the releases too.
    """

    channel: str
    texts: int
    some: list[str]
    dead_letters: int
    terms: int
    retracted: list[str]
    sightings: int
    traces: int
    corrections: int


def forget(runtime: Runtime, channel: Channel, asked: Forget) -> Forgotten:
    """Afterwards the caller has the embedded server rewrite its files, with `Store.erase_old_writes`."""
    keys = StreamKeys(runtime.store, channel.name)
    selection, in_letters = _selection(asked, Pseudonyms(keys))
    letters = [letter_id for letter_id, letter in read_dead_letters(keys) if in_letters.search(_words_of(letter))]

    corrections = 0

    def erase_copies(texts: list[str]) -> None:
        nonlocal corrections
        corrections = _erase_corrections(Lexicon(runtime.store, channel), selection, texts, dry_run=False)
        for letter_id in letters:
            keys.redis.xdel(keys["dead"], letter_id)
        erased = set(map(fold, texts))

        def is_erased(query: str) -> bool:
            return fold(query.strip()) in erased or selection.has_text(query)

        # A channel that delivers to IK keeps the short texts of every channel.
        for name in runtime.store.channels():
            seen = SeenQueries(runtime.store, name)
            seen.remove(filter(is_erased, seen.all()))
            # A word that is held back is judged again, without the query that it quoted.
            delivery = DeliveryStore(runtime.store, name)
            delivery.change_held({}, [word for word, held in delivery.held().items() if is_erased(held.query)])

    erased = erase(runtime, channel, selection, dry_run=asked.dry_run, also=erase_copies)
    if asked.dry_run:
        corrections = _erase_corrections(Lexicon(runtime.store, channel), selection, erased.texts, dry_run=True)
    if (
        not (erased.texts or letters or corrections)
        and asked.containing
        and masked([asked.containing]) != [asked.containing]
    ):
        log.warning("%s", _MASKED_ALREADY)
    some = [" ".join(text.split())[:_CHARACTERS_SHOWN] for text in erased.texts[:_TEXTS_SHOWN]]
    terms, retracted = erased.recounted.terms, erased.recounted.retracted
    return Forgotten(
        channel.name,
        len(erased.texts),
        some,
        len(letters),
        terms,
        sorted(retracted),
        erased.sightings,
        erased.traces,
        corrections,
    )


def _erase_corrections(lexicon: Lexicon, selection: Selection, erased: list[str], *, dry_run: bool) -> int:
    """A correction has no author, so it goes with the archive's text that it corrects."""
    lines = set(erased)

    def is_erased(texts: list[str]) -> list[bool]:
        as_archived = lines_of([Row(None, text) for text in texts])
        return [line in lines or selection.has_text(text) for text, line in zip(texts, as_archived, strict=True)]

    return CorrectedTexts(lexicon).erase(is_erased, Releases(lexicon).all(), dry_run=dry_run)


def _selection(asked: Forget, pseudonyms: Pseudonyms) -> tuple[Selection, re.Pattern[str]]:
    """With the pattern of the dead letters to erase."""
    author, word = asked.author, (asked.containing or "").strip()
    if bool(author) == bool(word):
        raise ShengciError("Say what to forget: either an author, or a word that the texts contain.", code="request")
    if author:
        names = pseudonyms[author], pseudonyms[author].partition("~")[0]
        # In a letter that is not JSON, the author could not be told from the other words.
        return ByAuthor(names), re.compile(rf"{names[0]}|(?<![^\"',\s]){re.escape(fold(author))}(?![^\"',\s}}])")
    return Containing(word), re.compile(re.escape(fold(word)))


def _words_of(letter: DeadLetter) -> str:
    return fold(f"{readable(letter.payload)}\n{letter.reason}\n{' '.join(letter.possible_authors)}")
