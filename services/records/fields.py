"""The usual names of a record's fields, other than its text."""

from shengci.core.columns import TERM_NAMES, TEXT_NAMES, TYPE_NAMES, Role, plain_name

NO_FIELD = "none"
"""The setting that leaves a field unread."""

TIME_NAMES = (
    "ts timestamp @timestamp datetime createdat createtime createdtime publishtime publishedat pubtime eventtime "
    "时间戳 发布时间 评论时间 评价时间 创建时间 上架时间 搜索时间 time 时间"
)
DAY_NAMES = "date 日期 发布日期 评论日期 评价日期"
ID_NAMES = "id 编号"
AUTHOR_NAMES = "author authorid userid uid 用户id user username 作者 用户 用户名 用户昵称 昵称"
COUNT_NAMES = "count 次数 搜索次数"
HITS_NAMES = "hits hitcount results resultcount numresults totalhits numfound 结果数 结果数量 命中数 搜索结果数 召回数"
BRAND_NAMES = "brandname 品牌名称 品牌名 商品品牌 产品品牌 品牌名稱 brandcn brandtitle brand 品牌 牌子"
CATEGORY_NAMES = (
    "categoryname catename catname 类目名称 分类名称 品类名称 叶子类目 末级类目 三级类目 三级分类 商品类目 商品分类 "
    "商品类别 产品分类 产品类别 productcategoryname productcategory category categorypath categories "
    "类目 品类 分类 类别 類目 分類 二级类目 二级分类 一级类目 一级分类"
)
ITEM_NAMES = "skuid itemid goodsid productid spuid numiid 商品id 宝贝id 产品id 商品编号 商品编码"
"""In a list of goods these are its ids. Elsewhere they say which goods a review or an order is about."""
BASELINE_ID_NAMES = f"id {ITEM_NAMES} 编号"
NAMES: dict[Role, str] = {"id": ID_NAMES, "author": AUTHOR_NAMES, "count": COUNT_NAMES}
NAMES |= {"brand": BRAND_NAMES, "category": CATEGORY_NAMES}
# Never read, but they show that a row is a header.
_UNREAD_NAMES = (
    "index no rank rating score price url freq frequency weight state status remark note comments reviews texts titles "
    "序号 评分 价格 链接 词频 频率 频次 权重 拼音 释义 备注 状态 同义词 别名 留言 弹幕 反馈 "
    "中文 英文 全称 简称 缩写 销量 数量 金额"
)

_USUAL_NAMES = frozenset(
    " ".join(
        [*TEXT_NAMES, TIME_NAMES, DAY_NAMES, ID_NAMES, AUTHOR_NAMES, COUNT_NAMES, TERM_NAMES, TYPE_NAMES, _UNREAD_NAMES]
    ).split()
)


def is_usual_name(name: str) -> bool:
    return plain_name(name) in _USUAL_NAMES
