"""What an operator asks of the stream, over one channel or all."""

import math
from collections.abc import Iterator, Sequence

from shengci.services.ingest.dead_letters import read_dead_letters
from shengci.services.ingest.inbox import Inbox
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.records.decoder import RecordDecoder, UnreadableError
from shengci.services.records.times import format_time
from shengci.services.runtime import Runtime
from shengci.services.windows.jobs import JobQueue
from shengci.services.windows.progress import Progress

Row = dict[str, object]


class Operations:
    def __init__(self, runtime: Runtime, channels: Sequence[str]) -> None:
        self.store, self.zone = runtime.store, runtime.settings.zone
        self.inboxes = [Inbox(runtime, runtime.settings.for_channel(name)) for name in channels]

    def status(self) -> Iterator[Row]:
        for inbox in self.inboxes:
            progress, lexicon = Progress.read(inbox.keys), Lexicon(self.store, inbox.channel)
            totals = self.store.redis.hgetall(inbox.keys["totals"])
            partitions = [source for source in progress.sources if source.name.startswith("kafka:")]
            behind = [source.watermark for source in partitions if source.lag]
            newest = max((source.watermark for source in progress.sources), default=-math.inf)
            yield {
                "channel": inbox.channel.name,
                "lag": int(sum(source.lag for source in partitions)) if partitions else None,
                "lag_checked": self._time(min((source.checked for source in partitions), default=None)),
                "watermark": self._time(min(behind, default=newest)),
                "closed_until": self._time(progress.closed),
                "open_panes": len(progress.panes),
                "backlog_bytes": progress.backlog,
                "pending_jobs": progress.pending_jobs,
                "parked_jobs": progress.parked_jobs,
                **{
                    name: int(totals.get(name.encode(), 0)) for name in ("stored", "late", "tombstone", "lost", "reset")
                },
                "dead_letters": progress.dead_letters,
                **{str(state): size for state, size in lexicon.sizes().items()},
                "version": lexicon.version(),
            }

    def parked_jobs(self) -> Iterator[Row]:
        for inbox in self.inboxes:
            for job in JobQueue(inbox.keys).parked():
                yield {"channel": inbox.channel.name, "window_end": self._time(job.through), "failure": job.failure}

    def retry_jobs(self) -> int:
        return sum(JobQueue(inbox.keys).retry_parked() for inbox in self.inboxes)

    def dead_letters(self) -> Iterator[Row]:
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
        stored = left = 0
        for inbox in self.inboxes:
            decoder = RecordDecoder.of(inbox.channel, self.zone)
            for letter_id, letter in read_dead_letters(inbox.keys):
                try:
                    if not letter.replayable:
                        raise UnreadableError(letter.reason)
                    record = decoder.message(letter.payload)
                except UnreadableError:
                    left += 1
                    continue
                if record.ts is None:
                    record.ts = letter.ts
                inbox.post([record], f"dead letter {letter_id}")
                stored += self.store.redis.xdel(inbox.keys["dead"], letter_id)
        return stored, left

    def _time(self, seconds: float | None) -> str | None:
        return None if seconds is None or math.isinf(seconds) else format_time(seconds, self.zone)
