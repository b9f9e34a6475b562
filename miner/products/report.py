"""Which products are new or rising in a period, best first."""

from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from shengci.miner.products import filters
from shengci.miner.products.hashes import Places, best, numbered, paired, tiebreak
from shengci.miner.products.identity import Products
from shengci.miner.products.knowledge import Knowledge
from shengci.miner.products.names import Key
from shengci.miner.products.news import BRAND, NOTHING, RISING, Candidates, Verdicts, verdicts
from shengci.miner.products.period import ADD_PAST, Period, period_of
from shengci.miner.products.register import Register
from shengci.miner.products.rows import TYPES, ProductQuestion, ProductReport
from shengci.miner.products.sightings import PAST, Flag
from shengci.miner.products.spelling import rows_of
from shengci.miner.trends.ranking import LEAST_RISE, rise
from shengci.miner.trends.repeats import LEAST_COUNT, LEAST_GROWTH

_PERIODS = 5
_SHARES = np.array([0.4, 0.4, 0.1, 0.1, 1])
"""Of the top of a report, for each of TYPES."""
_SURE, _FURTHER_OF_BRAND = 0.6, 0.97
_MOST_NEW_BRANDS, _BRANDS_TO_JUDGE = 0.6, 100


def product_report(register: Register, question: ProductQuestion, knowledge: Knowledge, zone: tzinfo) -> ProductReport:
    products, (period, notice) = Products.of(register, knowledge), period_of(register, question)
    report = ProductReport(days=question.days, known=products.count)
    if period:
        report.texts, (report.start, report.end, report.since) = period.texts, period.dates
    if not notice and not len(products.places):
        notice = (
            "no_products",
            "No text names a product: one has a brand with a model or a kind, or a model's own name.",
        )
    if notice and not question.search:
        report.code, report.notice = notice
        return report
    period = period or Period(PAST + 1, PAST + 1, PAST + 1, 0, False)
    counts = _counts(register, products, period)
    is_moving = (counts[0] > 0) & (products.first_days >= period.start) & (not notice)
    rises = _rises(register, counts, ~is_moving & (not notice), period)
    is_moving |= rises > 0
    is_wanted = filters.searched(register, products, question.search) if question.search else is_moving
    numbers, sightings = _best_sightings(register, products, is_wanted, period)
    some = Candidates(register, products, sightings)
    judged = verdicts(some, period.start, counts[0, numbers], knowledge)
    types = judged.types
    types[~is_moving[numbers]] = NOTHING
    if not question.search and _is_mostly_new(register, some, types, period):
        report.code = "short_past"
        report.notice = (
            f"The past is too short to tell what is new: most brands are first seen in this period. {ADD_PAST}."
        )
        return report
    matches = filters.matching(register, products, question, period)[numbers]
    matches &= (types != NOTHING) | bool(question.search)
    report.counts = dict(zip(TYPES, np.bincount(types[matches], minlength=NOTHING).tolist(), strict=False))
    if question.types:
        matches &= np.isin(types, [TYPES.index(name) for name in question.types])
    order = _ranked(judged, some, np.where(types == RISING, rises[numbers], counts[0, numbers]), matches)
    if question.search:
        order = order[np.argsort(some.name_sizes[order], kind="stable")]
    shown = order[question.offset :][: question.limit]
    report.total = len(order)
    report.products = rows_of(register, products, sightings[shown], types[shown], counts[:2, numbers[shown]], zone)
    return report


def _counts(register: Register, products: Products, period: Period) -> NDArray[np.int64]:
    """A row for each period, the newest first. As in trends, a text counts once for each day on which it came."""
    periods, size = (period.end - products.days) // period.days, len(products.first_days)
    some = np.flatnonzero(products.is_counted & (periods >= 0) & (periods < _PERIODS) & (products.days != PAST))
    if register.counting != "messages":
        on_day = (products.numbers[some] << 20 | products.days[some]).view(np.uint64)
        some = some[numbered(paired(register["identity"][products.places[some]], on_day))[1]]
    cells = periods[some].astype(np.int64) * size + products.numbers[some]
    counts = np.bincount(cells, register["weight"][products.places[some]], _PERIODS * size)
    return counts.astype(np.int64).reshape(_PERIODS, size)


def _rises(
    register: Register, counts: NDArray[np.int64], is_old: NDArray[np.bool_], period: Period
) -> NDArray[np.float64]:
    """By the test of trends; 0 for a product that does not rise."""
    held = min((period.end - period.since + 1) // period.days, _PERIODS)
    periods = (period.end - register["day"]) // period.days
    is_text = (periods >= 0) & (periods < held) & ~register.has(Flag.FURTHER | Flag.DELETED)
    volumes, rises = np.bincount(periods[is_text], register["weight"][is_text], held), np.zeros(len(is_old))
    if held > 1:
        some = np.flatnonzero(is_old & (counts[0] >= np.maximum(LEAST_COUNT, LEAST_GROWTH * counts[1])))
        # Few series are distinct, since most counts are small.
        series, inverse = np.unique(counts[:held, some].T, axis=0, return_inverse=True)
        rises[some] = np.array([rise(each[0], volumes[0], each[1:], volumes[1:]) for each in series])[inverse.ravel()]
    return rises * (rises >= LEAST_RISE)


def _best_sightings(
    register: Register, products: Products, is_wanted: NDArray[np.bool_], period: Period
) -> tuple[Places, Places]:
    """The wanted products that count, and for each the sighting that names it best and can be quoted."""
    some = np.flatnonzero(is_wanted[products.numbers] & products.is_counted)
    places, days = products.places[some], products.days[some]
    keys, flags = register.keys[:, places], register["flags"][places]
    merits = [
        ~products.is_merged[some],
        (days >= period.start) & (days <= period.end),
        register.texts.sizes(places) > 0,
        flags & Flag.STATED_BRAND,
        ~flags & Flag.GUESSED_BRAND,
        keys[Key.BRAND],
        keys[Key.KIND],
        flags & Flag.OPENS,
        flags & Flag.BRAND_APART,
    ]
    scores = np.zeros(len(some))
    for merit in merits:
        scores = 2 * scores + (merit != 0)
    numbers, firsts = numbered(products.numbers[some].view(np.uint64))
    chosen = np.sort(some[best(numbers, scores + tiebreak(register["identity"][places]), len(firsts))])
    return products.numbers[chosen], chosen


def _is_mostly_new(register: Register, some: Candidates, types: NDArray[np.int64], period: Period) -> bool:
    """Then the past has not shown what the shop sells, however long it is."""
    products = some.products
    brands = len(numbered(products.found.brands[(products.days >= period.start) & (products.days <= period.end)])[1])
    new_brands = len(numbered(some.found.brands[types == BRAND])[1])
    return not period.has_baseline and brands >= _BRANDS_TO_JUDGE and new_brands > _MOST_NEW_BRANDS * brands


def _ranked(judged: Verdicts, some: Candidates, sizes: NDArray[np.float64], matches: NDArray[np.bool_]) -> Places:
    """The types take turns while they have rows that are sure, and no one brand fills the top."""
    places = np.flatnonzero(matches)
    types, sureness, ties = judged.types[places], judged.sureness[places], some.found.products[places]
    order = np.lexsort((ties, -sizes[places], -sureness))
    brands = numbered(paired(some.found.brands[places], types.view(np.uint64)))[0]
    further = _ranks_within(brands, order)
    # One row is enough to announce a brand.
    sureness = sureness * np.where((types == BRAND) & (further > 0), _SURE, 1)
    order = np.lexsort((ties, -sizes[places], -sureness * _FURTHER_OF_BRAND**further))
    turns = (_ranks_within(types, order) + 0.5) / _SHARES[types]
    return places[np.lexsort((types, turns, -np.minimum(sureness, _SURE + 1e-9)))]


def _ranks_within(groups: Places, order: Places) -> Places:
    """Each one's place in `order` among those of its group."""
    order = order[np.argsort(groups[order], kind="stable")]
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
