"""How the user's index is analysed and spread over nodes, and whether it can be reindexed without harm."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from shengci.services.search.engine import SearchEngine, Shard
from shengci.services.search.obstacles import find_obstacle

_IK = ("ik_smart", "ik_max_word")
_ANALYSED_TYPES = ("text", "match_only_text", "annotated_text", "search_as_you_type", "completion")


class IndexLayout(NamedTuple):
    index_tokenizer: str
    search_tokenizer: str
    """These two are those of `search_field`."""
    shards: dict[str, Shard]
    """By the index's UUID and the shard's number."""
    processes: list[str]
    """An id for each node that holds a shard. A restart changes it."""
    other_search_analyzer: str | None = None
    """The search analyzer of `search_field` if it does not use IK, so that no word changes a query's tokens."""


class MappedField(NamedTuple):
    name: str
    type: str
    mapping: dict[str, Any]
    nested_in: str
    """The path of the nearest `nested` object around it, if there is one."""


def read_layout(engine: SearchEngine) -> IndexLayout:
    indexes = engine.indexes()
    analysis: dict[str, tuple[str, str, str | None]] = {}
    ik_fields: dict[str, tuple[str, ...]] = {}
    dense_vectors: dict[str, tuple[tuple[str, str], ...]] = {}
    for name, index in indexes.items():
        fields, settings = list(mapped_fields(index["mappings"])), index["settings"]
        found = {field.name: used for field in fields if (used := ik_analysis(field.mapping, settings))}
        if found and (obstacle := find_obstacle(index, {field.name: field.type for field in fields})):
            raise engine.error(
                f"has {obstacle[0]} in {name}, so reindexing could change data",
                obstacle[1],
                code="engine_unsafe",
                values=(name,),
            )
        analysis |= found
        ik_fields[name] = _fields_to_read(fields, found)
        dense_vectors[name] = tuple((each.name, each.nested_in) for each in fields if each.type == "dense_vector")
    if engine.field not in analysis:
        remedy = f"set search_field to one of {', '.join(analysis)}" if analysis else "correct search_index"
        raise engine.error(
            f"has no field {engine.field} in {engine.index} that IK analyses",
            remedy,
            code="engine_field",
            values=(engine.field, engine.index),
        )
    routing, shards = engine.call(engine.index, "_search_shards"), {}
    for copies in routing["shards"]:
        nodes = tuple(copy["node"] for copy in copies if copy["state"] in ("STARTED", "RELOCATING"))
        if not nodes:
            raise engine.error(
                f"has a shard of {engine.index} that is not started",
                "wait, or see its health",
                code="engine_shard",
                values=(engine.index,),
            )
        name, number = copies[0]["index"], copies[0]["shard"]
        if ik_fields[name]:
            key = f"{indexes[name]['settings']['index.uuid']}/{number}"
            shards[key] = Shard(name, number, nodes, ik_fields[name], dense_vectors[name])
    processes = sorted(node["ephemeral_id"] for node in routing["nodes"].values())
    indexing, searching, other_search_analyzer = analysis[engine.field]
    return IndexLayout(indexing, searching, shards, processes, other_search_analyzer)


def mapped_fields(parent: dict[str, Any], prefix: str = "", nested_in: str = "") -> Iterator[MappedField]:
    for name, mapping in (parent.get("properties", {}) | parent.get("fields", {})).items():
        path = prefix + name
        yield MappedField(path, mapping.get("type", "object"), mapping, nested_in)
        yield from mapped_fields(mapping, f"{path}.", path if mapping.get("type") == "nested" else nested_in)


def _fields_to_read(fields: list[MappedField], indexed_by_ik: Collection[str]) -> tuple[str, ...]:
    # A node is asked for its words by a `match` on the first, which a completion field cannot answer.
    own = sorted((each for each in fields if each.name in indexed_by_ik), key=lambda each: each.type == "completion")
    # Asked for a field's values, OpenSearch leaves out those that `copy_to` gives it.
    copied = [each for each in fields if any(target in indexed_by_ik for target in each.mapping.get("copy_to", ()))]
    return tuple(dict.fromkeys(each.name for each in own + copied))


def ik_analysis(mapping: dict[str, Any], settings: dict[str, Any]) -> tuple[str, str, str | None] | None:
    """If IK indexes the field: its tokenizers for indexing and searching, and a search analyzer that is not IK's."""

    def tokenizer(analyzer: str) -> str:
        custom = f"index.analysis.analyzer.{analyzer}"
        name = settings.get(f"{custom}.tokenizer") or settings.get(f"{custom}.type", analyzer)
        return str(settings.get(f"index.analysis.tokenizer.{name}.type", name))

    if mapping.get("type") not in _ANALYSED_TYPES or mapping.get("index") is False:
        return None
    if (indexing := tokenizer(mapping.get("analyzer", "default"))) not in _IK:
        return None
    search_analyzer = mapping.get("search_analyzer", mapping.get("analyzer", "default_search"))
    if (searching := tokenizer(search_analyzer)) in ("default", "default_search"):
        searching = indexing
    return indexing, searching, None if searching in _IK else search_analyzer
