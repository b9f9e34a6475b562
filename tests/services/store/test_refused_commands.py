"""Servers that refuse INFO or WAIT, as proxies and hosted ones do."""

from contextlib import contextmanager

import pytest

from shengci.services.settings import load_settings
from shengci.services.store.client import RedisOutageError
from shengci.services.store.connection import open_store
from tests.redis_setups import Node
from tests.support import eventually, printed_rows, shengci


def renamed(command):
    return ["--rename-command", command, ""]


def denied(command):
    return ["--user", "default", "on", "nopass", "~*", "&*", "+@all", f"-{command}"]


def lists_its_replica(primary):
    """A primary calls its replica online a moment after the replica does. ROLE lists only those, and needs no INFO."""
    role = primary.ask("ROLE")
    return role[2] if role[0] == b"master" else primary.client.info().get("slave0", {}).get("state") == "online"


@contextmanager
def with_replica(folder, options):
    with Node(folder, *options) as primary, Node(folder, "--replicaof", "127.0.0.1", primary.port) as replica:
        eventually(lambda: lists_its_replica(primary))
        eventually(replica.is_in_step)
        yield primary, replica


@pytest.mark.parametrize("refusal", [renamed, denied])
@pytest.mark.parametrize("command", ["INFO", "WAIT"])
def test_a_refused_command_is_named_once_at_the_start_and_writes_work(tmp_path, caplog, command, refusal):
    with (
        with_replica(tmp_path, refusal(command)) as (primary, _),
        open_store(load_settings(redis=primary.url)) as store,
    ):
        store.warn_if_unsafe()
        [warning] = caplog.messages
        assert f"refuses {command}" in warning
        assert f"Allow {command}" in warning
        store.register("product")
        store.register("social")
        assert (store.channels(), caplog.messages) == (["product", "social"], [warning])


def test_a_run_that_has_neither_command_says_one_thing_and_stores_its_text(tmp_path):
    (tmp_path / "titles.txt").write_text("冰丝阔腿裤\n加绒卫衣\n", "utf-8")
    with with_replica(tmp_path, renamed("INFO") + renamed("WAIT")) as (primary, _):
        done = shengci("run", "--once", "--role", "ingest", tmp_path / "titles.txt", "--redis", primary.url)
        assert done.stderr.count("refuses") == 1
        assert printed_rows("status", "--redis", primary.url)[0]["stored"] == 2


def test_wait_is_not_missed_without_a_replica(tmp_path, caplog):
    with Node(tmp_path, *renamed("WAIT")) as primary, open_store(load_settings(redis=primary.url)) as store:
        store.warn_if_unsafe()
        store.register("product")
    assert not caplog.messages


def test_a_demoted_primary_is_not_taken_for_one_without_wait(tmp_path, caplog):
    with (
        with_replica(tmp_path, []) as (_, demoted),
        Node(tmp_path, "--replicaof", "127.0.0.1", demoted.port),
        open_store(load_settings(redis=demoted.url)) as store,
    ):
        eventually(lambda: lists_its_replica(demoted))
        with pytest.raises(RedisOutageError):
            store.client("product").run_replicated("SET", "key", 1)
    assert not caplog.messages
