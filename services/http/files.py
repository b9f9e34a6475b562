"""Routes for a file of texts: storing it as `shengci run --once FILE` does, and how far mining has come."""

import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Query, Response

from shengci.core.columns import DateOrder
from shengci.core.errors import ShengciError
from shengci.services.files.layout import FileLayout
from shengci.services.files.reader import read_in_bulk
from shengci.services.http.uploads import ColumnName, Encoding, Layouts, gunzipped, layouts_of, uploaded
from shengci.services.http.wire import AllChannels, ChannelName, Existing, body_up_to, reply, shapes
from shengci.services.ingest.file_ingest import FileIngest
from shengci.services.ingest.inbox import BacklogFullError
from shengci.services.records.decoder import RecordDecoder
from shengci.services.settings import Channel, Settings
from shengci.services.windows.progress import Progress

MAX_FILE_BYTES = 64 * 10**6

router = APIRouter(prefix="/api/channels/{channel}", tags=["texts"])


class StoredFile(msgspec.Struct):
    """Of its `texts`, some may be `repeated` from earlier files. `unreadable` rows are dead letters."""

    texts: int
    repeated: int
    unreadable: int
    windows: int
    layouts: list[FileLayout]


class Mining(msgspec.Struct):
    """The `windows` that wait to be mined, and those that failed and are `parked`."""

    windows: int
    parked: int


@dataclass
class Upload:
    """A file of texts, and what a person has chosen instead of the layout that its cells show."""

    body: Annotated[bytes, Depends(partial(body_up_to, MAX_FILE_BYTES))]
    name: Annotated[str, Query(max_length=255, description="The file's, for its suffix.")] = ""
    field: Annotated[
        list[str] | None, Query(max_length=20, description="The text's column. Repeat it for several.")
    ] = None
    ts_field: Annotated[list[str] | None, Query(max_length=2, description="The time's column, or none.")] = None
    author_field: ColumnName = None
    year: Annotated[int | None, Query(ge=1971, le=2199, description="For dates with no year.")] = None
    date_order: Annotated[DateOrder | None, Query(description="For dates such as 01/05/2026.")] = None
    encoding: Encoding = None

    def applied(self, channel: Channel) -> Channel:
        columns = {"text_field": ",".join(self.field or ())[:1000], "ts_field": ",".join(self.ts_field or ())[:1000]}
        chosen = columns | {"author_field": self.author_field, "year": self.year, "date_order": self.date_order}
        # A file may span years, and at a stream's short hop each quarter of an hour in it would be a job.
        hops = dict.fromkeys(("hop", "history_hop"), max(channel.hop, channel.window / 2))
        return channel.model_copy(update=hops | {name: value for name, value in chosen.items() if value})

    def saved(self) -> AbstractContextManager[Path]:
        suffix = re.search(r"\.([a-z0-9]{1,8})$", self.name.lower().removesuffix(".gz"))
        return uploaded(gunzipped(self.body), suffix[1] if suffix else "txt", command="shengci run")

    def layouts(self, path: Path, channel: str, settings: Settings) -> Layouts:
        decoder = RecordDecoder.of(self.applied(settings.for_channel(channel)), settings.zone)
        encoding = self.encoding or settings.encoding
        return layouts_of(lambda layouts: read_in_bulk(path, decoder, encoding=encoding, layouts=layouts))


@router.post("/files/layout", **shapes(Layouts, body=bytes))
def show_layout(channel: ChannelName, channels: AllChannels, upload: Annotated[Upload, Depends()]) -> Response:
    """How a file of texts would be read: its columns, a few rows, and what would be passed over. Nothing is stored."""
    with upload.saved() as path:
        return reply(upload.layouts(path, channel, channels.runtime.settings))


@router.post("/files", **shapes(StoredFile, body=bytes))
def post_file(channel: ChannelName, channels: AllChannels, upload: Annotated[Upload, Depends()]) -> Response:
    """Store a file's texts, and mine them at once. Each record counts once, so it is safe to send a file again."""
    settings = upload.applied(channels.to_write(channel).lexicon.channel)
    with upload.saved() as path:
        # A fault anywhere in the file is found before any of it is stored.
        layouts = upload.layouts(path, channel, channels.runtime.settings).layouts
        texts = sum(each.texts for each in layouts)
        if cause := layouts[-1].question or next((row for each in layouts for row in each.bad_rows if not texts), None):
            raise ShengciError(f"{path}: {cause.detail}", code=cause.code, values=tuple(cause.values))
        if not (texts or layouts[0].format == "json"):
            raise ShengciError(f"{path} holds no text.", code="no_text")
        ingest = FileIngest(channels.runtime, settings, [path], encoding=upload.encoding)
        while not ingest.done:
            if not ingest.inbox.has_room() or channels.runtime.stopping.is_set():
                raise BacklogFullError(
                    f"Channel {channel} is full until mining catches up: send this again.", code="backlog_full"
                )
            ingest.step()
    unreadable, windows = sum(each.unreadable for each in layouts), Progress.read(ingest.inbox.keys).pending_jobs
    return reply(StoredFile(texts, ingest.repeated, unreadable, windows, layouts))


@router.get("/progress", **shapes(Mining))
def show_progress(served: Existing) -> Response:
    progress = Progress.read(served.inbox.keys)
    return reply(Mining(progress.pending_jobs, progress.parked_jobs))
