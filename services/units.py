"""Durations and sizes as people write them."""

import re

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


def _quantity(value: object, units: dict[str, int], examples: str) -> float:
    match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([a-z]*)", str(value).strip().lower())
    if match is None or match[2] not in units:
        raise ValueError(f"write a number and a unit, such as {examples}")
    return float(match[1]) * units[match[2]]


def parse_duration(value: object) -> float:
    """Seconds."""
    return _quantity(value, _SECONDS, "30s, 15m, 12h or 7d")


def parse_size(value: object) -> int:
    """Bytes."""
    return int(_quantity(value, _BYTES, "500KB, 32MB or 2GB"))
