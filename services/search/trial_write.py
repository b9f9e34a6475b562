"""Proof that an index can be reindexed, by requests that the engine must permit and that change no document."""

from collections.abc import Iterator

import msgspec

from shengci.services.search.engine import SearchEngine, Shard
from shengci.services.search.layout import IndexLayout
from shengci.services.search.obstacles import VECTORS_REMEDY


def require_reindexable(engine: SearchEngine, layout: IndexLayout) -> None:
    require_whole_copies(engine, layout)
    for shard in layout.shards.values():
        copies = engine.copies(shard, engine.first_match(shard, {"match_all": {}}))
        # The engine parses the document, and only then finds that its version is not newer.
        if refusals := engine.write(shard, copies, version_type="external"):
            raise engine.document_error(shard, refusals[0])


def require_whole_copies(engine: SearchEngine, layout: IndexLayout) -> None:
    """That this user may write, and reads all of each document."""
    for shard in layout.shards.values():
        engine.try_update(shard)
        _require_vectors(engine, shard)


def _require_vectors(engine: SearchEngine, shard: Shard) -> None:
    """A hosted engine may leave vectors out of `_source` with no setting that says so."""
    for field, nested_in in shard.dense_vectors:
        query: dict[str, object] = {"exists": {"field": field}}
        query = {"nested": {"path": nested_in, "query": query}} if nested_in else query
        for copy in engine.copies(shard, engine.first_match(shard, query)):
            if field not in _paths(msgspec.json.decode(copy.source)):
                cause = f"leaves the vectors of {field} out of `_source` in {shard.index}"
                raise engine.error(
                    f"{cause}, so reindexing would lose them",
                    VECTORS_REMEDY,
                    code="engine_unsafe",
                    values=(shard.index,),
                )


def _paths(value: object, prefix: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _paths(each, prefix)
    elif isinstance(value, dict):
        for name, each in value.items():
            yield prefix + name
            yield from _paths(each, f"{prefix}{name}.")
