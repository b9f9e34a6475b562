"""What people can do to terms, aliases, products and tags, from the command line, the API and the page."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from math import comb
from typing import Literal, NamedTuple

from msgspec.structs import replace

from shengci.core.errors import ShengciError
from shengci.lexicon.corrections import CorrectedText
from shengci.lexicon.folding import fold
from shengci.lexicon.personal import masked
from shengci.lexicon.synonyms import OneWay
from shengci.lexicon.terms import MAX_SPELLINGS, Entry, State
from shengci.services.lexicon_store.checks import check_correction, check_entry, check_product
from shengci.services.lexicon_store.corrections import CorrectionDecision, StoredCorrection
from shengci.services.lexicon_store.decisions.aliases import Alias, AliasDecision, Aliases, Pair, StoredAlias
from shengci.services.lexicon_store.decisions.corrections import CorrectedTexts
from shengci.services.lexicon_store.decisions.engine import Engine, Outcome
from shengci.services.lexicon_store.decisions.products import (
    Merge,
    NamedProduct,
    ProductDecision,
    ProductDecisions,
    StoredProduct,
)
from shengci.services.lexicon_store.decisions.terms import Terms
from shengci.services.lexicon_store.stored import Action, StoredTerm, TermDecision

MAX_GROUP = 9

AliasAction = Literal["add", "approve", "reject", "undo"]
ProductAction = Literal["reject", "merge", "reinstate", "undo"]

_LOGGED_AS: dict[AliasAction, Action] = {"add": "added", "approve": "approved", "reject": "rejected"}


class Shift(NamedTuple):
    """A term before and after an import. One that the lexicon lacked had no state."""

    state_before: State | None
    type_before: str | None
    state: State
    type: str | None


class Curator(Engine):
    def add(self, terms: Iterable[str], *, kind: str | None = None) -> Outcome:
        """Make terms active, spelled as given, whether or not they were mined."""
        return self.decide(Terms(self.lexicon), "added", [check_entry(term, kind) for term in terms], _as_given)

    def approve(self, terms: Iterable[str], *, kind: str | None = None) -> Outcome:
        return self.decide(Terms(self.lexicon), "approved", [check_entry(term, kind) for term in terms], _as_given)

    def reject(self, terms: Iterable[str]) -> Outcome:
        entries = [check_entry(term, state="rejected") for term in terms]
        return self.decide(Terms(self.lexicon), "rejected", entries, _as_given)

    def retype(self, terms: Iterable[str], *, kind: str | None) -> Outcome:
        """Set the type, or with None leave it to the vote again. Skips terms that the lexicon lacks."""
        return self.decide(Terms(self.lexicon), "retyped", [check_entry(term, kind) for term in terms], _retyped)

    def mend(self, terms: Sequence[str], into: Sequence[str], *, kind: str | None = None) -> Outcome:
        """Reject one term that was cut wrongly, and add what it should have been: all of that, or nothing."""
        wrong, right = [check_entry(term, state="rejected") for term in terms], [check_entry(term) for term in into]
        if len(wrong) != 1 or not right or fold(wrong[0].text) in {fold(entry.text) for entry in right}:
            raise ShengciError("To mend, give one term, and under `into` the other terms that replace it.", code="mend")
        stored, pieces = self.lexicon.get([fold(entry.text) for entry in right]), []
        for entry in right:
            old = stored.get(fold(entry.text)) or StoredTerm()
            # One that a person has made active is left as it is, and any other keeps a type that it has.
            if not (old.ruling and old.state == "active"):
                pieces.append(check_entry(entry.text, None if old.type else kind))
        return self.decide(Terms(self.lexicon), "added", wrong + pieces, _mended, part_of=Outcome("mended"))

    def import_entries(self, entries: Iterable[Entry], *, kind: str | None = None) -> tuple[Outcome, dict[str, Shift]]:
        """Give checked entries their standing, and make them never news. Skips what a person has rejected here.

        `kind` is for the untyped ones that the lexicon lacks. Also gives each term's standing before and after, by key.
        """
        shifts: dict[str, Shift] = {}

        def imported(old: StoredTerm, entry: Entry, draft: TermDecision) -> TermDecision | None:
            exists = bool(old.evidence or old.stated or old.decisions)
            if decision := _as_given(old, entry if exists or entry.type else replace(entry, type=kind), draft):
                # A term may be on several lines, and the first has seen it as it was.
                first = shifts.get(key := fold(entry.text))
                was = (first.state_before, first.type_before) if first else (old.state if exists else None, old.type)
                shifts[key] = Shift(*was, entry.state, decision.type or old.type)
            return decision

        return self.decide(Terms(self.lexicon), "imported", entries, imported), shifts

    def undo(self, terms: Iterable[str], *, at: float | None = None) -> Outcome:
        return self.undo_items({Terms(self.lexicon): map(check_entry, terms)}, at=at)

    def decide_aliases(self, action: AliasAction, groups: Iterable[Sequence[str]]) -> Outcome:
        """On every pair within each group of names. They must fit one batch, so that a refusal leaves none behind."""
        aliases, named = Aliases(self.lexicon), list(map(distinct_names, groups))
        if (count := sum(comb(len(names), 2) for names in named)) > (most := aliases.batch_size):
            raise ShengciError(
                f"These groups make {count:,} pairs, and one action may have {most:,}: send them in parts.",
                code="alias_pairs",
                values=(f"{count:,}", f"{most:,}"),
            )
        pairs = {aliases.key(pair): pair for names in named for pair in map(Pair._make, combinations(names, 2))}
        if action == "undo":
            return self.undo_items({aliases: pairs.values()})
        return self.decide(aliases, _LOGGED_AS[action], pairs.values(), _approved if action == "approve" else None)

    def import_aliases(self, aliases: Sequence[Alias]) -> Outcome:
        """All of them, or none if there is no room. Skips what a person has rejected here."""
        kind = Aliases(self.lexicon)
        keys = list({kind.key(alias) for alias in aliases})
        kind.check_room(len(keys) - len(kind.get(keys)))
        return self.decide(kind, "imported", aliases, _widened)

    def decide_products(
        self, action: ProductAction, products: Sequence[NamedProduct], into: NamedProduct | None = None
    ) -> Outcome:
        """Keep products out of reports, or count them as the product `into`. `reinstate` takes either back."""
        kind = ProductDecisions(self.lexicon)
        for product in [*products, *filter(None, [into])]:
            check_product(product.key)
            check_product(product.name)
        items = [Merge(product, into) for product in products if not into or product.key != into.key]
        if (action == "merge") != bool(into) or not items:
            raise ShengciError(
                "Name at least one product; and to merge, and only then, another one to merge it into.", code="merge"
            )
        if into and (target := kind.get([into.key]).get(into.key)) and target.state == "rejected":
            message = f"{into.name} is rejected, and what is merged into it would be too: reinstate it first."
            raise ShengciError(message, code="merge_into_rejected", values=(into.name,))
        if action == "undo":
            return self.undo_items({kind: items})
        if action == "reinstate":
            return self.decide(kind, "reinstated", items, _reinstated)
        return self.decide(kind, "merged" if into else "rejected", items)

    def correct(self, texts: Sequence[CorrectedText]) -> Outcome:
        """Set the entities of texts. Of an earlier correction, the types that this one leaves out stay."""
        checked, kind = (
            [check_correction(each, number) for number, each in enumerate(texts, 1)],
            CorrectedTexts(self.lexicon),
        )
        items = [
            replace(each, text=text) for each, text in zip(checked, masked([e.text for e in checked]), strict=True)
        ]
        if len(items) > kind.batch_size:
            # Or the first batches would stay when a later one is refused.
            keys = list(set(map(kind.key, items)))
            kind.check_room(len(keys) - len(kind.get(keys)))
        return self.decide(kind, "corrected", items, _corrected)

    def withdraw(self, ids: Sequence[str]) -> Outcome:
        """Take corrections out of force. Skips the ids that the channel lacks."""
        kind = CorrectedTexts(self.lexicon)
        stored = kind.get([key for key in ids if key.isascii()])
        outcome = Outcome("withdrawn", skipped=[key for key in ids if key not in stored])
        return self.decide(kind, "withdrawn", map(kind.item, stored.values()), _withdrawn, part_of=outcome)


def _corrected(old: StoredCorrection, given: CorrectedText, draft: CorrectionDecision) -> CorrectionDecision:
    if old.state != "active" or given.types is None:
        return replace(draft, state="active", entities=given.entities, types=given.types)
    kept = [each for each in draft.entities if given.leaves(each.start, each.end, each.type)]
    types = draft.types and tuple(sorted({*draft.types, *given.types}))
    return replace(draft, entities=tuple(sorted([*given.entities, *kept])), types=types)


def _withdrawn(record: object, item: object, draft: CorrectionDecision) -> CorrectionDecision:
    return replace(draft, state="candidate")


def _approved(_old: StoredAlias, _: Alias, draft: AliasDecision) -> AliasDecision:
    """A one-way alias stays so."""
    return replace(draft, state="active")


def _widened(old: StoredAlias, alias: Alias, draft: AliasDecision) -> AliasDecision | None:
    """An import never narrows an alias, so `a => b` and `b => a` together make it go both ways."""
    if old.state == "rejected":
        return None
    typed = fold(alias.typed) if isinstance(alias, OneWay) else None
    return replace(draft, state="active", typed=typed if old.state != "active" or typed == draft.typed else None)


def _reinstated(old: StoredProduct, _: Merge, draft: ProductDecision) -> ProductDecision:
    return draft if old.state == "candidate" else replace(draft, state="candidate")


def _as_given(old: StoredTerm, entry: Entry, draft: TermDecision) -> TermDecision | None:
    """Give a term its entry's state, and its type if it has one."""
    is_import, spellings = draft.action == "imported", draft.spellings
    if is_import and old.state == "rejected" != entry.state:
        return None
    if is_import or draft.action == "added" or not (old.evidence or old.stated or spellings):
        spellings = tuple(dict.fromkeys((*spellings, entry.text, *entry.spellings)))[:MAX_SPELLINGS]
    kind = entry.type or draft.type
    return replace(draft, state=entry.state, type=kind, spellings=spellings, imported=draft.imported or is_import)


def _mended(old: StoredTerm, entry: Entry, draft: TermDecision) -> TermDecision | None:
    return _as_given(old, entry, replace(draft, action="rejected") if entry.state == "rejected" else draft)


def _retyped(old: StoredTerm, entry: Entry, draft: TermDecision) -> TermDecision | None:
    released = draft.released if entry.type else None
    return replace(draft, type=entry.type, released=released) if old.evidence or old.stated or old.decisions else None


def distinct_names(group: Sequence[str]) -> list[str]:
    names = {fold(name): name for name in (check_entry(text).text for text in group)}
    if not 2 <= len(names) <= MAX_GROUP:
        raise ShengciError(
            f"An alias needs 2 to {MAX_GROUP} names that differ in more than case, width or script.", code="alias"
        )
    for name in names.values():
        if not any(map(str.isalnum, name)):
            raise ShengciError(f"{name!r} cannot be searched for: a name needs a letter or a digit.", code="alias")
    return list(names.values())
