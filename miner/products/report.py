"""Which products are new or rising in a period, best first."""

from datetime import date, tzinfo

from shengci.miner.products.knowledge import Knowledge
from shengci.miner.products.register import Register
from shengci.miner.products.rows import Product, ProductQuestion, ProductReport
from shengci.miner.products.sightings import PAST, Column, Sightings


def product_report(register: Register, question: ProductQuestion, knowledge: Knowledge, zone: tzinfo) -> ProductReport:
    seen = Sightings.merged(register.lots)
    days = seen.columns[Column.DAY].tolist()
    if max(days, default=PAST) == PAST:
        return ProductReport(days=question.days, notice="There is no dated text.", code="undated")
    end = question.end.toordinal() if question.end else max(days)
    start, rows = end - question.days + 1, dict[str, Product]()
    old = {line for line, day in zip(seen.name_lines, days, strict=True) if day < start}
    for line, text, day in zip(seen.name_lines, seen.texts, days, strict=True):
        brand, _, model, kind, category = line.split("\t")
        if brand and start <= day <= end and line not in old:
            name, key, first = f"{brand} {model or kind}", f"{brand}:{model or kind}", date.fromordinal(day).isoformat()
            row = Product(
                name, [name], brand, kind or None, category or None, "product", first, 0, 0, text or None, key
            )
            rows.setdefault(key, row).now += 1
    return ProductReport(
        days=question.days,
        start=date.fromordinal(start),
        end=date.fromordinal(end),
        total=len(rows),
        counts={"product": len(rows)},
        products=list(rows.values())[question.offset :][: question.limit],
    )
