"""Groups of names as a Solr synonym file, which OpenSearch and Elasticsearch load."""

import re
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from shengci.lexicon.formats import LeftOut

_SYNTAX = re.compile(r"[\\,#]|=(?=>)")
_STOP_WORD = re.compile(
    "an?|and|are|as|at|be|but|by|for|if|in|into|is|it|not?|of|on|or|such|that|the|their|then|there|these|they|this|to"
    "|was|will|with"
)


class OneWay(msgspec.Struct, frozen=True, gc=False):
    """An alias in one direction: a search for `typed` also accepts `finds`, but not the other way round."""

    typed: str
    finds: str

    def __iter__(self) -> Iterator[str]:
        return iter((self.typed, self.finds))


def synonym_lines(groups: Iterable[Sequence[str] | OneWay], left_out: list[LeftOut]) -> Iterator[str]:
    """An engine refuses the whole file if its analyzer drops a word of a name, and IK drops English stop words."""
    for names in groups:
        if lost := [name for name in names if any(map(_STOP_WORD.fullmatch, re.findall("[a-z]+", name.lower())))]:
            left_out.append(LeftOut(lost[0], "it holds a stop word of IK, so the engine would refuse the file"))
        else:
            written = [_SYNTAX.sub(r"\\\g<0>", name) for name in names]
            # The engine replaces what is left of the arrow, so it stands on the right too.
            yield f"{written[0]} => " * isinstance(names, OneWay) + ",".join(written)
