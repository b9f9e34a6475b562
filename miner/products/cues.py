"""Words that tell how a text speaks of goods, and the passages of a long post in which it could name some."""

from collections import Counter
from functools import cache

import numpy as np

from shengci.core.hashes import Places
from shengci.lexicon.folding import LETTER, Batch, class_table, code_points
from shengci.lexicon.occurrences import find_all, table_of
from shengci.lexicon.prefixes import PrefixTable

TRADE, VAGUE, PROSE, FILLER = 1, 2, 4, 8
_LAUNCH_WORDS = "发布 上市 发售 开售 预售 首销 首发 上架 售价 起售 新品 新款 新机 新车"
_TRADE_WORDS = f"""{_LAUNCH_WORDS}
下架 停售 售罄 缺货 抢购 定价 价格 降价 涨价 销量 订单 大定 交付
评测 测评 实测 开箱 上手 试驾 入手 种草 好用 值得买 性价比 配置 配色 续航 芯片 屏幕 影像 机型 车型 口味
手机 汽车 电脑 平板 耳机 手表 眼镜 相机 模型 开源 软件 系统 用户 功能 安装 卸载 接入 收费 付费 ai app
"""
_VAGUE_KINDS = "礼物 礼品 礼盒 套装 水果 干货 零食 食材 生鲜 特产 用品 神器 好物 年货"
_PROSE_WORDS = "我 你 了 吗 呢 啊 很 。 ?"
_FILLERS = (
    "正品 品牌 官方 旗舰 专柜 授权 代购 原创 进口 现货 包邮 特价 清仓 新品 新款 全新 热卖 爆款 女装 男装 童装 大码"
)
"""They stand before or after the brand in a title that has no blanks."""

_PASSAGE_ENDS = code_points(",。!?;\t\n")


@cache
def cue_table() -> PrefixTable:
    values: Counter[str] = Counter()
    for cue, words in (TRADE, _TRADE_WORDS), (VAGUE, _VAGUE_KINDS), (PROSE, _PROSE_WORDS), (FILLER, _FILLERS):
        values.update(dict.fromkeys(words.split(), cue))
    return table_of(values)


@cache
def _launch_table() -> PrefixTable:
    return table_of(dict.fromkeys(_LAUNCH_WORDS.split(), 1))


def telling_passages(posts: Batch, brand_starts: Places) -> tuple[Places, Places, Places]:
    """The post, start and stop of each clause that has a letter, a digit, a known brand or a word such as 上市."""
    launches = find_all(_launch_table(), posts.codes)[:, 0]
    hints = np.flatnonzero(class_table()[posts.codes] >= LETTER), brand_starts, launches
    stops = np.flatnonzero(np.isin(posts.codes, _PASSAGE_ENDS))
    kept = np.flatnonzero(np.bincount(np.searchsorted(stops, np.concatenate(hints)), minlength=len(stops)))
    starts, stops = np.append(0, stops + 1)[kept], stops[kept]
    owners = np.searchsorted(posts.starts, starts, "right") - 1
    return owners, starts - posts.starts[owners], stops - posts.starts[owners]
