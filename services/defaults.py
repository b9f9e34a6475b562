"""The defaults that commands need even when they have no settings to load. Light to import: no pydantic."""

DEFAULT_ZONE = "Asia/Shanghai"

_MODELS = {"product": ("commerce",), "social": ("general", "org", "music")}


def default_models(channel: str) -> tuple[str, ...]:
    return _MODELS.get(channel, ("commerce", "org", "music"))
