"""Making terms and aliases of the brands that records state. Doing so twice changes nothing."""

import zlib
from functools import partial
from itertools import islice

from msgspec.structs import replace

from shengci.lexicon.folding import fold
from shengci.lexicon.stated_brands import brand_names, is_chinese
from shengci.miner.aliases import AliasEvidence, alias_key, sample_of
from shengci.services.lexicon_store.decisions.aliases import Aliases
from shengci.services.lexicon_store.indexes import UNTALLIED
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import Change, StatedBrand, StoredTerm
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn
from shengci.services.windows.applying import action_of
from shengci.services.windows.jobs import StatedBrands
from shengci.services.windows.panes import PaneRows


def read_stated_brands(read: PaneRows) -> StatedBrands:
    """For a job's result."""
    brands: dict[str, StatedBrand] = {}
    pairs: dict[tuple[str, ...], set[int]] = {}
    stating = [row for batches in read.values() for rows in batches for row in rows if row.brand]
    for stated, is_baseline in sorted({(row.brand, row.is_baseline) for row in stating}):
        # One character would match inside countless other words.
        for name in (name for name in brand_names(stated) if len(name) > 1):
            brands[fold(name)] = _joined(brands.get(fold(name)), StatedBrand(name, is_baseline))
    for row in stating:
        if len(names := brand_names(row.brand)) == 2 and min(map(len, names)) > 1:
            pairs.setdefault(names if is_chinese(names[0]) else names[::-1], set()).add(zlib.crc32(row.text.encode()))
    return StatedBrands(
        brands,
        {
            alias_key(chinese, latin): AliasEvidence((chinese, latin), "brand", "stated", sample_of(texts), "")
            for (chinese, latin), texts in sorted(pairs.items())
        },
    )


def note_stated_brands(lexicon: Lexicon, found: StatedBrands, at: float) -> None:
    stored, review = lexicon.get(list(found.terms)), lexicon.channel.review
    news = (
        (key, brand)
        for key, brand in found.terms.items()
        if _stated(stored.get(key), brand, at, review) != stored.get(key)
    )
    while some := dict(islice(news, TERMS_AT_ONCE)):
        lexicon.write(partial(_put_terms, lexicon, some, at), replicated=False)
    _note_aliases(Aliases(lexicon), found.aliases)


def _joined(earlier: StatedBrand | None, later: StatedBrand) -> StatedBrand:
    return replace(earlier, in_baseline=earlier.in_baseline or later.in_baseline) if earlier else later


def _stated(old: StoredTerm | None, brand: StatedBrand, at: float, review: bool) -> StoredTerm:
    """It is promoted as the miner would promote it, so a person's decision outranks it, and under review it waits."""
    term = old or StoredTerm()
    promoted = term.promoted or not review
    since = at if not old or promoted > term.promoted else term.since
    return replace(
        term, stated=_joined(term.stated, brand), promoted=promoted, since=since, waiting=term.waiting or not promoted
    )


def _put_terms(lexicon: Lexicon, brands: dict[str, StatedBrand], at: float, turn: Turn) -> None:
    stored = lexicon.get(list(brands))
    for key, brand in brands.items():
        turn.put(key, old := stored.get(key), new := _stated(old, brand, at, lexicon.channel.review))
        if action := action_of(old, new):
            turn.log(key, Change(action, new.entry, at))
    turn.commands["SADD", UNTALLIED] += brands


def _note_aliases(aliases: Aliases, found: dict[str, AliasEvidence]) -> None:
    # Observing reads every alias, and nearly every pane states only brands that are known.
    known = {key for key, old in aliases.get(list(found)).items() if old.evidence and old.evidence.basis == "stated"}
    aliases.observe({key: pair for key, pair in found.items() if key not in known})
