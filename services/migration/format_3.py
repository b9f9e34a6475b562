"""From format 2 to 3: personal data is masked, authors get pseudonyms, chunks are merged and decisions are indexed.

Each step knows what it has converted already, so it can be repeated. Older backups are converted by the same functions.
"""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from shengci.alias_discovery import only_fitting
from shengci.lexicon.folding import fold
from shengci.lexicon.personal import MASK, masked
from shengci.lexicon.terms import Entry, Term
from shengci.miner.aliases import promoted_aliases
from shengci.miner.evidence import MinedTerm
from shengci.miner.rows import Row
from shengci.miner.trends.chunks import Chunk, Column, Dating, author_number
from shengci.services.archive.chunk_store import UNDATED, ChunkStore, StoredChunk, index_entry, new_edition
from shengci.services.archive.trimming import calendar_of, merge_small_chunks, stored_chunk
from shengci.services.ingest.dead_letters import read_dead_letters
from shengci.services.ingest.masking import Pseudonyms, masked_letters
from shengci.services.lexicon_store.decisions.aliases import Aliases, StoredAlias
from shengci.services.lexicon_store.decisions.kinds import KINDS
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import Change, StoredTerm
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn
from shengci.services.records.times import is_unset
from shengci.services.search.seen_queries import SeenQueries
from shengci.services.settings import Channel
from shengci.services.store.connection import Store
from shengci.services.windows.applying import Updates, plan_name
from shengci.services.windows.jobs import JobQueue, Result
from shengci.services.windows.keys import JOB_GROUP, StreamKeys
from shengci.services.windows.panes import pack, pane_names, read_batches
from shengci.services.windows.pausing import Pause

_FIRST_DAY = date(1970, 1, 1).toordinal()
_CUT_OFF = re.compile(
    r"^[.\- ]?\d{3,4}[.\- ]\d{4}(?![\d.元])|(?<!\d)(?:1[3-9]\d[.\- ]\d{4}[.\- ]?|\d{1,4}(?:栋|幢|号楼|单元))\d{0,3}$"
)
"""An example may start or end inside a phone number or an address."""


def migrate_channel(store: Store, channel: Channel) -> None:
    keys, lexicon, chunks = StreamKeys(store, channel.name), Lexicon(store, channel), ChunkStore(store, channel)
    with Pause(store, channel.name).of_mining() as epoch:
        # Another process may have finished meanwhile, and its workers may be running.
        if store.check() >= 3:
            return
        pseudonyms = Pseudonyms(keys)
        _convert_panes(keys, pseudonyms)
        _convert_jobs(keys)
        _convert_results(keys, lexicon)
        _mask_dead_letters(keys, pseudonyms, channel.author_field)
        _mask_lexicon(lexicon)
        _note_origins(lexicon)
        _index_decisions(lexicon)
        # Format 2 found the terms that people had made active in the change log. Now all are counted once more.
        keys.redis.hdel(lexicon.key("meta"), "tallied_version", "tallied_serial")
        _mask_queries(SeenQueries(store, channel.name))
        for stored in chunks.read([info for info in chunks.index() if not info.texts]):
            _lengthen_entries(chunks, stored, store.key(channel.name, "history:serials"))
            add_converted_chunks(chunks, epoch, stored, pseudonyms, replacing=True)
        merge_small_chunks(chunks, epoch, chunks.index())
        _note_dropped_days(chunks, epoch, store.key(channel.name, "history:"))


def mask_examples(terms: Sequence[Term | MinedTerm]) -> None:
    examples = masked([example for term in terms for example in term.examples])
    clean = (_CUT_OFF.sub(lambda cut: MASK * len(cut[0]), example) for example in examples)
    for term in terms:
        term.examples = tuple(islice(clean, len(term.examples)))


def masked_terms(terms: Mapping[str, StoredTerm]) -> dict[str, StoredTerm]:
    """Without the mined terms that are themselves personal data, such as part of a WeChat id."""
    copies = msgspec.msgpack.decode(pack(terms), type=dict[str, StoredTerm])
    mask_examples([stored.evidence.term for stored in copies.values() if stored.evidence])

    for key, stored in list(copies.items()):
        if stored.evidence and (mined := stored.evidence.term).examples:
            # An erasure finds an example by its term, so one in which the term is masked could never be erased.
            mined.examples = tuple(example for example in mined.examples if key in fold(example))
            if not (mined.examples or stored.decisions) and any(map(str.isdecimal, key)):
                del copies[key]
    return copies


def converted_aliases(stored: Mapping[str, StoredAlias]) -> dict[str, StoredAlias | None]:
    """Masked, and judged by today's rules. None for a pair that is to go."""
    evidence = {key: alias.evidence for key, alias in stored.items() if alias.evidence}
    wrong = only_fitting(evidence)
    standing = promoted_aliases({key: pair for key, pair in evidence.items() if key not in wrong})
    judged = {key: replace(alias, promoted=alias.promoted and key in standing) for key, alias in stored.items()}
    return {
        key: replace(alias, evidence=None).decided(alias.decisions) if key in wrong else _masked_alias(alias)
        for key, alias in judged.items()
    }


def _masked_alias(alias: StoredAlias) -> StoredAlias | None:
    """None for a mined pair of which one name is personal data."""
    if not (pair := alias.evidence):
        return alias
    [example] = masked([pair.example])
    is_personal = any(name in pair.example and name not in example for name in pair.names)
    return None if is_personal and not alias.decisions else replace(alias, evidence=replace(pair, example=example))


def add_converted_chunks(
    chunks: ChunkStore, epoch: int, old: Sequence[StoredChunk], pseudonyms: Pseudonyms, *, replacing: bool = False
) -> None:
    opened = [Chunk.unpack(each.packed) for each in old]
    texts = iter(masked([text for chunk in opened for text in chunk.texts]))
    converted = [
        (each.info.serial, part)
        for each, chunk in zip(old, opened, strict=True)
        for part in _converted(chunk, list(islice(texts, len(chunk))), pseudonyms)
    ]
    chunks.write(
        epoch,
        removed=[each.info for each in old] if replacing else [],
        added=[stored_chunk(chunk, serial) for serial, chunk in converted],
        calendar=calendar_of(chunk for _, chunk in converted),
        state=new_edition(),
    )


def _converted(chunk: Chunk, texts: list[str], pseudonyms: Pseudonyms) -> Iterator[Chunk]:
    """Dated and undated lines shared a chunk, and an author was a CRC-32."""
    columns = chunk.columns.copy()
    columns[Column.AUTHOR] = [
        crc and author_number(pseudonyms.first_part(crc)) for crc in columns[Column.AUTHOR].tolist()
    ]
    whole, is_dated = Chunk.of(chunk.day, texts, columns), columns[Column.DATING] == Dating.OWN
    return (whole.where(some) for some in (is_dated, ~is_dated) if np.any(some))


def _lengthen_entries(chunks: ChunkStore, old: Sequence[StoredChunk], index: str) -> None:
    """An entry of the index had only its first three fields. The others get their defaults."""
    rewriting = chunks.redis.pipeline(transaction=True)
    for info, _ in old:
        rewriting.zrem(index, index_entry(info[:3])).zadd(index, {index_entry(info): info.serial})
    rewriting.execute()


def _note_dropped_days(chunks: ChunkStore, epoch: int, prefix: str) -> None:
    """Format 2 knew only the last day that it had dropped."""
    if last := int(chunks.redis.hget(prefix + "state", "dropped_day") or 0):
        chunks.write(epoch, cut_days=[UNDATED, *range(_FIRST_DAY, last + 1)])
    chunks.redis.hdel(prefix + "state", "dropped_day")
    chunks.redis.unlink(prefix + "days")


def _convert_panes(keys: StreamKeys, pseudonyms: Pseudonyms) -> None:
    """A row was four values, with minus the time of reading for a file's row that had no date."""
    now = time.time()
    for name, place, batch in read_batches(keys, pane_names(keys)):
        old = msgspec.msgpack.decode(batch)
        if old and len(old[0]) == 4:
            rows = [
                Row(None, text, pseudonyms[author], count, -ts if ts < 0 else now, ts < 0)
                if is_unset(ts)
                else Row(ts, text, pseudonyms[author], count)
                for (ts, _, author, count), text in zip(old, masked([row[1] for row in old]), strict=True)
            ]
            keys.redis.lset(keys[name], place, pack(rows))


def _convert_jobs(keys: StreamKeys) -> None:
    """Format 1 queued a large hop as several jobs, each for a share of its texts. Now the last of them mines it all."""

    def converted(job: dict[str, Any]) -> bytes:
        is_last = job.pop("part", 0) + 1 >= job.pop("parts", 1)
        return msgspec.json.encode(job if is_last else job | {"first": job["last"] + 1, "preview": True})

    for job_id, fields in keys.redis.xrange(keys["jobs"]):
        if (job := msgspec.json.decode(fields[b"job"])).get("parts", 1) > 1:
            requeued = keys.redis.pipeline(transaction=True).xadd(keys["jobs"], {"job": converted(job)})
            requeued.xack(keys["jobs"], JOB_GROUP, job_id).xdel(keys["jobs"], job_id).execute()
    # A parked job was known by its first pane and its share.
    if parked := {name: job for name, job in keys.redis.hgetall(keys["parked"]).items() if b"." in name}:
        jobs, sizes = list(map(msgspec.json.decode, parked.values())), Counter[int]()
        for job in jobs:
            sizes[job["first"]] += job["size"]
        whole = {job["first"]: converted(job | {"parts": 1, "size": sizes[job["first"]]}) for job in jobs}
        keys.redis.pipeline(transaction=True).hdel(keys["parked"], *parked).hset(
            keys["parked"], mapping=whole
        ).execute()


def _convert_results(keys: StreamKeys, lexicon: Lexicon) -> None:
    """A result was a list of terms."""
    for job in (queue := JobQueue(keys)).finished():
        with suppress(msgspec.ValidationError):
            if packed := keys.redis.get(queue.result_key(job)):
                mask_examples(terms := msgspec.msgpack.decode(packed, type=list[Term]))
                keys.redis.set(queue.result_key(job), pack(Result(terms)))
        plan = lexicon.key(plan_name(job))
        for place, packed in enumerate(keys.redis.lrange(plan, 0, -1)):
            part = msgspec.msgpack.decode(packed, type=Updates)
            mask_examples([evidence.term for _, evidence in part if evidence])
            keys.redis.lset(plan, place, pack(part))


def _mask_dead_letters(keys: StreamKeys, pseudonyms: Pseudonyms, author_field: str | None) -> None:
    """A stream's entries cannot be changed, so it is written anew."""
    letters, unfinished = read_dead_letters(keys), keys["dead:masked"]
    keys.redis.unlink(unfinished)
    for letter_id, letter in letters:
        keys.redis.xadd(unfinished, {"letter": pack(masked_letters([letter], pseudonyms, author_field)[0])}, letter_id)
    if keys.redis.exists(unfinished):
        keys.redis.rename(unfinished, keys["dead"])


def _mask_lexicon(lexicon: Lexicon) -> None:
    def rewrite(some: list[str], turn: Turn) -> None:
        new = masked_terms(old := lexicon.get(some))
        lexicon.names.remove(old.keys() - new.keys())
        for key, stored in old.items():
            if stored != new.get(key):
                turn.put(key, stored, new.get(key))
            if key not in new and stored.state == "active":
                turn.log(key, Change("retracted", Entry(stored.entry.text, "candidate"), time.time()))

    terms = (key for key, _ in lexicon.terms())
    while some := list(islice(terms, TERMS_AT_ONCE)):
        lexicon.write(partial(rewrite, some))
    lexicon.names.remove(_personal(list(lexicon.names.after(0).verdicts)))
    Aliases(lexicon).change(converted_aliases)


def _note_origins(lexicon: Lexicon) -> None:
    """The entries that readers load did not say where a term is from, so a list would count as given singly."""
    live = ((key, pack(stored.entry)) for key, stored in lexicon.terms() if stored.state != "candidate")
    while some := dict(islice(live, TERMS_AT_ONCE)):
        lexicon.redis.hset(lexicon.key("entries"), mapping=some)


def _index_decisions(lexicon: Lexicon) -> None:
    for kind in (each(lexicon) for each in KINDS):
        decided = ((key, record.decisions[-1].at) for key, record in kind.scan() if record.decisions)
        while some := dict(islice(decided, TERMS_AT_ONCE)):
            lexicon.redis.zadd(lexicon.key(kind.index), some)


def _mask_queries(seen: SeenQueries) -> None:
    seen.add(personal := _personal(seen.all()))
    seen.remove(personal)


def _personal(texts: list[str]) -> list[str]:
    return [text for text, clean in zip(texts, masked(texts), strict=True) if text != clean]
