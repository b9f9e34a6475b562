"""Regular expressions that are compiled when first used."""

import re
from typing import AnyStr, cast


def lazy_pattern(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """For a module's constant. A range of Han characters takes milliseconds to compile, and most commands use few."""
    return cast(re.Pattern[AnyStr], _LazyPattern(pattern, flags))


class _LazyPattern:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self._pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> object:
        # Python comes here only for an attribute that is not yet set.
        setattr(self, name, value := getattr(re.compile(self._pattern, self._flags), name))
        return value
