"""Finding two names of one thing in texts: a brand's Chinese and Latin names, and an organisation's short form."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice, pairwise
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.occurrences import find_all, table_of
from shengci.miner.aliases import AliasEvidence, Basis, Writing, alias_key, sample_of
from shengci.recognizer.api import Recognizer
from shengci.recognizer.entities import Entity
from shengci.recognizer.model import load_model

_LETTER = "A-Za-zÀ-ÖØ-öø-ž"
_LATIN = rf"(?P<latin>[{_LETTER}][{_LETTER}0-9]{{0,23}}(?:[ .&'’+-][{_LETTER}]{{1,12}}){{0,3}})"
_HAN = r"(?P<han>[\u4e00-\u9fff][\u4e00-\u9fff·]{1,7})"
_MAY_PAIR = re.compile(f"[{_LETTER}]")
_PROMOTION = re.compile(r"(?:[^:：]{0,40}[:：]|【[^】]{0,30}】|\s)*")
_LEADS = [re.compile(rf"{a} ?[/(（]? ?{b}") for a, b in ((_LATIN, _HAN), (_HAN, _LATIN))]
_MARK = re.compile("[/(（]")
_ACCESSORY = re.compile(
    r"[ -~]{0,24}(?:(?!适用)[\u4e00-\u9fff]){0,8} ?"
    r"(?:壳|[^面眼唇发]膜|(?:保护|手机|皮|胶)套|[表腕]带|贴纸|总成|后盖|排线)"
)
"""A model and a few words at most, then goods that are made to fit other goods."""
_CONTEXT, _CONTEXTS = 16, 3
_LONGEST_SEARCH, _LONGEST_TITLE = 24, 120

_ORG_ENDINGS = "公司|集团|大学|学院|银行|医院|协会|联合会|基金会|委员会|研究院|研究所|科学院|组织|联盟|中心|电视台|总局"
_MAY_NAME_ORG = re.compile(f"简称|{_ORG_ENDINGS}")
_IS_FULL_NAME = re.compile(f".(?:{_ORG_ENDINGS}|[部局院厅署])$")
_IS_FIRM = re.compile("(?:有限|责任|股份)公司$|集团(?:公司)?$")
_DECLARES = re.compile(r"""[(（,，](?:以?下文?)?简称为?[:：]?[“"「']?""")
_MOST_ORGS, _EXAMPLE_CHARACTERS = 50, 120
_TEXTS_AT_ONCE, _TEXTS_SEARCHED_AT_ONCE = 200_000, 5_000


def find_aliases(texts: Iterable[str], models: Sequence[str | Path]) -> dict[str, AliasEvidence]:
    """By key. Each kind is looked for by the first of `models` that knows it."""
    found: dict[str, AliasEvidence] = {}
    remaining = iter(texts)
    while some := sorted(set(islice(remaining, _TEXTS_AT_ONCE))):
        for kind, find, clue in ("brand", _brand_pairs, _MAY_PAIR), ("org", _short_forms, _MAY_NAME_ORG):
            if model := next((model for model in map(load_model, models) if kind in model.types), None):
                pairs = _by_key(find(list(filter(clue.search, some)), Recognizer([model]))).values()
                found = _by_key([*found.values(), *(_with_uses(list(pairs), some) if kind == "brand" else pairs)])
    return found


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


def _title_start(text: str) -> int:
    """Where any promotion ends."""
    return promotion.end() if (promotion := _PROMOTION.match(text, 0, 100)) else 0


def _with_uses(pairs: list[AliasEvidence], texts: list[str]) -> Iterator[AliasEvidence]:
    """Brands' pairs, with samples of all the texts that hold their names."""
    if not pairs:
        return
    names = sorted({fold(name) for pair in pairs for name in pair.names})
    table = table_of({name: number for number, name in enumerate(names, 1)})
    holders: defaultdict[str, set[int]] = defaultdict(set)
    openers: defaultdict[str, set[int]] = defaultdict(set)
    for first in range(0, len(texts), _TEXTS_SEARCHED_AT_ONCE):
        some = texts[first : first + _TEXTS_SEARCHED_AT_ONCE]
        codes, starts = Batch.of([text[_title_start(text) :][:_LONGEST_TITLE] for text in some])
        places, _, numbers = find_all(table, codes).T
        owners, checksums = np.searchsorted(starts, places, "right") - 1, list(map(_checksum, some))
        for owner, number, offset in np.column_stack([owners, numbers, places - starts[owners]]).tolist():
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
    alike: defaultdict[str, list[re.Match[str]]] = defaultdict(list)
    for text in texts:
        start = _title_start(text)
        if lead := _LEADS[0].match(text, start) or _LEADS[1].match(text, start):
            alike[lead[0]].append(lead)
    tagged = [lead for leads in alike.values() for lead in leads[:_CONTEXTS]]
    as_written = recognizer.tag_many(lead.string[lead.start() : lead.end() + _CONTEXT] for lead in tagged)
    without_latin = recognizer.tag_many(lead["han"] + lead.string[lead.end() :][:_CONTEXT] for lead in tagged)
    readings = zip(tagged, as_written, without_latin, strict=True)
    pairs = [(lead, read) for lead, entities, plain in readings if (read := _brand_pair(lead, entities, plain))]
    whole = recognizer.tag_many(lead.string[:_LONGEST_TITLE] for lead, _ in pairs)
    for (lead, (names, basis)), entities in zip(pairs, whole, strict=True):
        # A headline may start with a Chinese and a Latin name too, but it seldom goes on to name goods.
        after = max(lead.string.find(name, lead.start()) + len(name) for name in names)
        names_goods = any(each.type == "product" and each.start >= after for each in entities)
        # In a typed search, what follows a brand is mostly its model, as in 大众polo脚垫.
        is_search = len(lead.string) <= _LONGEST_SEARCH and lead.string.islower()
        if (names_goods or "product" not in recognizer.types) and not is_search:
            titles, length = alike[lead[0]], after - lead.start()
            accessories = [each.string for each in titles if _ACCESSORY.match(each.string, each.start() + length)]
            pair = _evidence(names, "brand", basis, [each.string for each in titles])
            yield replace(pair, writing=_writing(lead), accessories=sample_of(map(_checksum, accessories)))


def _writing(lead: re.Match[str]) -> Writing:
    if _MARK.search(lead[0]):
        return Writing.MARKED
    return Writing.LATIN_FIRST if lead.start("latin") < lead.start("han") else Writing.CHINESE_FIRST


def _brand_pair(
    lead: re.Match[str], entities: list[Entity], plain: list[Entity]
) -> tuple[tuple[str, str], Basis] | None:
    """The name that comes second may run on into other words, and then a model must say where it ends."""
    brands = {each.start + lead.start(): each.text for each in entities if each.type == "brand"}
    latin, han = brands.get(lead.start("latin"), ""), brands.get(lead.start("han"), "")
    latin_first = lead.start("latin") < lead.start("han")
    if len(latin) < 2 or not lead["latin"].startswith(latin) or (latin_first and latin != lead["latin"]):
        return None
    if len(han) > 1 and (han == lead["han"] or (latin_first and lead["han"].startswith(han))):
        return (han, latin), "tagged"
    stands_apart = not latin_first or lead.string[lead.end() : lead.end() + 1] in " )）"
    inside = [each for each in plain if each.start < len(lead["han"])]
    if stands_apart and all(each.type == "brand" for each in inside):
        return (lead["han"], latin), "placed"
    return None


def _short_forms(texts: list[str], recognizer: Recognizer) -> Iterator[AliasEvidence]:
    """Two organisations of one text, where it declares one to be short for the other, or one is made so."""
    for text, entities in zip(texts, recognizer.tag_many(texts), strict=True):
        orgs = [each for each in entities if each.type == "org"]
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
