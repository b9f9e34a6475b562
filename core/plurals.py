"""Counts in English sentences."""


def number_of(count: int, noun: str, plural: str = "") -> str:
    """Such as `1 text` and `1,200 texts`. Give the `plural` if adding an s does not make it."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
