"""Writing a backup."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from shengci.core.errors import ShengciError
from shengci.services.backup import frames
from shengci.services.backup.channel_keys import ChannelKeys
from shengci.services.backup.file import FORMAT_VERSION, write_frames
from shengci.services.backup.frames import Frame
from shengci.services.backup.older import AnyFrame, OlderTermsFrame, in_format_2
from shengci.services.lexicon_store.decisions.kinds import KINDS
from shengci.services.lexicon_store.lexicon import Lexicon, LexiconLostError
from shengci.services.lexicon_store.releases import Releases
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE
from shengci.services.windows.pausing import Pause
from shengci.services.windows.progress import redis_time


def write_backup(lexicons: Sequence[Lexicon], path: Path) -> dict[str, int]:
    """Returns each channel's number of terms."""
    for lexicon in lexicons:
        # What Redis has after a loss must not replace the backup that would mend it.
        if lexicon.lineage().is_lost():
            raise LexiconLostError(lexicon.name)
        if lexicon.is_being_restored():
            raise ShengciError(f"A restore of {lexicon.name} is running or was cut short: wait, or restore it again.")
    # A backup before an upgrade leaves Redis as it is, and holds what the older release would have saved.
    is_older, counts = lexicons[0].store.format < 3, Counter[str]()

    def counted() -> Generator[AnyFrame, None, None]:
        for lexicon in lexicons:
            for frame in in_format_2(_of_lexicon(lexicon), lexicon) if is_older else _of_channel(lexicon):
                match frame:
                    case frames.RecordsFrame(_, "terms", terms) | OlderTermsFrame(_, terms):
                        counts[frame.channel] += len(terms)
                yield frame

    # Closing it ends a pause at once if the file cannot be written.
    with closing(counted()) as everything:
        write_frames(path, everything, 2 if is_older else FORMAT_VERSION)
    return dict(counts)


def _of_channel(lexicon: Lexicon) -> Iterator[Frame]:
    """Mining waits throughout, so that terms, archive and panes agree. Ingest waits only for its own keys."""
    keys, pause = ChannelKeys(lexicon.store, lexicon.name), Pause(lexicon.store, lexicon.name)
    with pause.of_mining():
        yield from _of_lexicon(lexicon)
        verdicts = lexicon.names.after(0).verdicts
        yield frames.NamesFrame(lexicon.name, verdicts, lexicon.names.uses(list(verdicts)))
        yield from keys.frames(keys.written_by_mining())
        with pause.of_ingest():
            yield frames.MomentFrame(lexicon.name, redis_time(keys.stream))
            yield from keys.frames(keys.written_by_ingest())


def _of_lexicon(lexicon: Lexicon) -> Iterator[Frame]:
    channel, releases = lexicon.name, Releases(lexicon)
    for kind in KINDS:
        records = kind(lexicon).scan()
        # Even an empty lexicon has a frame, so that restoring it empties the channel.
        yield frames.RecordsFrame(channel, kind.name, dict(islice(records, TERMS_AT_ONCE)))
        while some := dict(islice(records, TERMS_AT_ONCE)):
            yield frames.RecordsFrame(channel, kind.name, some)
    pinned = releases.pinned()
    for release in releases.all():
        yield frames.ReleaseFrame(channel, release, release == pinned, releases.contents(release.name))
    yield frames.DeliveredFrame(channel, releases.delivered_entries(), releases.is_paused())
