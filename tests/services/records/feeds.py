"""Messages as the three tools write them. A change is its kind, the row, the row before it, and its time."""


def canal(kind, rows, olds=None, *, at, table="goods"):
    def as_strings(row):
        return {name: value if value is None else str(value) for name, value in row.items()}

    changed = olds and [
        as_strings({name: value for name, value in old.items() if row[name] != value})
        for row, old in zip(rows, olds, strict=True)
    ]
    envelope = {"database": "shop", "table": table, "pkNames": ["id"], "isDdl": False, "id": 99, "sql": ""}
    return envelope | {"type": kind.upper(), "data": list(map(as_strings, rows)), "old": changed, "es": at * 1000}


def debezium(kind, row, old=None, *, at, table="goods"):
    op = {"insert": "c", "update": "u", "delete": "d", "snapshot": "r"}[kind]
    before, after = (row, None) if kind == "delete" else (old, row)
    source = {"connector": "mysql", "db": "shop", "table": table, "ts_ms": at * 1000}
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": at * 1000 + 5000}


def maxwell(kind, row, old=None, *, at, table="goods"):
    changed = {"old": {name: value for name, value in old.items() if row[name] != value}} if old else {}
    return {"database": "shop", "table": table, "type": kind, "ts": at, "xid": 1, "data": row, **changed}


WRITERS = {
    "canal": lambda kind, row, old=None, **more: canal(kind, [row], old and [old], **more),
    "debezium": debezium,
    "debezium with no before": lambda kind, row, _=None, **more: debezium(
        kind, {"id": row["id"]} if kind == "delete" else row, **more
    ),
    "debezium with a schema": lambda *change, **more: {"schema": {}, "payload": debezium(*change, **more)},
    "flattened": lambda kind, row, _=None, *, at, table="goods": (
        row | {"__deleted": str(kind == "delete").lower(), "__source_ts_ms": at * 1000, "__table": table}
    ),
    "maxwell": maxwell,
}
