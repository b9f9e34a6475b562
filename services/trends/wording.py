"""The digest's phrases, in Chinese and in English, and the order of its sections."""

from collections import Counter

from shengci.miner.products.rows import NoticeCode, Product, ProductReport
from shengci.services.settings import Language
from shengci.services.trends.rows import Report, Trend

_LEADERS = 4
_PHRASES = {
    "title": ("{} 新品与趋势", "New and rising in {}"),
    "period": ("{} 至 {}", "{} to {}"),
    "texts": ("本期 {:,} 条文本，上期 {:,} 条", "Texts: {:,}, against {:,} in the period before"),
    "containing": ("只统计含“{}”的文本", "Only texts that hold “{}”"),
    "types": ("只列出：{}", "Only these types: {}"),
    "undated": ("另有 {:,} 条文本没有日期，未计入", "Texts left out for having no date: {:,}"),
    "some new words": ("新词共 {1:,} 个，列出 {0:,} 个", "New words: {:,} of {:,}"),
    "some rising words": ("上升词共 {1:,} 个，列出 {0:,} 个", "Rising words: {:,} of {:,}"),
    "new": ("新", "new"),
    "rising": ("上升", "rising"),
    "new words": ("{} 个新词", "New words: {}"),
    "rising words": ("{} 个上升词", "Rising words: {}"),
    "new products": ("新品", "New products"),
    "products": ("商品", "Products"),
    "texts now": ("本期 {:,} 条文本", "Texts: {:,}"),
    "no products": ("本期没有符合条件的商品。", "No product is listed for this period."),
    "some of": ("前 {:,} 件，共 {:,} 件", "{:,} of {:,}"),
    "new brand": ("新品牌", "new brand"),
    "new product": ("新商品", "new product"),
    "new kind": ("新品类", "new kind"),
    "first seen": ("首次出现", "First seen"),
    "count": ("文本数", "Texts"),
    "also written": ("又作 {}", "Also {}"),
    "short past": ("历史太短，还无法判断哪些商品是新的。", "There is too little past to tell which products are new."),
    "no words": ("历史太短，还无法比较词语。", "There is too little past to compare words."),
    "product method": (
        "新品：该品牌、商品或品类在本期之前从未出现。与新品重复的词语不再列出。",
        "A new product is one whose brand, model or kind was never seen before the period. "
        "Words that only repeat one are not listed again. ",
    ),
    "leaders": ("涨幅最显著：{}", "Most striking: {}"),
    "term": ("词语", "Term"),
    "series": ("近 {} 期", "Last {} periods"),
    "counts": ("上期 → 本期", "Before → now"),
    "example": ("例句", "Example"),
    "related": ("相关：{}", "With {}"),
    "comma": ("、", ", "),
    "nothing": ("本期没有新词或上升词。", "Nothing is new or rising in this period."),
    "method": (
        "每期 {} 天，数字为文本条数。新词：本期至少 3 条，自 {} 起此前至多 1 条。"
        "上升词：至少翻倍，且超出文本总量的变化。",
        "A period is {}d, and numbers count texts. New: in 3 or more, and in at most 1 before, since {}. "
        "Rising: at least doubled, and beyond the change in volume.",
    ),
    "surge title": ("{} 关注词激增", "Watched words surge in {}"),
    "surge": (
        "{}：近 24 小时 {:,} 条，此前 24 小时 {:,} 条",
        "{}: {:,} texts in 24 hours, against {:,} in the 24 before",
    ),
    "earlier surge": (
        "{0}：截至 {3} 的 24 小时 {1:,} 条，此前 24 小时 {2:,} 条",
        "{0}: {1:,} texts in the 24 hours to {3}, against {2:,} in the 24 before",
    ),
}
_CHINESE_NOTICES = {
    "none_dated": "没有带日期的文本，无法比较。",
    "none_kept": "带日期的文本已超出保留期限，无法比较。",
    "only_baseline": "读入现有目录之后，还没有新的文本。",
    "empty_period": "{0} 至 {1} 没有文本；现有文本从 {2} 到 {3}。",
    "one_day": "{0} 之前没有带日期的文本，无法比较。",
    "short_past": "文本始于 {0}，不够比较两期；请把每期缩短到 {2} 天。",
    "thin_past": "{0} 之前的一期只有 {1} 条文本，不足以与本期的 {2} 条比较。",
    "word_absent": "{1} 至 {2} 没有含“{0}”的文本。",
    "word_without_past": "{1} 之前没有含“{0}”的文本，无法比较。",
}
"""By a report's `code`. In English, its `notice` is used as it is."""
_CHINESE_PRODUCT_NOTICES: dict[NoticeCode, str] = {
    "undated": "没有带日期的文本，无法判断哪些商品是新的。",
    "short_past": _PHRASES["short past"][0],
    "no_text": "本期没有文本。",
    "no_products": "这些文本没有提到商品。",
}
_TYPES = {
    "product": ("品类", "Kinds of goods"),
    "brand": ("品牌", "Brands"),
    "model": ("型号", "Models"),
    "series": ("系列", "Series"),
    "spec": ("规格", "Specifications"),
    "material": ("材质", "Materials"),
    "colour": ("颜色", "Colours"),
    "audience": ("人群", "Audiences"),
    "style": ("风格", "Styles"),
    "function": ("功能", "Functions"),
    "use": ("用途", "Uses"),
    "form": ("形态", "Forms"),
    "flavour": ("口味", "Flavours"),
    "origin": ("产地", "Origins"),
    "person": ("人物", "People"),
    "singer": ("歌手", "Singers"),
    "band": ("乐队", "Bands"),
    "work": ("作品", "Works"),
    "song": ("歌曲", "Songs"),
    "album": ("专辑", "Albums"),
    "org": ("机构", "Organisations"),
    "place": ("地点", "Places"),
    None: ("其他词语", "Other words"),
}


def say(language: Language, name: str, *values: object) -> str:
    return _PHRASES[name][language == "en"].format(*values)


def sections(report: Report, language: Language) -> list[tuple[str, list[Trend]]]:
    """By type, that of the best row first, and untyped words last."""
    kinds = sorted(dict.fromkeys(trend.type for trend in report.trends), key=lambda kind: kind is None)
    return [(_type_name(kind, language), [row for row in report.trends if row.type == kind]) for kind in kinds]


def _type_name(kind: str | None, language: Language) -> str:
    return _TYPES[kind][language == "en"] if kind in _TYPES else str(kind)


def leaders(report: Report) -> list[Trend]:
    """The greatest rises of any type, if the report is too long to take in at once."""
    return sorted(report.trends, key=lambda trend: -trend.score)[:_LEADERS] if len(report.trends) > 2 * _LEADERS else []


def summary(report: Report, products: ProductReport, language: Language) -> list[str]:
    """What stands under the title. With a baseline, products can be new before words can be compared."""
    if report.start:
        return [
            say(language, "period", report.start, report.end),
            say(language, "texts", report.texts[-1], report.texts[-2]),
            *_filters(report, language),
            *omissions(report, language),
            *[say(language, "short past")] * (products.code == "short_past"),
            *[say(language, "nothing")] * (not report.trends and not products.total),
        ]
    if not products.total and (notice := report.notice or products.notice):
        if language == "zh" and report.code:
            notice = _CHINESE_NOTICES[report.code].format(*report.values)
        elif language == "zh" and products.code:
            notice = _CHINESE_PRODUCT_NOTICES[products.code]
        return [notice]
    return [
        *[say(language, "period", products.start, products.end)] * bool(products.start),
        say(language, "texts now", products.texts),
        *_filters(report, language),
        *[say(language, "no words")] * bool(report.notice),
        *[say(language, "no products")] * (not products.total),
    ]


def _filters(report: Report, language: Language) -> list[str]:
    types = say(language, "comma").join(_type_name(kind, language) for kind in report.types)
    return [
        say(language, name, value) for name, value in (("types", types), ("containing", report.containing)) if value
    ]


def omissions(report: Report, language: Language) -> list[str]:
    """The rows that a report does not list, and the texts that it does not count."""
    shown = Counter[str](trend.trend for trend in report.trends)
    cut = [
        say(language, f"some {kind} words", shown[kind], total)
        for kind, total in report.totals.items()
        if shown[kind] < total
    ]
    return cut + [say(language, "undated", report.undated)] * bool(report.undated and report.start)


def products_title(products: ProductReport, language: Language) -> str:
    return say(language, "new products" if all(row.new for row in products.products) else "products")


def news_of(product: Product, language: Language) -> str:
    return say(language, f"new {product.new}") if product.new else f"{product.before:,} → {product.now:,}"


def product_count(products: ProductReport, language: Language) -> str:
    shown = len(products.products)
    return say(language, "some of", shown, products.total) if shown < products.total else str(shown)


def method(report: Report, products: ProductReport, language: Language) -> str:
    of_words = say(language, "method", report.days, report.since) if report.start else ""
    return (say(language, "product method") * bool(products.total) + of_words).strip()
