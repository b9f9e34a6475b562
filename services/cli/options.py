"""Options that several commands share. None means "not given", so that variables and the file apply."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

Config = Annotated[Path | None, Option(help="A TOML file of settings.")]
RedisUrl = Annotated[str | None, Option("--redis", metavar="URL", help="Your Redis; else the embedded server.")]
DataDir = Annotated[Path | None, Option(help="The embedded server's folder.", show_default="shengci-data")]
ChannelName = Annotated[str | None, Option("--channel", help="The kind of text.", show_default="product")]
OneChannel = Annotated[str | None, Option("--channel", help="Only this channel.", show_default="all")]
By = Annotated[str | None, Option(envvar="SHENGCI_BY", help="Who decides.", show_default="your login name")]
StateName = Literal["active", "candidate", "rejected", "all"]
States = Annotated[StateName, Option("--state")]
RowFormat = Annotated[Literal["table", "tsv", "csv", "jsonl"], Option("--format")]
