"""Options that several commands share. None means "not given", so that variables and the file apply."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option, Typer

Config = Annotated[Path | None, Option(help="A TOML file of settings.")]
ChannelName = Annotated[str | None, Option("--channel", help="The kind of text.", show_default="product")]
OneChannel = Annotated[str | None, Option("--channel", help="Only this channel.", show_default="all")]
By = Annotated[str | None, Option(envvar="SHENGCI_BY", help="Who decides.", show_default="your login name")]
StateName = Literal["active", "candidate", "rejected", "all"]
States = Annotated[StateName, Option("--state")]
RowFormat = Annotated[Literal["table", "tsv", "csv", "jsonl"], Option("--format")]
RecordFormat = Annotated[Literal["table", "jsonl"], Option("--format")]


class Commands(Typer):
    """A group of commands, each of which may take `place: Place` instead of listing the options that a Place holds."""

    def command(self, name: str | None = None, **options: Any) -> Callable[[Any], Any]:
        register = super().command(name, **options)
        return lambda function: register(_with_place_options(function))


def _with_place_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads the options from a signature, so this gives it one that ends in the fields of the Place.

    A command may declare one of them itself, such as `channel: OneChannel`. Its Place then has None there.
    """
    own = dict(signature(command).parameters)
    if not (place := own.pop("place", None)):
        return command
    shared = {
        name: option.replace(kind=Parameter.KEYWORD_ONLY)
        for name, option in signature(place.annotation).parameters.items()
        if name not in own
    }

    @wraps(command)
    def run(**given: object) -> None:
        fields = {name: given.pop(name) for name in shared}
        command(place=place.annotation(**fields), **given)

    run.__signature__ = Signature([*own.values(), *shared.values()])  # type: ignore[attr-defined]
    return run
