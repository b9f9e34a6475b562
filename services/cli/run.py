"""`shengci run`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shengci.core.errors import ShengciError
from shengci.services.cli import inputs
from shengci.services.cli.options import ChannelName
from shengci.services.cli.place import Place
from shengci.services.cli.printing import progress


def run(
    place: Place,
    files: Annotated[list[Path] | None, Argument(help="Files or folders to ingest; - is standard input.")] = None,
    once: Annotated[bool, Option("--once", help="End when the input is mined and published.")] = False,
    baseline: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A catalogue that is already known, and so is no news.")
    ] = None,
    channel: ChannelName = None,
    window: Annotated[str | None, Option(help="How much time is mined together.", show_default="7d")] = None,
    hop: Annotated[
        str | None, Option(help="How often new text is mined.", show_default="1m; with --once, half the window")
    ] = None,
    role: Annotated[list[str] | None, Option(help="ingest, mine, tag or serve.", show_default="all")] = None,
    kafka: Annotated[str | None, Option(metavar="HOST:PORT", help="Kafka's bootstrap servers.")] = None,
    topic: Annotated[list[str] | None, Option(metavar="CHANNEL=TOPIC", help="A topic to read.")] = None,
    algorithm: Annotated[str | None, Option(help="ranked, mc or fpc.", show_default="ranked")] = None,
    min_support: Annotated[int | None, Option(help="The fewest texts for a term.", show_default="3")] = None,
    known: Annotated[list[Path] | None, Option(help="A dictionary of words that are not news.")] = None,
    review: Annotated[bool, Option("--review", help="Promote only what a person approves.")] = False,
    field: inputs.TextField = None,
    ts_field: inputs.TimeField = None,
    year: inputs.Year = None,
    date_order: inputs.DayOrder = None,
    brand_field: inputs.BrandField = None,
    category_field: inputs.CategoryField = None,
    encoding: Annotated[str | None, Option(help="The files' encoding.")] = None,
    host: Annotated[str | None, Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, Option(show_default="8470; without the serve role, the next free one")] = None,
) -> None:
    """Run the stream: ingest text, mine windows, tag messages, and serve the lexicon."""

    from shengci.services import supervisor
    from shengci.services.files.reader import expand
    from shengci.services.monitoring.logs import format_logs
    from shengci.services.settings import with_topics

    settings = place.settings(
        once=once or None,
        channel=channel,
        window=window,
        hop=hop,
        roles=role,
        kafka=kafka,
        algorithm=algorithm,
        min_support=min_support,
        known=known,
        review=review or None,
        text_field=inputs.joined(field),
        ts_field=ts_field,
        year=year,
        date_order=date_order,
        brand_field=brand_field,
        category_field=category_field,
        encoding=encoding,
        host=host,
        port=port,
    )
    settings = with_topics(settings, topic or [])
    paths, known_files = expand(files or ()), expand(baseline or ())
    if not all(path.is_file() for path in known_files):
        raise ShengciError("A baseline must be a file, not a pipe, to be known at the next start: save it first.")
    if settings.log_format == "json" or not settings.once:
        format_logs(as_json=settings.log_format == "json")
    with progress(shown=settings.once) as show:
        supervisor.run(settings, paths, baseline=known_files, report=show)
