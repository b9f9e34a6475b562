"""Making a channel what it was when a backup was taken."""

import time
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from shengci.core.errors import ShengciError
from shengci.lexicon.terms import Entry
from shengci.miner.aliases import alias_key
from shengci.miner.trends.retention import ChunkInfo
from shengci.services.archive.chunk_store import ChunkStore, StoredChunk, new_edition
from shengci.services.archive.trimming import merge_small_chunks
from shengci.services.backup import frames
from shengci.services.backup.channel_keys import ChannelKeys
from shengci.services.backup.frames import Frame, read_frames
from shengci.services.ingest.masking import Pseudonyms
from shengci.services.lexicon_store.checks import check_person
from shengci.services.lexicon_store.decisions.kind import Kind
from shengci.services.lexicon_store.decisions.kinds import KINDS
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.lexicon_store.stored import Change, Release
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn
from shengci.services.migration.format_3 import add_converted_chunks, masked_alias, masked_terms
from shengci.services.settings import Settings
from shengci.services.store.connection import Store
from shengci.services.windows.pausing import Pause
from shengci.services.windows.progress import redis_time


def restore_backup(
    path: Path, store: Store, settings: Settings, *, only: str | None = None, replace: bool, by: str
) -> dict[str, int]:
    """Gives each channel's number of terms. Nothing is written unless the whole file is sound."""
    check_person(by)
    versions = {frame.channel: version for version, frame in read_frames(path)}
    lexicons = {name: Lexicon(store, settings.for_channel(name)) for name in versions if only in (None, name)}
    if not lexicons:
        raise ShengciError(f"{path} has no channel {only}; it has {', '.join(sorted(versions)) or 'none'}.")
    for channel, lexicon in lexicons.items():
        if not replace and _holds_anything(lexicon):
            raise ShengciError(
                f"Channel {channel} already has a lexicon or text: pass --replace to give it up for the backup."
            )
    counts = {}
    for channel, of_channel in groupby((frame for _, frame in read_frames(path)), lambda frame: frame.channel):
        if channel in lexicons:
            store.register(channel)
            pause = Pause(store, channel)
            with pause.of_mining() as epoch, pause.of_ingest():
                counts[channel] = _Restore(lexicons[channel], epoch, by, is_older=versions[channel] < 3).of(of_channel)
    return counts


def _holds_anything(lexicon: Lexicon) -> bool:
    has_text = lexicon.redis.hexists(lexicon.store.key(lexicon.name, "stream:totals"), "stored")
    return bool(has_text or Releases(lexicon).all() or any(next(kind(lexicon).scan(), None) for kind in KINDS))


class _Restore:
    """A backup that `is_older` than format 3 has no stream, so the channel gets none. It is masked on the way."""

    def __init__(self, lexicon: Lexicon, epoch: int, by: str, *, is_older: bool) -> None:
        self.lexicon, self.epoch, self.by, self.is_older = lexicon, epoch, by, is_older
        self.keys, self.archive = ChannelKeys(lexicon.store, lexicon.name), ChunkStore(lexicon.store, lexicon.channel)
        self.releases = Releases(lexicon)
        self._kinds = {kind.name: kind(lexicon) for kind in KINDS}
        self._restored = {name: set[str]() for name in self._kinds}
        self._unwanted_releases = set(self.releases.all())
        self._pinned: str | None = None
        self._delivered: frames.DeliveredFrame | None = None
        self._lacks_text, self._taken_at = False, 0.0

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
            case frames.NamesFrame(verdicts=verdicts):
                later = [name for name in self.lexicon.names.after(0).verdicts if name not in verdicts]
                self.lexicon.names.remember(dict.fromkeys(later) | verdicts)
            case frames.MomentFrame(at=at):
                self._taken_at = at
            case frames.KeyFrame():
                self.keys.add(frame)
            case frames.OlderTermsFrame(terms=terms):
                terms = masked_terms(terms)
                for evidence in (term.evidence for term in terms.values() if term.evidence):
                    # Until an archive follows. And with no panes, a window would retract what only a preview promoted.
                    self._lacks_text, evidence.preview_support = True, 0
                self._take_records("terms", terms)
            case frames.OlderAliasesFrame(aliases=aliases):
                self._take_records("aliases", {alias_key(*alias.names): masked_alias(alias) for alias in aliases})
            case frames.OlderReleaseFrame(channel, release, pinned, entries, pairs):
                self._take_release(frames.ReleaseFrame(channel, release, pinned, {"terms": entries, "aliases": pairs}))
            case frames.OlderArchiveFrame(chunks=chunks):
                stored = [StoredChunk(ChunkInfo(serial, day, size), packed) for serial, day, size, packed in chunks]
                add_converted_chunks(self.archive, self.epoch, stored, Pseudonyms(self.keys.stream))
                self._lacks_text = frame.is_partial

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
        elif not releases.delivered():
            # In format 1 the IK file followed the live lexicon.
            releases.deliver(list(releases.entries(None)))

    def _finish_stream(self) -> None:
        state = new_edition() | ({"partial": 1} if self._lacks_text else {})
        if self.is_older and (chunks := self.archive.index()):
            merge_small_chunks(self.archive, self.epoch, chunks)
            state["restored_through_day"] = max(chunk.day for chunk in chunks)
        self.archive.write(self.epoch, state=state)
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
