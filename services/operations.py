"""What an operator asks of the stream, over one channel or all."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from shengci.miner.trends.bulk import clock_day
from shengci.services.archive.chunk_store import ChunkStore
from shengci.services.ingest.dead_letters import read_dead_letters
from shengci.services.ingest.inbox import Inbox
from shengci.services.ingest.replay import replay
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.trials import Trials
from shengci.services.monitoring.drops import drops_in
from shengci.services.records.times import format_time
from shengci.services.register.lot_store import LotStore
from shengci.services.runtime import Runtime
from shengci.services.windows.closing import sources_behind
from shengci.services.windows.jobs import JobQueue
from shengci.services.windows.keys import FILE_PANES
from shengci.services.windows.progress import Progress
from shengci.services.windows.sealing import Sealer

_TOTALS = ("stored", "late", "tombstone", "lost", "reset", "tag_lost", "tag_reset")


class Operations:
    def __init__(self, runtime: Runtime, channels: Sequence[str]) -> None:
        self.runtime, self.store, self.zone = runtime, runtime.store, runtime.settings.zone
        self.inboxes = [Inbox(runtime, runtime.settings.for_channel(name)) for name in channels]

    def status(self) -> Iterator[dict[str, object]]:
        for inbox in self.inboxes:
            progress, lexicon = Progress.read(inbox.keys), Lexicon(self.store, inbox.channel)
            totals = inbox.redis.hgetall(inbox.keys["totals"])
            partitions = [source for source in progress.sources if source.topic]
            behind = [source.watermark for source in partitions if source.lag]
            newest = max((source.watermark for source in progress.sources), default=-math.inf)
            trailing = sources_behind(progress, inbox.channel).items()
            archive = ChunkStore(self.store, inbox.channel)
            day = clock_day(archive.calendar())
            yield {
                "channel": inbox.channel.name,
                "lag": int(sum(source.lag for source in partitions)) if partitions else None,
                "lag_checked": self._time(min((source.checked for source in partitions), default=None)),
                "watermark": self._time(min(behind, default=newest)),
                "closed_until": self._time(max(progress.closed.values(), default=None)),
                "behind": ", ".join(f"{name} by {timedelta(seconds=round(seconds))}" for name, seconds in trailing)
                or None,
                "open_panes": len(progress.panes),
                "backlog_bytes": progress.backlog,
                "pending_jobs": progress.pending_jobs,
                "parked_jobs": progress.parked_jobs,
                **{name: int(totals.get(name.encode(), 0)) for name in _TOTALS},
                "dead_letters": progress.dead_letters,
                "archived_texts": archive.state().texts if self.store.format >= 3 else None,
                "expiry_clock": day and str(date.fromordinal(day)),
                **{f"dropped_{kind}": total for kind, total in drops_in(totals).items()},
                **{str(state): size for state, size in lexicon.sizes().items()},
                "products": LotStore(self.store, inbox.channel).counts().get("known"),
                **Trials(self.store, inbox.channel.name).status(),
                "version": lexicon.version(),
                "lexicon_lost": lexicon.lineage().is_lost(),
                "restore_unfinished": lexicon.is_being_restored(),
            }

    def parked_jobs(self) -> Iterator[dict[str, object]]:
        for inbox in self.inboxes:
            for job in JobQueue(inbox.keys).parked():
                yield {"channel": inbox.channel.name, "window_end": self._time(job.through), "failure": job.failure}

    def retry_jobs(self) -> int:
        return sum(JobQueue(inbox.keys).retry_parked() for inbox in self.inboxes)

    def dead_letters(self) -> Iterator[dict[str, object]]:
        for inbox in self.inboxes:
            for _, letter in read_dead_letters(inbox.keys):
                yield {
                    "channel": inbox.channel.name,
                    "position": letter.position,
                    "reason": letter.reason,
                    "size": letter.size,
                    "payload": letter.payload.decode(errors="backslashreplace"),
                }

    def replay_dead_letters(self) -> tuple[int, int]:
        """How many were stored, and how many are left."""
        counts = [replay(inbox) for inbox in self.inboxes]
        for inbox, (stored, _) in zip(self.inboxes, counts, strict=True):
            if stored:
                Sealer(self.runtime, inbox.channel).flush(FILE_PANES)
        return sum(stored for stored, _ in counts), sum(left for _, left in counts)

    def _time(self, seconds: float | None) -> str | None:
        return None if seconds is None or math.isinf(seconds) else format_time(seconds, self.zone)
