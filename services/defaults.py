"""The defaults that commands need even when they have no settings to load. Light to import: no pydantic."""

from zoneinfo import ZoneInfo

from shengci.core.errors import ShengciError

DEFAULT_ZONE = "Asia/Shanghai"

_MODELS = {"product": ("commerce",), "social": ("general", "org", "music", "commerce")}


def default_models(channel: str) -> tuple[str, ...]:
    return _MODELS.get(channel, ("commerce", "org", "music"))


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ShengciError(f"There is no time zone {name!r}; name one such as {DEFAULT_ZONE} or UTC.") from None
