"""What makes it unsafe to read an index's documents and write them back, as its mappings and settings show."""

import re
from collections.abc import Mapping
from typing import Any

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_VECTOR_TYPES = ("dense_vector", "sparse_vector", "rank_vectors")
_INFERRED_TYPES = ("semantic_text", "semantic")
_VERSIONS_EXCLUDING_VECTORS = range(9_035_000, 1 << 27)
"""Of `index.version.created`: Elasticsearch's from 9.2 on. OpenSearch's have the bit at the range's end set."""

_USE_REWRITING = "unset search_url, and rewrite queries instead"
VECTORS_REMEDY = f"copy it to an index that has `index.mapping.exclude_source_vectors: false`, or {_USE_REWRITING}"


def find_obstacle(index: Mapping[str, Any], field_types: Mapping[str, str]) -> tuple[str, str] | None:
    """What the index has, and the remedy. Its settings are flat."""
    source, settings = index["mappings"].get("_source", {}), index["settings"]
    mode = (source.get("mode") or settings.get("index.mapping.source.mode", "")).lower()
    if source.get("enabled") is False or mode == "disabled" or source.get("includes") or source.get("excludes"):
        return "only a part of each document in `_source`", _USE_REWRITING
    if _rebuilds_source(mode, settings):
        return "a `_source` that is rebuilt from the fields", _USE_REWRITING
    for field, kind in field_types.items():
        if kind in _INFERRED_TYPES:
            return f"a model that would embed {field} again", _USE_REWRITING
        if kind in _VECTOR_TYPES and _excludes_vectors(settings):
            return f"the vectors of {field} left out of `_source`", VECTORS_REMEDY
    if settings.get("index.final_pipeline", "_none") != "_none":
        return "a `final_pipeline`", f"make it the `default_pipeline`, or {_USE_REWRITING}"
    # A document that is deleted while we hold a copy would come back, once the engine has forgotten the deletion.
    count, unit = re.findall(r"(-?\d+)\s*([a-z]*)", settings.get("index.gc_deletes", "60s").lower())[0]
    if int(count) * _SECONDS.get(unit, 0) < _SECONDS["m"]:
        return "`gc_deletes` under a minute", "set it to 60s"
    return None


def _rebuilds_source(mode: str, settings: Mapping[str, Any]) -> bool:
    """Elasticsearch's synthetic source, which is its default for logs and metrics, or OpenSearch's derived source."""
    if mode:
        return mode != "stored"
    is_for_logs = settings.get("index.mode", "").lower() in ("logsdb", "time_series")
    return is_for_logs or settings.get("index.derived_source.enabled") == "true"


def _excludes_vectors(settings: Mapping[str, Any]) -> bool:
    """The default is not among the settings: it depends on the version that made the index."""
    if explicit := settings.get("index.mapping.exclude_source_vectors"):
        return bool(explicit != "false")
    return int(settings.get("index.version.created", 0)) in _VERSIONS_EXCLUDING_VECTORS
