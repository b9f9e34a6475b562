"""What the columns of a database's table mean. A feed carries many tables, and nobody is there to be asked."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from shengci.core.columns import TEXT_NAMES, named, plain_name, text_candidates
from shengci.core.regex import lazy_pattern
from shengci.services.records import fields
from shengci.services.records.changes import Fields, RowChange
from shengci.services.records.times import is_unset, parse_time

_GOODS = "(?:goods?|item|product|prod|sku|spu|ware|commodit(?:y|ie)|catalog(?:ue)?|listing|offer|商品|产品)s?"
_TABLE_OF_GOODS = lazy_pattern(rf"(?!.*(?:order|cart)).*{_GOODS}(?:info|main|base|basic|master|表)?\d*")
_NAME_OF_GOODS = lazy_pattern(f"{_GOODS}(?:name|title)")
_TABLE_OF_PEOPLE = lazy_pattern(
    r".*(?:user|member|customer|account|admin|employee|staff|contact|address|consignee|receiver|用户|会员|客户|地址)"
    r"(?:e?s)?(?:info|base|profile|表)?\d*"
)
_SHADOW_TABLE = lazy_pattern(r"_.+_(?:gho|ghc|del|new|old)")
_HEADING = lazy_pattern("title|name|标题|名")
_CREATED = "gmtcreate gmtcreated createdate created ctime addtime createat createdon listedat listtime onshelftime"
_DELETED = "isdeleted isdelete isdel deleted delflag deleteflag deletestatus deletedat deletetime"
_UNSET = (None, "", 0, "0", "false", "N")
_PROSE = lazy_pattern("[\u3400-\u9fff]{6}")
_SHORTEST_NAMED_TEXT = 5
_DAY = 86400
_MOST_DAYS, _FIRST_MILLISECONDS = 10**5, 10**11


@lru_cache(1 << 10)
def holds_goods(table: str) -> bool:
    """By its name: `shop.t_goods_03` and `product_info` do, and `goods_stock` and `order_item` do not."""
    return bool(_TABLE_OF_GOODS.fullmatch(plain_name(table.rpartition(".")[2])))


def holds_people(table: str) -> bool:
    """By its name: `ums_member` and `user_addresses` do, and `user_review` does not."""
    return bool(_TABLE_OF_PEOPLE.fullmatch(plain_name(table.rpartition(".")[2])))


def is_shadow(table: str) -> bool:
    """To alter a table, gh-ost and pt-online-schema-change insert all its rows into one such as `_goods_new`."""
    return bool(_SHADOW_TABLE.fullmatch(table.rpartition(".")[2]))


def text_column(names: Sequence[str], *, of_goods: bool) -> str | None:
    """Of a title and a body, goods are known by the first, and a review or a post by the second."""
    found = text_candidates(names, None)
    if not found or is_doubtful(found[0]) or (of_goods and not any(map(_is_heading, found))):
        found = [name for name in names if _NAME_OF_GOODS.fullmatch(plain_name(name))] or found
    if of_goods and not any(map(_is_heading, found)):
        found = named(names, ["name", "名称", "品名"]) or found
    return min(found, key=lambda name: _is_heading(name) != of_goods, default=None)


def _is_heading(column: str) -> bool:
    return bool(_HEADING.search(plain_name(column)))


def is_doubtful(column: str) -> bool:
    """Nearly every table has a `name`."""
    return plain_name(column) in TEXT_NAMES[-1].split()


def is_label(text: str) -> bool:
    """Under a doubtful name, a short value is a person, a category or a shop, and no text."""
    return len(text) < _SHORTEST_NAMED_TEXT


def holds_prose(row: Fields) -> bool:
    return any(isinstance(cell, str) and _PROSE.search(cell) for cell in row.values())


def time_column(names: Sequence[str]) -> str | None:
    return next(iter(named(names, _CREATED.split())), None)


def deleted_column(names: Sequence[str]) -> str | None:
    """Not `__deleted`, which is Debezium's own."""
    return next((name for name in named(names, _DELETED.split()) if name != "__deleted"), None)


def is_set(flag: object) -> bool:
    return flag not in _UNSET and not (isinstance(flag, str) and is_unset(flag))


def key_column(table: str, names: Sequence[str]) -> str | None:
    """For a message that names no key. In a table of reviews, `review_id` is one, and `item_id` is not."""
    own = re.sub(r"s?_?\d*$", "", table.lower()).replace(".", "_").rpartition("_")[2]
    usual = ["id", f"{own}id", f"{own}sid", *(fields.ITEM_NAMES.split() if holds_goods(table) else ())]
    return next(iter(named(names, usual)), None)


def listing_time(change: RowChange, column: object, value: object, zone: tzinfo) -> float | None:
    """The row's own time, if that is well before the change. Else the change's, which is in no doubt of its zone."""
    try:
        own = _own_time(value, zone, is_wall_clock=change.counts_wall_clock and column not in change.plain_numbers)
    except (ValueError, OverflowError):
        own = None
    if change.operation == "snapshot":
        return own and min(own, change.at or own)
    return own if own and (change.at is None or own < change.at - _DAY) else change.at


def _own_time(value: object, zone: tzinfo, *, is_wall_clock: bool) -> float:
    if type(value) is int and is_wall_clock and 0 < value < _MOST_DAYS:
        value = datetime.combine(date(1970, 1, 1) + timedelta(value), time(), zone).timestamp()
    elif type(value) is int and value >= _FIRST_MILLISECONDS and not str(value).startswith("20"):
        seconds = float(value)
        while seconds >= _FIRST_MILLISECONDS:
            seconds /= 1000
        value = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=zone).timestamp() if is_wall_clock else seconds
    return parse_time(value, zone)
