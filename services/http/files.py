"""Routes for a file of texts: storing it as `shengci run --once FILE` does, and how far mining has come."""

import re
from collections import Counter
from functools import partial
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Query, Response

from shengci.core.errors import ShengciError
from shengci.services.files.source import BadRow
from shengci.services.http.uploads import Encoding, gunzipped, uploaded
from shengci.services.http.wire import AllChannels, ChannelName, Existing, body_up_to, reply, shapes
from shengci.services.ingest.file_ingest import FileIngest
from shengci.services.ingest.inbox import BacklogFullError
from shengci.services.windows.progress import Progress

MAX_FILE_BYTES = 64 * 10**6

router = APIRouter(prefix="/api/channels/{channel}", tags=["texts"])


class StoredFile(msgspec.Struct):
    """Of its `texts`, some may be `repeated` from earlier files. `unreadable` rows are dead letters."""

    texts: int
    repeated: int
    unreadable: int
    windows: int


class Mining(msgspec.Struct):
    """The `windows` that wait to be mined, and those that failed and are `parked`."""

    windows: int
    parked: int


@router.post("/files", **shapes(StoredFile, body=bytes))
def post_file(
    channel: ChannelName,
    channels: AllChannels,
    body: Annotated[bytes, Depends(partial(body_up_to, MAX_FILE_BYTES))],
    name: Annotated[str, Query(max_length=255, description="The file's, for its suffix.")] = "",
    field: Annotated[str | None, Query(max_length=255, description="The text's field or column.")] = None,
    encoding: Encoding = None,
) -> Response:
    """Store a file's texts, and mine them at once. Each record counts once, so it is safe to send a file again."""
    settings = channels.to_write(channel).lexicon.channel
    # A file may span years, and at a stream's short hop each quarter of an hour in it would be a job.
    hop = max(settings.hop, settings.window / 2)
    own = {"hop": hop, "history_hop": hop, "text_field": field or settings.text_field}
    suffix = re.search(r"\.([a-z0-9]{1,8})$", name.lower().removesuffix(".gz"))
    with uploaded(gunzipped(body), suffix[1] if suffix else "txt", command="shengci run") as path:
        ingest = FileIngest(channels.runtime, settings.model_copy(update=own), [path], encoding=encoding)
        # A fault anywhere in the file is found before any of it is stored.
        reasons = Counter(row.reason if isinstance(row, BadRow) else None for row in ingest.rows(path))
        if not (texts := reasons.pop(None, 0)):
            cause = next(iter(reasons), "it is empty")
            raise ShengciError(f"{path} holds no text that can be read: {cause}.", code=None if reasons else "no_text")
        while not ingest.done:
            if not ingest.inbox.has_room() or channels.runtime.stopping.is_set():
                raise BacklogFullError(
                    f"Channel {channel} is full until mining catches up: send this again.", code="backlog_full"
                )
            ingest.step()
    return reply(StoredFile(texts, ingest.repeated, reasons.total(), Progress.read(ingest.inbox.keys).pending_jobs))


@router.get("/progress", **shapes(Mining))
def show_progress(served: Existing) -> Response:
    progress = Progress.read(served.inbox.keys)
    return reply(Mining(progress.pending_jobs, progress.parked_jobs))
