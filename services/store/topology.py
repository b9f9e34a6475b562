"""Which server is the primary for a key: the only one, the one that Sentinel names, or a shard of a cluster."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode, RedisCluster
from redis.connection import parse_url
from redis.exceptions import RedisClusterException
from redis.retry import Retry
from redis.sentinel import Sentinel

from shengci.core.errors import ShengciError
from shengci.services import tls

URL_FORMS = {
    "standalone": "redis://HOST:PORT/DB",
    "sentinel": "redis+sentinel://HOST:PORT,HOST:PORT/NAME",
    "cluster": "redis+cluster://HOST:PORT",
}
"""By the server's mode, as INFO names it."""

_URL = re.compile(r"(rediss?)\+(sentinel|cluster)://([^/?]*@)?([^/?]+)(?:/([^/?]*))?(/\d+)?/?(\?.*)?", re.IGNORECASE)
_SENTINEL_SECONDS = 2

HostPort = tuple[str, int]


class Replication(NamedTuple):
    primary: object
    """Differs after a failover."""
    replicas: int
    """How many must have a write before a failover is sure to keep it."""


def _addresses(hosts: str, default_port: int) -> list[HostPort]:
    parsed = [urlsplit(f"//{host.strip()}") for host in hosts.split(",")]
    if not all(each.hostname for each in parsed):
        raise ValueError(hosts)
    return [(each.hostname or "", each.port or default_port) for each in parsed]


def _has_replica(primary: Any) -> bool:
    """One that is still loading its first copy cannot be promoted, and confirms nothing."""
    with suppress(redis.exceptions.NoPermissionError):
        listed = primary.info("replication").values()
        return any(isinstance(replica, dict) and replica.get("state") == "online" for replica in listed)
    return False


class Topology:
    """A single server, which is the primary for every key. `address` is for messages, and has no credentials."""

    mode = "standalone"

    def __init__(self, url: str, options: dict[str, Any]) -> None:
        self._client = redis.Redis.from_url(url, **options)
        given = self._client.get_connection_kwargs()
        self.address = str(given.get("path") or f"{given.get('host', 'localhost')}:{given.get('port', 6379)}")

    def primary(self, key: str) -> Any:
        return self._client

    def primaries(self) -> list[Any]:
        return [self._client]

    def replication(self, primary: Any) -> Replication:
        return Replication(None, int(_has_replica(primary)))

    def refresh(self, failed: Any) -> None:
        """A hosted primary fails over by moving its name, which only a new connection follows."""
        self._client.connection_pool.disconnect(inuse_connections=False)

    def close(self) -> None:
        self._client.close()


class _Sentinel(Topology):
    mode = "sentinel"

    def __init__(self, hosts: str, name: str, options: dict[str, Any]) -> None:
        self.address, self._name = f"{hosts}/{name}", name
        own = {key: value for key, value in options.items() if key.startswith(("ssl", "protocol"))}
        own |= {key: options.pop(f"sentinel_{key}", None) for key in ("username", "password")}
        own |= dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _SENTINEL_SECONDS)
        self._sentinel: Any = Sentinel(_addresses(hosts, 26379), sentinel_kwargs=own, **options)
        self._client = self._sentinel.master_for(name)

    def replication(self, primary: Any) -> Replication:
        """Sentinel's view counts too: a deposed primary has no replicas, and takes writes until it is told."""
        address = primary.connection_pool.get_master_address()
        sentinel = self._sentinel.sentinels[0]
        # One that Sentinel calls disconnected still counts: promoting it cuts Sentinel's own connections.
        listed = sentinel.sentinel_slaves(self._name)
        healthy = sum(each["master-link-status"] == "ok" and not each["is_sdown"] for each in listed)
        state = sentinel.sentinel_master(self._name)
        if "failover_in_progress" in state["flags"] or (state["ip"], state["port"]) != address:
            raise redis.ConnectionError("the primary is changing")
        return Replication(address, max(healthy, int(_has_replica(primary))))

    def close(self) -> None:
        super().close()
        self._sentinel.close()


class _Cluster(Topology):
    """Commands go to a shard's own client, since a channel's must not follow single keys of a slot that is moving."""

    mode = "cluster"

    def __init__(self, hosts: str, options: dict[str, Any]) -> None:
        self.address, self._seeds, self._options = hosts, _addresses(hosts, 6379), options
        options.pop("db", None)

    @cached_property
    def _cluster(self) -> Any:
        seeds = [ClusterNode(*address) for address in self._seeds]  # type: ignore[no-untyped-call]
        return RedisCluster(startup_nodes=seeds, require_full_coverage=False, **self._options)

    def primary(self, key: str) -> Any:
        return self._cluster.get_redis_connection(self._cluster.get_node_from_key(key))

    def primaries(self) -> list[Any]:
        return list(map(self._cluster.get_redis_connection, self._cluster.get_primaries()))

    def refresh(self, failed: Any) -> None:
        if "_cluster" in vars(self):
            name = failed and "{host}:{port}".format_map(failed.get_connection_kwargs())
            with suppress(redis.RedisError, RedisClusterException):
                self._cluster.nodes_manager.initialize(last_failed_node_name=name)

    def close(self) -> None:
        if "_cluster" in vars(self):
            self._cluster.close()


def open_topology(url: str, password: str | None) -> Topology:
    """Connects to nothing yet."""
    options = {
        "password": password,
        "protocol": 2,
        # redis-py would repeat a write whose reply was lost.
        "retry": Retry(NoBackoff(), 0),
        "socket_connect_timeout": 5,
        "socket_timeout": 15,
        "max_connections": 1024,
    }
    if url.lower().startswith("rediss"):
        options |= tls.redis_options(parse_qs(url.partition("?")[2]))
    try:
        if not (match := _URL.fullmatch(url)):
            return Topology(url, options)
        scheme, kind, user, hosts, name, database, query = match.groups("")
        options |= parse_url(f"redis://{user}host{database}{query}")  # type: ignore[no-untyped-call]
        options["ssl"] = scheme.lower() == "rediss"
        del options["host"]
        if kind.lower() == "sentinel" and name:
            return _Sentinel(hosts, unquote(name), options)
        if kind.lower() == "cluster" and name in ("", "0") and not options.get("db"):
            return _Cluster(hosts, options)
    except ValueError:
        pass
    raise ShengciError(f"The Redis URL is not valid: write it as {' or '.join(URL_FORMS.values())}; rediss for TLS.")
