"""Making a channel what it was when a backup was taken."""

import time
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from shengci.core.errors import ShengciError
from shengci.lexicon.terms import Entry
from shengci.services.archive.chunk_store import ChunkStore, new_edition
from shengci.services.backup import frames
from shengci.services.backup.channel_keys import ChannelKeys
from shengci.services.backup.file import read_frames
from shengci.services.backup.frames import Frame
from shengci.services.backup.older import converted
from shengci.services.lexicon_store.checks import check_person
from shengci.services.lexicon_store.decisions.kind import Kind
from shengci.services.lexicon_store.decisions.kinds import KINDS
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.lexicon_store.stored import Change, Release
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn
from shengci.services.settings import Settings
from shengci.services.store.connection import Store
from shengci.services.windows.pausing import Pause
from shengci.services.windows.progress import redis_time


def restore_backup(
    path: Path, store: Store, settings: Settings, *, only: str | None = None, replace: bool, by: str
) -> dict[str, int]:
    """Gives each channel's number of terms. Nothing is written unless the whole file is sound."""
    check_person(by)
    channels = dict.fromkeys(frame.channel for frame in read_frames(path))
    lexicons = {name: Lexicon(store, settings.for_channel(name)) for name in channels if only in (None, name)}
    if not lexicons:
        raise ShengciError(f"{path} has no channel {only}; it has {', '.join(sorted(channels)) or 'none'}.")
    for channel, lexicon in lexicons.items():
        if not replace and _holds_anything(lexicon):
            raise ShengciError(
                f"Channel {channel} already has a lexicon or text: pass --replace to give it up for the backup."
            )
    counts = {}
    for channel, of_channel in groupby(read_frames(path), lambda frame: frame.channel):
        if channel in lexicons:
            store.register(channel)
            pause = Pause(store, channel)
            with pause.of_mining() as epoch, pause.of_ingest():
                lexicon = lexicons[channel]
                counts[channel] = _Restore(lexicon, epoch, by).of(converted(of_channel, lexicon, epoch))
    return counts


def _holds_anything(lexicon: Lexicon) -> bool:
    has_text = lexicon.redis.hexists(lexicon.store.key(lexicon.name, "stream:totals"), "stored")
    return bool(has_text or Releases(lexicon).all() or any(next(kind(lexicon).scan(), None) for kind in KINDS))


class _Restore:
    def __init__(self, lexicon: Lexicon, epoch: int, by: str) -> None:
        self.lexicon, self.epoch, self.by = lexicon, epoch, by
        self.keys, self.archive = ChannelKeys(lexicon.store, lexicon.name), ChunkStore(lexicon.store, lexicon.channel)
        self.releases = Releases(lexicon)
        self._kinds = {kind.name: kind(lexicon) for kind in KINDS}
        self._restored = {name: set[str]() for name in self._kinds}
        self._unwanted_releases = set(self.releases.all())
        self._pinned: str | None = None
        self._delivered: frames.DeliveredFrame | None = None
        self._taken_at = 0.0

    def of(self, backup: Iterable[Frame]) -> int:
        self.keys.redis.hset(self.lexicon.key("meta"), "restoring", 1)
        self.keys.delete()
        for frame in backup:
            self._take(frame)
        self._finish_lexicon()
        self._finish_stream()
        self.keys.redis.hdel(self.lexicon.key("meta"), "restoring")
        self.lexicon.accept_loss()
        return sum(self.lexicon.sizes().values())

    def _take(self, frame: Frame) -> None:
        match frame:
            case frames.RecordsFrame(kind=kind, records=records):
                self._take_records(kind, records)
            case frames.ReleaseFrame():
                self._take_release(frame)
            case frames.DeliveredFrame():
                self._delivered = frame
            case frames.NamesFrame(verdicts=verdicts, uses=uses):
                later = [name for name in self.lexicon.names.after(0).verdicts if name not in verdicts]
                self.lexicon.names.remember(dict.fromkeys(later) | verdicts, uses)
            case frames.MomentFrame(at=at):
                self._taken_at = at
            case frames.KeyFrame():
                self.keys.add(frame)

    def _take_records(self, kind: str, records: Mapping[str, Any]) -> None:
        self.lexicon.write(partial(_put, self._kinds[kind], records, self.by))
        self._restored[kind].update(records)

    def _take_release(self, frame: frames.ReleaseFrame) -> None:
        self._pinned = frame.release.name if frame.pinned else self._pinned
        if frame.release in self._unwanted_releases:
            self._unwanted_releases.remove(frame.release)
        else:
            _delete(self.releases, self._unwanted_releases)
            self.releases.save(frame.release, frame.contents)

    def _finish_lexicon(self) -> None:
        lexicon, releases, delivered = self.lexicon, self.releases, self._delivered
        releases.pin(self._pinned)
        _delete(releases, self._unwanted_releases)
        for name, kind in self._kinds.items():
            later = (key for key, _ in kind.scan() if key not in self._restored[name])
            while some := dict.fromkeys(islice(later, TERMS_AT_ONCE)):
                self._take_records(name, some)
        # The mine role then brings every tally up to date with the archive.
        lexicon.write(lambda turn: turn.commands["HDEL", "meta"].append("tallied_serial"))
        if delivered:
            if delivered.entries != releases.delivered_entries():
                releases.deliver(delivered.entries)
            if delivered.paused:
                releases.pause()

    def _finish_stream(self) -> None:
        self.archive.write(self.epoch, state=new_edition())
        # A batch that was posted between the two is gone, so its id must not be refused as a repeat.
        undone = {"undone_from": self._taken_at, "undone_to": redis_time(self.keys.stream)}
        self.keys.redis.hset(self.keys.stream["state"], mapping=undone)


def _delete(releases: Releases, doomed: set[Release]) -> None:
    if releases.pinned() in doomed:
        releases.pin(None)
    while doomed:
        releases.delete(doomed.pop().name)


def _put(kind: Kind[Any, Any], records: Mapping[str, Any], by: str, turn: Turn) -> None:
    stored, now, changes = kind.get(list(records)), time.time(), {}
    for key, new in records.items():
        old = stored.get(key)
        before, after = (kind.log_entry(each) if each and each.state != "candidate" else None for each in (old, new))
        if before != after:
            changes[key] = Change("restored", after or Entry(kind.log_entry(old).text, "candidate"), now, by)
    kind.write(turn, stored, records)
    kind.log(turn, changes)
