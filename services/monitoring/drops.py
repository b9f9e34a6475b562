"""What limits have dropped. The step that drops something counts it in the channel's totals; this makes it known."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Mapping

from shengci.core.plurals import number_of
from shengci.services.monitoring.metrics import Metrics

DROPS = {
    "texts": (logging.WARNING, "text has", "texts have", "left the archive, past `history` or `history_cap`"),
    "candidates": (logging.INFO, "candidate has", "candidates have", "expired, long unseen or over `max_candidates`"),
    "aliases": (
        logging.INFO,
        "weak pair of names was",
        "weak pairs of names were",
        "dropped, over the limit on mined aliases",
    ),
    "dead_letters": (logging.WARNING, "dead letter was", "dead letters were", "dropped, over `max_dead_letters`"),
    "file_rows": (
        logging.WARNING,
        "row of a file is",
        "rows of files are",
        "no longer known as read, over `max_file_rows`",
    ),
    "items": (
        logging.WARNING,
        "item was",
        "items were",
        "forgotten, over `max_items`, so a later edit counts as a new listing",
    ),
    "products": (
        logging.WARNING,
        "old and rare name of a product was",
        "old and rare names of products were",
        "forgotten, over `max_products`",
    ),
}
"""Each kind is counted under `dropped_KIND`. Its log line has a level, a singular and a plural, and the rest."""

_SECONDS_BETWEEN_LINES = 60

log = logging.getLogger("shengci")


def drops_in(totals: Mapping[bytes, bytes]) -> dict[str, int]:
    return {kind: int(totals.get(f"dropped_{kind}".encode(), 0)) for kind in DROPS}


class DropLog:
    """Shows the totals as a metric, and logs what they have gained since this process first saw them."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._logged: dict[tuple[str, str], int] = {}
        self._logged_at: defaultdict[tuple[str, str], float] = defaultdict(lambda: -math.inf)

    def note(self, channel: str, totals: Mapping[bytes, bytes], *, is_last: bool = False) -> None:
        for kind, total in drops_in(totals).items():
            self._metrics.dropped.labels(channel, kind).set(total)
            key, (level, one, several, what) = (channel, kind), DROPS[kind]
            # A restore may have lowered the total.
            logged = self._logged[key] = min(self._logged.get(key, total), total)
            if total > logged and (is_last or time.monotonic() > self._logged_at[key] + _SECONDS_BETWEEN_LINES):
                log.log(level, "%s: %s %s.", channel, number_of(total - logged, one, several), what)
                self._logged[key], self._logged_at[key] = total, time.monotonic()
