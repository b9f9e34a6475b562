"""Rows that the owner of a dictionary has switched off."""

import re
from collections.abc import Sequence
from functools import lru_cache

from shengci.core.columns import is_missing, plain_name

_ON_NAMES = "enabled enable isenabled active isactive 启用 是否启用 是否有效 是否生效 是否上架 是否上线 是否可用"
_OFF_NAMES = "disabled isdisabled deleted isdeleted 停用 禁用 是否停用 是否禁用 是否删除"
_NEUTRAL_NAMES = "state status 状态 狀態 启用状态 使用状态 词条状态 审核状态"
STATE_NAMES = f"{_ON_NAMES} {_OFF_NAMES} {_NEUTRAL_NAMES}"
OFF_WORDS = ("停用", "禁用", "下架", "下线", "作废", "disabled")
"""Those that are a state even with no header above them."""

_OFF = re.compile(
    r"已?(?:[停禁弃]用|[无失]效|作废|废[弃止]|删除|下[线架]|关闭|拒绝|驳回)|[未不](?:启用|生效|通过)|待审核?"
    r"|disabled?|inactive|deleted|deprecated|pending|off"
)
_ON = re.compile(
    r"已?(?:启用|啟用|正常|有效|生效|可用|上[线架]|发布|开启|使用中?|在用)|(?:已?审核)?已?通过|已审核"
    r"|active|candidate|rejected|enabled?|normal|valid|approved|published|live|ok|on"
)
_NO, _YES = ("0", "false", "no", "n", "否"), ("1", "true", "yes", "y", "是")


@lru_cache(256)
def is_off(column: str, cell: str) -> bool | None:
    """None for a state that we do not know, and for a 0 under `status`, which is off in some systems only."""
    name, value = plain_name(column), plain_name(cell)
    if _OFF.fullmatch(value) or _ON.fullmatch(value) or is_missing(cell):
        return bool(_OFF.fullmatch(value))
    if value not in _NO + _YES or (value == "0" and name not in f"{_ON_NAMES} {_OFF_NAMES}".split()):
        return None
    return value in (_YES if name in _OFF_NAMES.split() else _NO)


def holds_states(cells: Sequence[str]) -> bool:
    """Whatever its header, a column of words such as 启用 and 停用 does."""
    return bool(cells) and all(_OFF.fullmatch(cell) or _ON.fullmatch(cell) for cell in map(plain_name, cells))
