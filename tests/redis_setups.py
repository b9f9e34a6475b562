"""Real Redis as it is run in production: under Sentinel, and as a cluster."""

import subprocess
import time
from contextlib import ExitStack, suppress

import redis
from redis.backoff import NoBackoff
from redis.crc import key_slot
from redis.retry import Retry

from deploy.test_broker.broker import free_port, wait_for_port
from shengci.services.store.embedded import find_server
from tests.support import RedisServer, eventually

SLOTS = 16384
_QUICK_SYNC = ["--repl-diskless-sync-delay", "0", "--auto-aof-rewrite-percentage", "0"]


class Node(RedisServer):
    def __init__(self, parent, *options):
        super().__init__(parent, *_QUICK_SYNC, *options)
        self.folder = parent / f"redis-{self.port}"
        self.folder.mkdir()
        self.client = redis.Redis("127.0.0.1", self.port, protocol=2, retry=Retry(NoBackoff(), 0))

    def ask(self, *command):
        """The raw reply."""
        return self.client.execute_command(*" ".join(map(str, command)).split())

    def is_up(self):
        return self.process.poll() is None

    def is_primary(self):
        return self.is_up() and self.client.info("replication")["role"] == "master"

    def is_in_step(self):
        return self.client.info("replication").get("master_link_status") == "up"

    def cut_from_primary(self):
        """The replica misses every write from now on."""
        self.client.config_set("masterauth", "wrong")
        self.client.client_kill_filter(_type="master")

    def rejoin(self):
        self.client.config_set("masterauth", "")


class _SentinelProcess(RedisServer):
    def start(self):
        config, log = self.folder / f"sentinel-{self.port}.conf", self.folder / f"sentinel-{self.port}.log"
        config.write_text("\n".join(["bind 127.0.0.1", f"port {self.port}", *self.options, ""]))
        with log.open("w") as output:
            self.process = subprocess.Popen([find_server(), config, "--sentinel"], cwd=self.folder, stdout=output)
        wait_for_port(self.port, self.process, log)


class SentinelSetup(ExitStack):
    """A primary, its replica and one Sentinel. The URL names a dead Sentinel first."""

    def __init__(self, folder):
        super().__init__()
        first = self.enter_context(Node(folder))
        self.nodes = [first, self.enter_context(Node(folder, "--replicaof", "127.0.0.1", first.port))]
        eventually(self.nodes[1].is_in_step)
        watching = [f"sentinel monitor words 127.0.0.1 {first.port} 1", "sentinel down-after-milliseconds words 2000"]
        port = self.enter_context(_SentinelProcess(folder, *watching, "sentinel failover-timeout words 5000")).port
        self.sentinel = redis.Redis("127.0.0.1", port, protocol=2)
        self.url = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{port}/words"
        eventually(lambda: [each["master-link-status"] for each in self.sentinel.sentinel_slaves("words")] == ["ok"])

    def primary(self):
        port = self.sentinel.sentinel_get_master_addr_by_name("words", return_responses=True)[1]
        return next(node for node in self.nodes if node.port == port)

    def replica(self):
        return next(node for node in self.nodes if node is not self.primary())


class ClusterSetup(ExitStack):
    """Shards of a primary and a replica each. `announce` gives the port by which others reach a node's."""

    def __init__(self, folder, shards, *, node_timeout=15, announce=lambda port: port):
        super().__init__()
        self.shards = [[self._node(folder, node_timeout, announce) for _ in range(2)] for _ in range(shards)]
        self.nodes = [node for shard in self.shards for node in shard]
        for number, (primary, _) in enumerate(self.shards):
            primary.ask("CLUSTER ADDSLOTSRANGE", number * SLOTS // shards, (number + 1) * SLOTS // shards - 1)
        for number, node in enumerate(self.nodes):
            node.ask("CLUSTER SET-CONFIG-EPOCH", number + 1)
        for number, node in enumerate(self.nodes):
            for other in self.nodes[:number]:
                node.ask("CLUSTER MEET 127.0.0.1", other.public_port, other.bus_port)
        for primary, replica in self.shards:
            eventually(lambda primary=primary, replica=replica: primary.id.encode() in replica.ask("CLUSTER NODES"))
            replica.ask("CLUSTER REPLICATE", primary.id)
        self.settle()
        self.url = f"redis+cluster://127.0.0.1:{self.nodes[0].public_port}"

    def _node(self, folder, node_timeout, announce):
        bus_port = free_port()
        options = ["--cluster-enabled", "yes", "--cluster-port", bus_port, "--cluster-allow-replica-migration", "no"]
        node = Node(folder, *options, "--cluster-node-timeout", round(node_timeout * 1000))
        node.public_port, node.bus_port = announce(node.port), bus_port
        node.options += ("--cluster-announce-port", node.public_port)
        node.id = self.enter_context(node).ask("CLUSTER MYID").decode()
        return node

    def settle(self):
        def is_settled():
            with suppress(redis.RedisError):
                return all(b"cluster_state:ok" in node.ask("CLUSTER INFO") for node in self.nodes) and all(
                    sorted((node.is_primary(), node.is_in_step()) for node in shard) == [(False, True), (True, False)]
                    for shard in self.shards
                )

        eventually(is_settled)

    def shard_of(self, channel):
        """Its primary and its replica."""
        owner = self._owner(next(filter(Node.is_up, self.nodes)), key_slot(channel.encode()))
        shard = next(shard for shard in self.shards if owner in [node.id for node in shard])
        return sorted(shard, key=lambda node: not node.is_primary())

    def move_slot(self, channel, *, halfway=lambda: None):
        """To another shard, by the steps of `redis-cli --cluster reshard`."""
        slot, (source, _) = key_slot(channel.encode()), self.shard_of(channel)
        primaries = [node for node in self.nodes if node.is_primary()]
        target = next(node for node in primaries if node is not source)
        target.ask("CLUSTER SETSLOT", slot, "IMPORTING", source.id)
        source.ask("CLUSTER SETSLOT", slot, "MIGRATING", target.id)

        def move(count):
            if keys := source.ask("CLUSTER GETKEYSINSLOT", slot, count):
                source.client.migrate("127.0.0.1", target.port, keys, 0, 60_000)
            return keys

        move(source.ask("CLUSTER COUNTKEYSINSLOT", slot) // 2)
        halfway()
        while move(10):
            time.sleep(0.01)
        for node in dict.fromkeys([target, source, *primaries]):
            node.ask("CLUSTER SETSLOT", slot, "NODE", target.id)
        eventually(lambda: all(self._owner(node, slot) == target.id for node in self.nodes))

    def promote_replica(self, channel, *, missing_seconds):
        """Kill the primary, whose last writes the replica has missed, and bring it back as the replica."""
        primary, replica = self.shard_of(channel)
        replica.cut_from_primary()
        time.sleep(missing_seconds)
        primary.kill()
        replica.ask("CLUSTER FAILOVER TAKEOVER")
        replica.rejoin()
        primary.start()
        self.settle()

    @staticmethod
    def _owner(node, slot):
        return next(nodes[0][2].decode() for first, last, *nodes in node.ask("CLUSTER SLOTS") if first <= slot <= last)
