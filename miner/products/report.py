"""Which products are new or rising in a period, best first."""

from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from shengci.core.groups import ranks_within
from shengci.core.hashes import Places, best, numbered, paired, tiebreak
from shengci.miner.products import filters
from shengci.miner.products.candidates import BRAND, KIND, NOTHING, RISING, Candidates
from shengci.miner.products.identity import Products
from shengci.miner.products.knowledge import Knowledge
from shengci.miner.products.names import Key
from shengci.miner.products.news import are_barred, types_of
from shengci.miner.products.period import ADD_PAST, Period, period_of
from shengci.miner.products.register import Register
from shengci.miner.products.rows import TYPES, ProductQuestion, ProductReport
from shengci.miner.products.sightings import PAST, Flag
from shengci.miner.products.spelling import rows_of
from shengci.miner.products.sureness import SURE, Sureness, after_thin_past, of_listings, of_posts
from shengci.miner.trends.periods import LEAST_VOLUME_SHARE
from shengci.miner.trends.ranking import LEAST_RISE, rise
from shengci.miner.trends.repeats import LEAST_COUNT, LEAST_GROWTH

_PAST_PERIODS, _ROWS_CHECKED = 4, 2000
_SHARES = np.array([0.45, 0.45, 0.1, 1, 1])
"""Of the top of a report, for each of TYPES."""
_FURTHER_OF_BRAND = 0.95
_MANY_NEW_BRANDS, _MOST_NEW_BRANDS, _BRANDS_TO_JUDGE = 0.2, 0.6, 100


def product_report(register: Register, question: ProductQuestion, knowledge: Knowledge, zone: tzinfo) -> ProductReport:
    products = Products.of(register, knowledge)
    period, notice = period_of(register, products.text_counts, question)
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
    periods, volumes = _past_periods(register, products, period)
    counts = _counts(register, products, period, [0, 1, *periods])
    is_moving = (counts[0] > 0) & (products.first_days >= period.start) & (not notice)
    rises = _rises(counts, period.texts, volumes, ~is_moving & (not notice))
    is_moving |= rises > 0
    is_wanted = filters.searched(register, products, question.search) if question.search else is_moving
    is_matching = filters.matching(register, products, question, period)
    # Whatever the filters, all the brands that may be new tell whether the past is long enough.
    is_wanted = is_wanted & (is_matching | _are_of_unseen_brands(products, period))
    numbers, sightings = _best_sightings(register, products, is_wanted, period)
    some = Candidates(register, products, sightings)
    types, now = types_of(some, period.start, knowledge), counts[0, numbers]
    unseen = _share_of_new_brands(some, types, period)
    sureness = of_posts(some, now) if products.are_posts else of_listings(some, types, now, period.start)
    if unseen > _MANY_NEW_BRANDS:
        sureness *= after_thin_past(some, types)
    types[~is_moving[numbers] | (sureness == 0)] = NOTHING
    if not question.search and unseen > _MOST_NEW_BRANDS:
        report.code = "short_past"
        report.notice = (
            f"The past is too short to tell what is new: most brands are first seen in this period. {ADD_PAST}."
        )
        return report
    matches = is_matching[numbers] & ((types != NOTHING) | bool(question.search))
    order = _ranked(some, types, sureness, np.where(types == RISING, rises[numbers], now), np.flatnonzero(matches))
    is_asked = np.isin(types, [TYPES.index(name) for name in question.types]) | (not question.types)
    # A channel's lists are in Redis, so they are asked only about the rows that may be shown.
    is_near = np.zeros(len(types), np.bool_)
    is_near[order[is_asked[order]][: question.limit and question.offset + question.limit + _ROWS_CHECKED]] = True
    is_near[order[:_ROWS_CHECKED]] = True
    types[are_barred(some, types, is_near, knowledge)] = NOTHING
    report.counts = dict(zip(TYPES, np.bincount(types[order], minlength=NOTHING).tolist(), strict=False))
    if question.search:
        order = order[np.argsort(some.name_sizes[order], kind="stable")]
    order = order[(is_asked & ((types != NOTHING) | bool(question.search)))[order]]
    shown = order[question.offset :][: question.limit]
    report.total = len(order)
    report.products = rows_of(register, products, sightings[shown], types[shown], counts[:2, numbers[shown]], zone)
    return report


def _past_periods(register: Register, products: Products, period: Period) -> tuple[Places, NDArray[np.float64]]:
    """The numbers and the volumes of the last few whole periods that have text enough to compare with."""
    periods, held = (period.end - register["day"]) // period.days, (period.end - period.since + 1) // period.days
    is_past = (periods > 0) & (periods < held)
    volumes = np.bincount(periods[is_past], products.text_counts[is_past])
    periods = np.flatnonzero(volumes > LEAST_VOLUME_SHARE * period.texts)[:_PAST_PERIODS]
    return periods, volumes[periods].astype(np.float64)


def _counts(register: Register, products: Products, period: Period, wanted: list[int]) -> NDArray[np.int64]:
    """A row for each wanted period. As in trends, a text counts once for each day on which it came."""
    periods, size = (period.end - products.days) // period.days, len(products.first_days)
    distinct, rows = np.unique(wanted, return_inverse=True)
    some = np.flatnonzero(products.is_counted & np.isin(periods, distinct) & (products.days != PAST))
    if register.counting != "messages":
        on_day = (products.numbers[some] << 20 | products.days[some]).view(np.uint64)
        some = some[numbered(paired(register["identity"][products.places[some]], on_day))[1]]
    cells = np.searchsorted(distinct, periods[some]) * size + products.numbers[some]
    counts = np.bincount(cells, register["weight"][products.places[some]], len(distinct) * size)
    return counts.astype(np.int64).reshape(len(distinct), size)[rows]


def _rises(
    counts: NDArray[np.int64], volume: int, past_volumes: NDArray[np.float64], is_old: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """By the test of trends; 0 for a product that does not rise."""
    rises = np.zeros(len(is_old))
    if len(past_volumes):
        some = np.flatnonzero(is_old & (counts[0] >= np.maximum(LEAST_COUNT, LEAST_GROWTH * counts[1])))
        # Few series are distinct, since most counts are small.
        series, inverse = np.unique(counts[:, some].T, axis=0, return_inverse=True)
        rises[some] = np.array([rise(each[0], volume, each[2:], past_volumes) for each in series])[inverse.ravel()]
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
        flags & Flag.NAMED,
        ~flags & Flag.MODEL_GOES_ON,
        flags & Flag.KIND_APART,
        ~flags & Flag.KINDS_DIFFER,
        flags & Flag.TRADE,
    ]
    scores = np.zeros(len(some))
    for merit in merits:
        scores = 2 * scores + (merit != 0)
    numbers, firsts = numbered(products.numbers[some].view(np.uint64))
    chosen = np.sort(some[best(numbers, scores + tiebreak(register["identity"][places]), len(firsts))])
    return products.numbers[chosen], chosen


def _are_of_unseen_brands(products: Products, period: Period) -> NDArray[np.bool_]:
    some = np.flatnonzero(products.days >= period.start)
    some = some[products.brands.first_days(products.found.brands[some]) >= period.start]
    return np.bincount(products.numbers[some], minlength=len(products.first_days)) > 0


def _share_of_new_brands(some: Candidates, types: NDArray[np.int64], period: Period) -> float:
    """The higher, the less the past has shown of what the shop sells, however long it is. 0 if that is no concern."""
    products = some.products
    brands = len(numbered(products.found.brands[(products.days >= period.start) & (products.days <= period.end)])[1])
    new_brands = len(numbered(some.found.brands[types == BRAND])[1])
    return new_brands / brands if brands >= _BRANDS_TO_JUDGE and not period.has_baseline else 0.0


def _ranked(some: Candidates, types: Places, sureness: Sureness, sizes: NDArray[np.float64], places: Places) -> Places:
    """The types of news take turns while they have rows that are sure, and no one brand fills the top."""
    types, sureness, ties = types[places], sureness[places], some.found.products[places]
    order = np.lexsort((ties, -sizes[places], -sureness))
    subjects = np.where(types == KIND, some.names.keys[Key.KIND, places], some.found.brands[places])
    further = ranks_within(numbered(paired(subjects, types.view(np.uint64)))[0], order)
    # One row is enough to announce a brand or a kind.
    sureness = sureness * np.where(((types == BRAND) | (types == KIND)) & (further > 0), SURE, 1)
    order = np.lexsort((ties, -sizes[places], -sureness * _FURTHER_OF_BRAND**further))
    sureness = np.where(types == RISING, np.minimum(sureness, SURE), sureness)
    turns = (ranks_within(types, order) + 0.5) / _SHARES[types]
    return places[np.lexsort((types, turns, -np.minimum(sureness, SURE + 1e-9)))]
