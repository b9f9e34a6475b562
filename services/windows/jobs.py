"""The queue of window jobs. They are mined in any order, and applied in the order of their numbers."""

from pathlib import Path
from typing import Any

import msgspec

from shengci.lexicon.terms import Term
from shengci.miner.aliases import AliasEvidence
from shengci.miner.evidence import LowScore
from shengci.recognizer.usage.measuring import Usage
from shengci.services.archive.chunk_store import StoredChunk
from shengci.services.lexicon_store.stored import StatedBrand
from shengci.services.register.lot_store import StoredLot
from shengci.services.windows.keys import JOB_GROUP, StreamKeys
from shengci.services.windows.panes import Pane


class Job(msgspec.Struct, kw_only=True, omit_defaults=True):
    number: int = 0
    """Given when it is queued."""
    first: int
    last: int
    """`first` to `last` are the panes that are new in this window."""
    size: int
    """The backlog that applying this job clears."""
    through: float
    ts: float
    """The window's end, or the time of closing if that came first."""
    preview: bool = False
    """Only these panes and a little before them are mined, and a later window counts them."""
    previewed: int = 0
    """The last of its panes that a preview has covered, and so has read for products and archived."""
    retried: bool = False
    """It was parked, so later jobs have been applied before it."""
    id: str = ""
    unneeded: list[int] = []
    """The earlier panes that no later window needs."""
    failure: str | None = None
    epoch: int = 0
    """The channel's, when a worker took the job. See pausing.py."""


class StatedBrands(msgspec.Struct, frozen=True):
    """What some rows' brand fields name."""

    terms: dict[str, StatedBrand] = {}
    aliases: dict[str, AliasEvidence] = {}


class PackedPart(msgspec.Struct, array_like=True):
    """A pane's batches from `start` to `stop`, which is 0 for its end, as chunks for the archive."""

    pane: Pane
    start: int
    stop: int
    new: list[StoredChunk]
    returning: list[StoredChunk]
    calendar: dict[int, int]
    """The dated texts of each day among the `new`."""


class Result(msgspec.Struct):
    """All that mining a job finds."""

    terms: list[Term] = []
    aliases: dict[str, AliasEvidence] = {}
    usage: Usage = msgspec.field(default_factory=Usage)
    implausible: dict[str, LowScore] = {}
    lots: list[StoredLot] = []
    """The sightings of products in the panes that no earlier job has covered."""
    stated: StatedBrands = msgspec.field(default_factory=StatedBrands)
    """The brands that are stated in the panes that no preview has covered."""
    parts: list[PackedPart] = []
    """The same panes, packed for the archive. An older release's result has none, so its panes are read again."""


class JobQueue:
    def __init__(self, keys: StreamKeys) -> None:
        self.keys, self.redis = keys, keys.redis
        self._script = keys.script(Path(__file__).with_name("jobs.lua"))

    def take(self, timeout: float) -> tuple[Job, int] | None:
        """A job that no live worker holds, and how many times it has been taken."""
        if not (taken := self._step("take", round(timeout * 1000))):
            return None
        job = msgspec.json.decode(taken[1], type=Job)
        job.id, job.epoch = taken[0].decode(), int(taken[3])
        return job, taken[2]

    def hold(self, job: Job, *, idle: float = 0) -> None:
        """Show that the job's worker is alive; or, with an `idle` past the timeout, give the job back."""
        self.redis.xclaim(self.keys["jobs"], JOB_GROUP, "any", 0, [job.id], idle=round(idle * 1000), justid=True)

    def finish(self, job: Job, result: Result | None = None) -> bool:
        """Store the result, or park a job that has a `failure`.

        False if another worker finished first, or if the channel was paused meanwhile: then the job is mined again.
        """
        packed = msgspec.msgpack.encode(result or Result())
        return bool(self._step("finish", job.id, msgspec.json.encode(job), packed))

    def next_to_commit(self) -> Job | None:
        applied = int(self.redis.hget(self.keys["state"], "applied") or 0)
        packed = self.redis.hget(self.keys["done"], applied + 1)
        return msgspec.json.decode(packed, type=Job) if packed else None

    def is_last(self, job: Job) -> bool:
        return int(self.redis.hget(self.keys["state"], "queued") or 0) <= job.number

    def result_key(self, job: Job) -> str:
        """Exists from when the job is finished until its terms are applied."""
        return self.keys[f"terms:{job.id}"]

    def finished(self) -> list[Job]:
        """Those that wait for their turn."""
        return [msgspec.json.decode(packed, type=Job) for packed in self.redis.hvals(self.keys["done"])]

    def result(self, job: Job) -> Result | None:
        packed = self.redis.get(self.result_key(job))
        return msgspec.msgpack.decode(packed, type=Result) if packed else None

    def discard_results(self) -> None:
        """Have the finished jobs mined again. Only while the channel is paused, and none is half committed."""
        self._step("discard_results")

    def mine_again(self, job: Job) -> None:
        """Give up a result that is not yet being committed. The job then reads all its unread panes for products."""
        self._step("mine_again", job.number, job.id)

    def retire(self, job: Job, epoch: int) -> None:
        """Once its terms are applied: let the next job in, and free the panes that no window needs."""
        self._step("retire", job.number, job.id, epoch)

    def parked(self) -> list[Job]:
        jobs = [msgspec.json.decode(packed, type=Job) for packed in self.redis.hvals(self.keys["parked"])]
        return sorted((job for job in jobs if job.failure), key=lambda job: job.number)

    def retry_parked(self) -> int:
        return int(self._step("retry"))

    def _step(self, name: str, *arguments: object) -> Any:
        return self._script(name, JOB_GROUP, *arguments)
