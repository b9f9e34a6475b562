import os
import signal
import subprocess
import sys

import pytest

from shengci.core.errors import ShengciError
from shengci.services.settings import load_settings
from shengci.services.store.client import RedisOutageError
from shengci.services.store.connection import FORMAT_VERSION, open_store
from tests.support import eventually


def embedded(folder):
    return open_store(load_settings(data_dir=folder))


@pytest.mark.parametrize("name", ["data", "数据 #1?/" + "long" * 40])
def test_users_share_one_server_and_the_last_stops_it(tmp_path, name):
    with embedded(tmp_path / name) as first:
        with embedded(tmp_path / name) as second:
            second.register("product")
        assert first.channels() == ["product"]
        assert first.client("product").info()["tcp_port"] == 0
    assert not first.server.socket.exists()
    with embedded(tmp_path / name) as later:
        assert later.channels() == ["product"]


def test_what_was_stored_survives_a_killed_server(tmp_path):
    with embedded(tmp_path) as store:
        store.register("product")
        os.kill(store.client("product").info()["process_id"], signal.SIGKILL)
        with pytest.raises(RedisOutageError):
            eventually(lambda: not store.channels(), 5)
        store.revive()
        assert store.channels() == ["product"]


def test_an_orphaned_server_is_adopted(tmp_path):
    program = f"""
import os
from shengci.services.settings import load_settings
from shengci.services.store.connection import open_store
with open_store(load_settings(data_dir={str(tmp_path)!r})) as store:
    print(store.client("product").info()["process_id"], flush=True)
    os._exit(1)
"""
    orphan = int(subprocess.run([sys.executable, "-c", program], capture_output=True).stdout)
    with embedded(tmp_path) as store:
        assert store.client("product").info()["process_id"] == orphan
    assert not store.server.socket.exists()


def test_a_newer_format_is_refused(store):
    store.client("product").set("shengci:format", FORMAT_VERSION + 1)
    with pytest.raises(ShengciError, match="upgrade shengci"):
        store.check()


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-lru"])
def test_settings_that_could_lose_the_lexicon_are_warned_of(store, caplog, policy):
    store.warn_if_unsafe()
    assert not caplog.messages
    store.client("product").config_set("maxmemory", "1gb", "maxmemory-policy", policy, "appendonly", "no")
    try:
        store.warn_if_unsafe()
    finally:
        store.client("product").config_set("maxmemory", 0, "maxmemory-policy", "noeviction", "appendonly", "yes")
    assert ["noeviction" in caplog.text, "appendonly yes" in caplog.text] == [True, True]
