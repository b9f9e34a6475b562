import json
import uuid
from collections import Counter
from datetime import date

import numpy as np
import pytest

from shengci.services.archive.loading import current_archive
from shengci.services.ingest.file_ingest import FileIngest
from shengci.services.ingest.inbox import Inbox
from shengci.services.operations import Operations
from shengci.services.records.decoder import Record
from shengci.services.runtime import Runtime
from shengci.services.settings import load_settings
from shengci.services.windows.keys import FILE_PANES
from shengci.services.windows.mine_worker import ChannelMiner
from shengci.services.windows.panes import read_rows, sealed_panes
from shengci.services.windows.progress import Progress
from shengci.services.windows.sealing import Sealer


class Stream:
    """One channel's parts, in this process, on the real Redis."""

    def __init__(self, store, **flags):
        settings = load_settings(**{"window": "3d", "hop": "1d", "algorithm": "mc", "models": ()} | flags)
        self.runtime = Runtime(settings, store)
        self.channel = settings.for_channel("product")
        self.inbox = Inbox(self.runtime, self.channel)
        self.sealer = Sealer(self.runtime, self.channel)
        self.miner = ChannelMiner(self.runtime, self.channel)
        self.keys = self.inbox.keys

    @property
    def progress(self):
        return Progress.read(self.keys)

    def rows(self):
        self.sealer.seal_live()
        self.sealer.flush(FILE_PANES)
        return [row for chunk in read_rows(self.keys, sealed_panes(self.keys)) for row in chunk]

    def read(self, *paths, **options):
        ingest = FileIngest(self.runtime, self.channel, paths, **options)
        while not ingest.done:
            ingest.step()
        return ingest

    def read_and_mine(self, *paths, **options):
        ingest = self.read(*paths, **options)
        self.mine_all()
        return ingest

    def post_and_mine(self, texts, ts):
        self.inbox.post([Record(text, ts) for text in texts], uuid.uuid4().hex)
        self.sealer.seal_live()
        self.mine_all()

    def terms(self):
        return dict(self.miner.lexicon.terms())

    def status(self):
        return next(Operations(self.runtime, [self.channel.name]).status())

    def archived(self):
        """How many copies the archive holds of each text on each day; the day is None for an undated file's row."""
        with current_archive(self.runtime.store, self.channel) as (archive, _):
            kept = np.flatnonzero(archive.lines["kept"])
            copies = Counter()
            for text, line in zip(archive.corpus(kept).texts, archive.lines[kept], strict=True):
                copies[text, str(date.fromordinal(line["day"])) if line["dated"] else None] += int(line["count"])
        return copies

    def mine_all(self):
        while self.work():
            pass

    def work(self):
        had_job = self.miner.mine_next()
        self.miner.commit_ready()
        return had_job


@pytest.fixture
def stream(store):
    return lambda **flags: Stream(store, **flags)


@pytest.fixture
def jsonl(tmp_path):
    """Writes dicts, or pairs of a text and its time, as a new file."""

    def write(rows):
        objects = (row if isinstance(row, dict) else {"text": row[0], "ts": row[1]} for row in rows)
        path = tmp_path / f"{uuid.uuid4().hex}.jsonl"
        path.write_text("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in objects), "utf-8")
        return path

    return write


@pytest.fixture
def channel():
    return f"c{uuid.uuid4().hex[:8]}"


@pytest.fixture
def api(service, channel):
    with service.api(channel) as client:
        yield client
