"""Importing synonym files and brand tables as one action, and the report of what was read."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from shengci.core.errors import ShengciError
from shengci.core.plurals import number_of
from shengci.lexicon.folding import fold
from shengci.lexicon.synonyms import OneWay
from shengci.services.files.alias_lists import AliasList, AliasRule
from shengci.services.files.dictionaries import SkippedLine
from shengci.services.lexicon_store.curation import MAX_GROUP, Curator, distinct_names
from shengci.services.lexicon_store.decisions.aliases import MAX_ALIASES, Alias, Aliases, Pair
from shengci.services.lexicon_store.importing import describe_outcome, spread
from shengci.services.tables import harmless

_CHARACTERS_SHOWN = 80


def import_aliases(curator: Curator, lists: Sequence[AliasList]) -> Iterator[str]:
    """Gives lines for a person. Pairs that someone has rejected in this channel stay rejected."""
    kind, numbered = Aliases(curator.lexicon), list(map(_aliases_of, lists))
    outcome = curator.import_aliases([alias for aliases, _ in numbered for _, alias in aliases])
    rejected, skips = set(outcome.skipped), 0
    for read, (aliases, skipped) in zip(lists, numbered, strict=True):
        labels = [(number, kind.labels(alias)[0], alias) for number, alias in aliases]
        why = "rejected in this channel; `alias add` overrules that"
        skipped += [SkippedLine(number, label, why) for number, label, _ in labels if label in rejected]
        kept = [(number, alias) for number, label, alias in labels if label not in rejected]
        yield harmless(f"Read {read.name} as {read.format}: {number_of(len(kept), 'pair')}.")
        for number, alias in spread(kept):
            yield harmless(f"  {read.unit} {number}: {kind.described(alias)}")
        for number, text, reason, _ in sorted(skipped):
            yield harmless(f"  Skipped {read.unit} {number}, {text[:_CHARACTERS_SHOWN]!r}: {reason}.")
        skips += len(skipped)
    yield describe_outcome(outcome, skips, dry_run=curator.dry_run)


def _aliases_of(read: AliasList) -> tuple[list[tuple[int, Alias]], list[SkippedLine]]:
    aliases, skipped = list[tuple[int, Alias]](), list(read.skipped)
    for rule in read.rules:
        try:
            aliases += [(rule.number, alias) for alias in _pairs_of(rule)]
        except ShengciError as error:
            skipped.append(SkippedLine(rule.number, ", ".join(rule.names + rule.finds), str(error).rstrip(".")))
        if len(aliases) > 2 * MAX_ALIASES:
            raise ShengciError(f"{read.name} makes too many pairs of aliases: a channel may have {MAX_ALIASES:,}.")
    return aliases, skipped


def _pairs_of(rule: AliasRule) -> list[Alias]:
    if not rule.finds:
        return list(map(Pair._make, combinations(distinct_names(rule.names), 2)))
    # A name may stand on both sides, since an engine replaces what is on the left.
    pairs = [pair for pair in product(rule.names, rule.finds) if fold(pair[0]) != fold(pair[1])]
    if not pairs or len(rule.finds) > MAX_GROUP:
        raise ShengciError(f"A rule needs 1 to {MAX_GROUP} other names on its right.")
    return [OneWay(*distinct_names(pair)) for pair in pairs]
