"""Backups of formats 1 and 2: their frames, and turning them into the present ones and back."""

from collections.abc import Iterable, Iterator

import msgspec

from shengci.lexicon.terms import Entry
from shengci.miner.aliases import alias_key
from shengci.miner.trends.retention import ChunkInfo
from shengci.services.archive.chunk_store import ChunkStore, StoredChunk
from shengci.services.archive.trimming import merge_small_chunks
from shengci.services.backup.frames import DeliveredFrame, Frame, RecordsFrame, ReleaseFrame
from shengci.services.ingest.masking import Pseudonyms
from shengci.services.lexicon_store.decisions.aliases import Aliases, Pair, StoredAlias
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.lexicon_store.stored import Release, StoredTerm
from shengci.services.migration.format_3 import add_converted_chunks, converted_aliases, masked_terms
from shengci.services.windows.keys import StreamKeys


class OlderTermsFrame(msgspec.Struct, tag="terms"):
    channel: str
    terms: dict[str, StoredTerm]


class OlderReleaseFrame(msgspec.Struct, tag="release"):
    channel: str
    release: Release
    pinned: bool
    entries: list[Entry]
    aliases: list[Pair] = []


class OlderAliasesFrame(msgspec.Struct, tag="aliases"):
    channel: str
    aliases: list[StoredAlias]


class OlderArchiveFrame(msgspec.Struct, tag="archive"):
    """In format 2: some chunks, each with its serial number, day and size."""

    channel: str
    chunks: list[tuple[int, int, int, bytes]]
    is_partial: bool = False


AnyFrame = Frame | OlderTermsFrame | OlderReleaseFrame | OlderAliasesFrame | OlderArchiveFrame


def converted(backup: Iterable[AnyFrame], lexicon: Lexicon, epoch: int) -> Iterator[Frame]:
    """An older backup's lexicon, masked. Its archive is written on the way, and it has no stream.

    The frames of the present format pass unchanged.
    """
    archive, lacks_text, has_chunks = ChunkStore(lexicon.store, lexicon.channel), False, False
    active: dict[str, Entry] = {}
    has_delivery = Releases(lexicon).delivered() is not None
    for frame in backup:
        match frame:
            case OlderTermsFrame(channel, terms):
                terms = masked_terms(terms)
                for evidence in (term.evidence for term in terms.values() if term.evidence):
                    # Until an archive follows. And with no panes, a window would retract what only a preview promoted.
                    lacks_text, evidence.preview_support = True, 0
                active |= {key: term.entry for key, term in terms.items() if term.state == "active"}
                yield RecordsFrame(channel, "terms", terms)
            case OlderAliasesFrame(channel, aliases):
                stored_aliases = {alias_key(*each.names): each for each in aliases}
                yield RecordsFrame(channel, "aliases", converted_aliases(stored_aliases))
            case OlderReleaseFrame(channel, release, pinned, entries, pairs):
                yield ReleaseFrame(channel, release, pinned, {"terms": entries, "aliases": pairs})
            case OlderArchiveFrame(_, chunks, is_partial):
                stored = [StoredChunk(ChunkInfo(serial, day, size), packed) for serial, day, size, packed in chunks]
                add_converted_chunks(archive, epoch, stored, Pseudonyms(StreamKeys(lexicon.store, lexicon.name)))
                lacks_text, has_chunks = is_partial, True
            case _:
                has_delivery |= isinstance(frame, DeliveredFrame)
                yield frame
    if has_chunks and (infos := archive.index()):
        merge_small_chunks(archive, epoch, infos)
        archive.write(epoch, state={"restored_through_day": max(info.day for info in infos)})
    if lacks_text:
        archive.write(epoch, state={"partial": 1})
    if not has_delivery:
        # In format 1 the IK file followed the live lexicon.
        yield DeliveredFrame(lexicon.name, [active[key] for key in sorted(active)], paused=False)


def in_format_2(of_lexicon: Iterable[Frame], lexicon: Lexicon) -> Iterator[AnyFrame]:
    """A channel that is not yet migrated, in the frames that the older release reads."""
    for frame in of_lexicon:
        match frame:
            case RecordsFrame(channel, "terms", terms):
                yield OlderTermsFrame(channel, terms)
            case ReleaseFrame(channel, release, pinned, contents):
                yield OlderReleaseFrame(channel, release, pinned, contents["terms"], contents["aliases"])
            # In format 1 the IK file followed the live lexicon, which a restore then takes for what was delivered.
            case DeliveredFrame() if lexicon.store.format > 1:
                yield frame
    yield OlderAliasesFrame(lexicon.name, list(Aliases(lexicon).all().values()))
    archive = ChunkStore(lexicon.store, lexicon.channel)
    for stored in archive.read(archive.index()):
        chunks = [(info.serial, info.day, info.size, packed) for info, packed in stored]
        yield OlderArchiveFrame(lexicon.name, chunks, bool(archive.state().partial))
