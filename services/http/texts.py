"""Routes for texts: storing them to be mined, tagging, segmenting and erasing them."""

import secrets
from functools import partial
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Response

from shengci.core.errors import ShengciError
from shengci.lexicon.segmentation import segment
from shengci.recognizer.entities import Entity
from shengci.services.forgetting import Forget, Forgotten, forget
from shengci.services.http.scheduling import in_turns
from shengci.services.http.wire import MAX_BATCH, AllChannels, ChannelName, Existing, Loaded, json_body, reply, shapes
from shengci.services.records.decoder import Record, RecordDecoder, UnreadableError, each

router = APIRouter(prefix="/api/channels/{channel}", tags=["texts"])


class Messages(msgspec.Struct, forbid_unknown_fields=True):
    """Each is a text, an object with the channel's fields, or a change feed's message.

    A repeat of a `batch_id` within an hour is dropped.
    """

    texts: Annotated[list[str | dict[str, Any]], msgspec.Meta(min_length=1, max_length=MAX_BATCH)]
    batch_id: Annotated[str, msgspec.Meta(min_length=1, max_length=200)] | None = None


class Stored(msgspec.Struct):
    stored: int
    duplicate: bool


class Texts(msgspec.Struct, forbid_unknown_fields=True):
    texts: Annotated[list[str], msgspec.Meta(max_length=MAX_BATCH)]


class Tagged(msgspec.Struct):
    version: int
    entities: list[list[Entity]]


class Segmented(msgspec.Struct):
    version: int
    words: list[list[str]]


@router.post("/texts", **shapes(Stored, body=Messages))
def post_texts(channel: ChannelName, channels: AllChannels, body: Annotated[Messages, json_body(Messages)]) -> Response:
    """Store texts for mining, all or none. The reply comes once they are in Redis."""
    settings = channels.runtime.settings
    decoder, records = RecordDecoder.of(settings.for_channel(channel), settings.zone), list[Record]()
    for number, message in enumerate(body.texts):
        try:
            records += each(decoder.value(message))
        except UnreadableError as error:
            raise ShengciError(f"texts[{number}]: {error}. Nothing was stored.", code="request") from None
    is_new = channels.to_write(channel).inbox.post(records, body.batch_id or secrets.token_hex(16))
    return reply(Stored(len(records) * is_new, not is_new))


@router.post("/tag", **shapes(Tagged, body=Texts))
async def tag_texts(served: Loaded, body: Annotated[Texts, json_body(Texts)]) -> Response:
    """Each text's entities, by the channel's models and lexicon. Offsets are code points."""
    return reply({"version": served.version, "entities": await in_turns(f"tag {served.name}", body.texts, served.tag)})


@router.post("/segment", **shapes(Segmented, body=Texts))
async def segment_texts(served: Loaded, body: Annotated[Texts, json_body(Texts)]) -> Response:
    """Each text's words, by jieba's dictionary and the lexicon."""
    cut = partial(segment, snapshot=served.snapshot)
    return reply({"version": served.version, "words": await in_turns(f"segment {served.name}", body.texts, cut)})


@router.post("/forget", **shapes(Forgotten, body=Forget))
def forget_texts(served: Existing, body: Annotated[Forget, json_body(Forget)]) -> Response:
    """Erase an author's texts, or those that hold a word, and count terms again without them. It cannot be undone."""
    forgotten = forget(served.runtime, served.lexicon.channel, body)
    if not body.dry_run:
        served.runtime.store.erase_old_writes()
    return reply(forgotten)
