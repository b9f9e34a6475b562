"""Finding two names of one thing in texts: a brand's Chinese and Latin names, and an organisation's short form."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice, pairwise
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.occurrences import find_all, table_of
from shengci.lexicon.titles import LONGEST_PROMOTION, promotion_sizes, title_starts
from shengci.miner.aliases import AliasEvidence, Basis, Writing, alias_key, sample_of
from shengci.miner.parallel import chunks
from shengci.recognizer.api import Recognizer
from shengci.recognizer.entities import Entity
from shengci.recognizer.model import load_model

_LETTER = "A-Za-zÀ-ÖØ-öø-ž"
_LATIN = rf"(?P<latin>[{_LETTER}][{_LETTER}0-9]{{0,23}}(?:[ .&'’+-][{_LETTER}]{{1,12}}){{0,3}})"
_HAN = r"(?P<han>[\u4e00-\u9fff][\u4e00-\u9fff·]{1,7})"
_MAY_PAIR = re.compile(f"[{_LETTER}]")
_LEADS = [re.compile(rf"{a} ?[/(（]? ?{b}") for a, b in ((_LATIN, _HAN), (_HAN, _LATIN))]
_MARK = re.compile("[/(（]")
_CONTEXT, _CONTEXTS = 16, 3
_LONGEST_SEARCH, _LONGEST_TITLE = 24, 120

_ORG_ENDINGS = "公司|集团|大学|学院|银行|医院|协会|联合会|基金会|委员会|研究院|研究所|科学院|组织|联盟|中心|电视台|总局"
_MAY_NAME_ORG = re.compile(f"简称|{_ORG_ENDINGS}")
_IS_FULL_NAME = re.compile(f".(?:{_ORG_ENDINGS}|[部局院厅署])$")
_IS_FIRM = re.compile("(?:有限|责任|股份)公司$|集团(?:公司)?$")
_DECLARES = re.compile(r"""[(（,，](?:以?下文?)?简称为?[:：]?[“"「']?""")
_MOST_ORGS, _EXAMPLE_CHARACTERS = 50, 120
_TEXTS_AT_ONCE = 5000


class _Title(NamedTuple):
    text: str
    lead: re.Match[str]
    """Its two names, matched in what follows any promotion."""


def find_aliases(texts: Iterable[str], models: Sequence[str | Path]) -> dict[str, AliasEvidence]:
    """By key, whatever the order of the texts. Each kind is looked for by the first of `models` that knows it."""
    distinct, found = list(dict.fromkeys(texts)), list[AliasEvidence]()
    for kind, find, clue in ("brand", _brand_pairs, _MAY_PAIR), ("org", _short_forms, _MAY_NAME_ORG):
        if model := next((model for model in map(load_model, models) if kind in model.types), None):
            pairs = list(_by_key(find(list(filter(clue.search, distinct)), Recognizer([model]))).values())
            found += _with_uses(pairs, distinct) if kind == "brand" else pairs
    return dict(sorted(_by_key(found).items()))


def _tagged(texts: list[str], recognizer: Recognizer) -> Iterator[list[Entity]]:
    """A few at a time, since the entities of a whole window would take more memory than its texts."""
    for some in chunks(len(texts), _TEXTS_AT_ONCE):
        yield from recognizer.tag_many(texts[some])


def only_fitting(pairs: Mapping[str, AliasEvidence]) -> set[str]:
    """The keys of the brands' pairs whose example is a seller beside the brand that its goods fit.

    Older releases promoted such pairs, and kept nothing but the example to judge them by.
    """
    titles = {}
    for key, pair in pairs.items():
        start, second = sorted(map(pair.example.find, pair.names))
        # Sellers of accessories also open with both names of the brand that they fit: Acer宏碁电脑贴纸.
        is_one_word = pair.example.startswith(pair.names[1] + pair.names[0], start)
        if pair.type == "brand" and start >= 0 and not (is_one_word or _MARK.search(pair.example, start, second)):
            titles[key] = pair.example[start:], second - start
    tagged = Recognizer.load("commerce").tag_many(title for title, _ in titles.values()) if titles else []
    return {
        key
        for (key, (_, second)), entities in zip(titles.items(), tagged, strict=True)
        if [each.start for each in entities if each.fits][:1] == [second]
    }


def _by_key(pairs: Iterable[AliasEvidence]) -> dict[str, AliasEvidence]:
    found: dict[str, AliasEvidence] = {}
    for pair in pairs:
        key = alias_key(*pair.names)
        found[key] = found[key].joined(pair) if key in found else pair
    return found


def _evidence(names: tuple[str, str], kind: str, basis: Basis, texts: Sequence[str]) -> AliasEvidence:
    shown = min(texts, key=_checksum)
    start = max(min(map(shown.find, names)) - _CONTEXT, 0)
    example = shown[start : start + _EXAMPLE_CHARACTERS]
    return AliasEvidence(names, kind, basis, sample_of(map(_checksum, texts)), example)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _titles(texts: list[str]) -> list[str]:
    """The start of each, after any promotion."""
    return [text[size : size + _LONGEST_TITLE] for text, size in zip(texts, promotion_sizes(texts), strict=True)]


def _with_uses(pairs: list[AliasEvidence], texts: list[str]) -> Iterator[AliasEvidence]:
    """Brands' pairs, with samples of all the texts that hold their names."""
    if not pairs:
        return
    names = sorted({fold(name) for pair in pairs for name in pair.names})
    table = table_of({name: number for number, name in enumerate(names, 1)})
    holders: defaultdict[str, set[int]] = defaultdict(set)
    openers: defaultdict[str, set[int]] = defaultdict(set)
    for some in map(texts.__getitem__, chunks(len(texts), _TEXTS_AT_ONCE)):
        codes, starts = batch = Batch.of([text[: LONGEST_PROMOTION + _LONGEST_TITLE] for text in some])
        places, ends, numbers = find_all(table, codes).T
        owners = np.searchsorted(starts, places, "right") - 1
        openings = title_starts(batch)[owners]
        in_title = (places >= openings) & (ends <= openings + _LONGEST_TITLE)
        checksums = {owner: _checksum(some[owner]) for owner in set(owners.tolist())}
        for owner, number, offset in np.column_stack([owners, numbers, places - openings])[in_title].tolist():
            holders[names[number - 1]].add(checksums[owner])
            if not offset:
                openers[names[number - 1]].add(checksums[owner])
    anywhere = {name: sample_of(holders[name]) for name in names}
    inside = {name: sample_of(holders[name] - openers[name]) for name in names}
    for pair in pairs:
        chinese, latin = map(fold, pair.names)
        both = sample_of([*holders[chinese] & holders[latin], *pair.texts])
        yield replace(pair, with_both=both, with_latin=anywhere[latin], with_chinese_inside=inside[chinese])


def _brand_pairs(texts: list[str], recognizer: Recognizer) -> Iterator[AliasEvidence]:
    """A title starts with its brand, after any promotion. A few titles are tagged for all that start alike."""
    alike: defaultdict[str, list[_Title]] = defaultdict(list)
    for text, title in zip(texts, _titles(texts), strict=True):
        if lead := _LEADS[0].match(title) or _LEADS[1].match(title):
            alike[lead[0]].append(_Title(text, lead))
    for titles in alike.values():
        titles.sort(key=attrgetter("text"))
    tagged = [lead for titles in alike.values() for text, lead in titles[:_CONTEXTS] if not _is_search(text)]
    as_written = _tagged([lead.string for lead in tagged], recognizer)
    without_latin = _tagged([lead["han"] + lead.string[lead.end() :][:_CONTEXT] for lead in tagged], recognizer)
    fits: defaultdict[tuple[str, tuple[str, str], Basis], list[bool]] = defaultdict(list)
    for lead, entities, plain in zip(tagged, as_written, without_latin, strict=True):
        if read := _brand_pair(lead, entities, plain):
            after = max(lead.string.find(name) + len(name) for name in read[0])
            # A headline may start with a Chinese and a Latin name too, but it seldom goes on to name goods.
            if "product" not in recognizer.types or any(e.type == "product" and e.start >= after for e in entities):
                fits[lead[0], *read].append(any(each.fits for each in entities if each.start < after))
    for (opening, names, basis), votes in fits.items():
        pair = _evidence(names, "brand", basis, [title.text for title in alike[opening]])
        fitting = pair.texts if 2 * sum(votes) >= len(votes) else ()
        yield replace(pair, writing=_writing(alike[opening][0].lead), fitting=fitting)


def _is_search(text: str) -> bool:
    """In a typed search, what follows a brand is mostly its model, as in 大众polo脚垫."""
    return len(text) <= _LONGEST_SEARCH and text.islower()


def _writing(lead: re.Match[str]) -> Writing:
    if _MARK.search(lead[0]):
        return Writing.MARKED
    return Writing.LATIN_FIRST if lead.start("latin") < lead.start("han") else Writing.CHINESE_FIRST


def _brand_pair(
    lead: re.Match[str], entities: list[Entity], plain: list[Entity]
) -> tuple[tuple[str, str], Basis] | None:
    """The name that comes second may run on into other words, and then a model must say where it ends."""
    latin_first, is_marked = lead.start("latin") < lead.start("han"), _writing(lead) is Writing.MARKED
    is_closed = lead.string[lead.end() : lead.end() + 1] in (")", "）")
    latin, han = (_brand_at(lead, name, entities) for name in ("latin", "han"))
    if latin and (latin_first or is_closed):
        latin = lead["latin"]
    if len(latin) < 2 or any(each.type == "origin" and each.text == lead["han"] for each in [*entities, *plain]):
        return None
    # Two letters that end a brand are no name of their own, as in 芒果TV.
    if len(latin) == 2 and any(each.text == han + latin for each in entities):
        return None
    if len(han) > 1 and (han == lead["han"] or latin_first):
        return (han, latin), "tagged"
    if is_marked and is_closed:
        return (lead["han"], latin), "tagged"
    stands_apart = not latin_first or lead.string[lead.end() : lead.end() + 1] in " )）"
    inside = [each for each in plain if each.start < len(lead["han"])]
    if stands_apart and all(each.type == "brand" for each in inside):
        return (lead["han"], latin), "placed"
    return None


def _brand_at(lead: re.Match[str], name: str, entities: list[Entity]) -> str:
    """As much of one name as the brand at its start holds. A model may read both names as one brand."""
    start, end = lead.span(name)
    ends = (each.end for each in entities if each.type == "brand" and each.start in (0, start) and each.end > start)
    return lead.string[start : min(next(ends, start), end)]


def _short_forms(texts: list[str], recognizer: Recognizer) -> Iterator[AliasEvidence]:
    """Two organisations of one text, where it declares one to be short for the other, or one is made so."""
    for text, entities in zip(texts, _tagged(texts, recognizer), strict=True):
        if len(orgs := [each for each in entities if each.type == "org"]) < 2:
            continue
        declared: dict[tuple[str, str], None] = {}
        for full, short in pairwise(orgs):
            # Contracts also declare roles, such as 发行人, which hold only in that text.
            is_made_of_it = len(short.text) < len(full.text) and _is_subsequence(short.text, full.text)
            if is_made_of_it and _DECLARES.fullmatch(text, full.end, short.start):
                declared[full.text, short.text] = None
        # Each piece of evidence reads the whole text again, so one text may give only so many.
        for pair in islice(declared, _MOST_ORGS):
            yield _evidence(pair, "org", "declared", [text])
        names = list(dict.fromkeys(each.text for each in orgs))[:_MOST_ORGS]
        for shorter, longer in combinations(sorted(names, key=len), 2):
            if is_short_form(shorter, longer):
                yield _evidence((longer, shorter), "org", "tagged", [text])


def is_short_form(short: str, full: str) -> bool:
    """Whether it is made as 北大 is of 北京大学, or 华为 of 华为技术有限公司. 中国银行 is not of 中国人民银行."""
    if not (1 < len(short) < len(full) - 1 and _is_subsequence(short, full)):
        return False
    if short in full:
        # One that is a full name itself is the parent or the kind, as 北京大学 is of 北京大学医学部.
        is_named_by_it = _IS_FIRM.search(full) or full[len(short) :] in ("大学", "公司")
        return bool(is_named_by_it and full.startswith(short) and not _IS_FULL_NAME.search(short))
    drops_a_word = any(full.startswith(short[:at]) and full.endswith(short[at:]) for at in range(2, len(short) - 1))
    return not drops_a_word and 3 * len(short) <= 2 * len(full)


def _is_subsequence(short: str, full: str) -> bool:
    rest = iter(full)
    return all(character in rest for character in short)
