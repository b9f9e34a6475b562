"""Which mode of rewriting the user's index needs."""

from contextlib import closing
from typing import Any

import msgspec

from shengci.services.search.dsl import Mode
from shengci.services.search.engine import SearchEngine
from shengci.services.search.layout import ik_analysis, mapped_fields
from shengci.services.search.mapping import EXACT, GRAMS
from shengci.services.settings import Settings


class IndexMode(msgspec.Struct):
    mode: Mode
    advice: str
    uses_ik: bool


def index_mode(settings: Settings) -> IndexMode:
    """Of `search_field`. The mode `existing` suits any index, so it is also the answer for a mix of indexes."""
    with closing(SearchEngine(settings)) as engine, engine.reading_replies():
        texts, own = set[str](), list[tuple[dict[str, Any], dict[str, Any]]]()
        for index in engine.indexes().values():
            fields = {each.name: each.mapping for each in mapped_fields(index["mappings"]) if "text" in each.type}
            texts |= fields.keys()
            if engine.field in fields:
                own.append((fields[engine.field], index["settings"]))
        if not own:
            remedy = f"set search_field to one of {', '.join(sorted(texts)[:20])}" if texts else "correct search_index"
            raise engine.error(
                f"has no text field {engine.field} in {engine.index}",
                remedy,
                code="engine_field",
                values=(engine.field, engine.index),
            )
        subfields = [set(each.get("fields", ()) if each.get("analyzer") == "shengci" else ()) for each, _ in own]
        uses_ik, where = any(ik_analysis(*each) for each in own), f"{engine.field} in {engine.index}"
    if not all(GRAMS in each for each in subfields):
        advice = 'send "mode": "existing" with each query. The default mode would miss most of its documents'
        return IndexMode("existing", f"{where} is not mapped as `shengci search mapping` does it: {advice}.", uses_ik)
    advice = f"{where} was made by `shengci search mapping`, so it takes the default mode, `shengci`."
    if not all(EXACT in each for each in subfields):
        advice += " A new index would also match across accents and in kana and Hangul, and tell 5米 from 1.5米."
    return IndexMode("shengci", advice, uses_ik)
