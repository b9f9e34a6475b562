"""Sends real messages through seeded faults, and checks that none is lost or counted twice.

Three mine workers go through the faults, and must give the terms, aliases, names, tags and products of one worker
with none.

python -m benchmarks.chaos --data DIR [--messages 200000] [--faults 50] [--seed 1]
"""

import json
import random
import signal
import socket
import socketserver
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from itertools import cycle, islice
from pathlib import Path

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from benchmarks.common import command_line, corpus_rows, corpus_texts
from deploy.test_broker.broker import Broker
from deploy.test_broker.second_broker import SecondBroker
from shengci.lexicon.personal import masked
from shengci.miner.products.sightings import Column, Sightings
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.register.lot_store import LotStore
from shengci.services.settings import load_settings
from shengci.services.store.connection import Store
from shengci.services.windows.keys import StreamKeys
from shengci.services.windows.panes import read_rows, sealed_panes
from tests.redis_setups import ClusterSetup
from tests.support import Service, create_topic, eventually, shengci

PARTITIONS = 4
TIMEOUT = 4
TEXTS_TAGGED = 2000
SETTINGS = {
    "SHENGCI_WINDOW": "12h",
    "SHENGCI_HOP": "1h",
    "SHENGCI_THREADS": "1",
    # The first finds brands' aliases, and has the texts read as listings. The other remembers names.
    "SHENGCI_MODELS": "commerce,general",
    "SHENGCI_JOB_TIMEOUT": f"{TIMEOUT}s",
    "SHENGCI_KAFKA_SESSION_TIMEOUT": f"{TIMEOUT}s",
    # Keep every pane for the count. Merge no window, and never take a pause in our sending for the stream's end.
    "SHENGCI_RETENTION": "36500d",
    "SHENGCI_MAX_PENDING_JOBS": "100000",
    "SHENGCI_IDLE": "1h",
}
WRITES = {"a batch": b'"panes":["', "a job's terms": b"\r\nfinish\r\n", "a lexicon change": b":stream:terms:"}


class LossyProxy(socketserver.ThreadingTCPServer):
    """Stands before Redis. When armed, it lets one script through and cuts the line in place of the reply."""

    daemon_threads = True

    def __init__(self, redis_port, armed):
        super().__init__(("127.0.0.1", 0), None)
        self.redis_port, self.armed, self.lost = redis_port, armed, 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.redis_port)) as server:
            for side in (client, server):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            doomed = threading.Event()
            threading.Thread(target=self._pass_requests, args=(client, server, doomed), daemon=True).start()
            while reply := server.recv(1 << 16):
                if doomed.is_set():
                    self.lost += 1
                    return
                client.sendall(reply)

    def _pass_requests(self, client, server, doomed):
        with suppress(OSError):
            while request := client.recv(1 << 16):
                if b"EVALSHA" in request and (found := {marker for marker in self.armed.copy() if marker in request}):
                    self.armed -= found
                    doomed.set()
                server.sendall(request)
            server.shutdown(socket.SHUT_RDWR)


def rewrite_log(client):
    def is_idle():
        return not any(map(client.info().get, ["aof_rewrite_in_progress", "aof_rewrite_scheduled"]))

    eventually(is_idle)
    client.bgrewriteaof()
    eventually(is_idle)


class Rig:
    def __init__(self, folder, stack, seed):
        self.folder, self.stack, self.rng = folder, stack, random.Random(seed)
        self.broker = stack.enter_context(Broker(folder))
        self.armed, self.proxies = set(), []
        self.redis = stack.enter_context(ClusterSetup(folder, 2, announce=self.proxy_for))
        self.topic = create_topic(self.broker.address, PARTITIONS)
        self.second_broker = stack.enter_context(SecondBroker(self.broker))
        self.second_broker.hold(self.topic, PARTITIONS - 1)
        self.is_partition_offline = False
        self.reading = ["--kafka", self.broker.address, "--topic", f"social={self.topic}"]
        self.workers = {role: [] for role in ("ingest", "mine", "tag", "serve")}
        for role in ("ingest", "ingest", "mine", "mine", "mine", "tag", "serve"):
            self.join(role)
        self.settle()

    def proxy_for(self, port):
        self.proxies.append(self.stack.enter_context(LossyProxy(port, self.armed)))
        return self.proxies[-1].server_address[1]

    def join(self, role):
        worker = Service(self.folder, "--role", role, "--redis", self.redis.url, *self.reading, env=SETTINGS)
        self.workers[role].append(self.stack.enter_context(worker))

    def settle(self):
        for workers in self.workers.values():
            for worker in workers:
                worker.wait_until_ready()

    def leave(self, role):
        worker = self.workers[role].pop(self.rng.randrange(len(self.workers[role])))
        assert worker.stop() == 0, worker.log.read_text()

    def kill(self, role):
        self.workers[role].pop(self.rng.randrange(len(self.workers[role]))).process.kill()
        self.join(role)

    def rotate(self, role):
        self.join(role)
        self.settle()
        self.leave(role)

    def freeze(self, role):
        process = self.rng.choice(self.workers[role]).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(TIMEOUT + 2)
        process.send_signal(signal.SIGCONT)

    def restart_broker(self):
        self.broker.kill()
        self.broker.start()

    def take_partition_offline(self):
        """Until the other partitions have had the next messages for a while."""
        self.second_broker.take_offline()
        self.is_partition_offline = True

    def kill_redis(self, lose_last_writes):
        primary, _ = self.redis.shard_of("social")
        primary.kill()
        if lose_last_writes:
            log = max(primary.folder.glob("appendonlydir/*.incr.aof"), key=lambda path: path.stat().st_mtime)
            with log.open("r+b") as file:
                file.truncate(max(log.stat().st_size - self.rng.randint(1, 500_000), 0))
        primary.start()
        self.redis.settle()
        if lose_last_writes:
            # As the manual says. Redis itself would apply half of the cut write at its next start.
            rewrite_log(primary.client)

    def promote_replica(self):
        self.redis.promote_replica("social", missing_seconds=1)

    def move_slot(self):
        self.redis.move_slot("social", halfway=lambda: time.sleep(1))
        # Redis itself would lose keys if the next fault undid half of the move.
        primary, _ = self.redis.shard_of("social")
        primary.client.set("{social}:moved", 1)
        assert primary.client.wait(1, 60_000) == 1
        rewrite_log(primary.client)

    def lose_reply(self, write):
        self.armed.add(WRITES[write])

    def faults(self, count):
        kinds = [
            *((self.kill, role) for role in self.workers),
            *((action, role) for action in (self.rotate, self.freeze) for role in ("ingest", "mine")),
            *((fault,) for fault in (self.restart_broker, self.take_partition_offline)),
            *((fault,) for fault in (self.promote_replica, self.move_slot)),
            *((self.kill_redis, behind) for behind in (False, True)),
            *((self.lose_reply, write) for write in WRITES),
        ]
        return self.rng.sample(list(islice(cycle(kinds), count)), count)

    def send_through_faults(self, messages, fault_count):
        faults = self.faults(fault_count)
        size = -(-len(messages) // (len(faults) + 2))
        options = {"linger_ms": 20, "batch_size": 1 << 17, "reconnect_backoff_max_ms": 500}
        with closing(KafkaProducer(bootstrap_servers=self.broker.address, **options)) as producer:
            for start in range(0, len(messages), size):
                sent = [
                    producer.send(self.topic, json.dumps(message).encode(), partition=number % PARTITIONS)
                    for number, message in enumerate(messages[start : start + size])
                ]
                if self.is_partition_offline:
                    time.sleep(TIMEOUT)
                    self.second_broker.bring_back()
                    self.is_partition_offline = False
                    self.settle()
                producer.flush()
                assert all(future.succeeded() for future in sent)
                if faults:
                    # Soon enough that the workers are still busy with what was just sent.
                    time.sleep(self.rng.uniform(0, 0.5))
                    fault, *arguments = faults.pop()
                    print(f"{start:>7} sent: {fault.__name__}", *arguments, file=sys.stderr)
                    fault(*arguments)
                    if not self.is_partition_offline:
                        self.settle()
        for role, workers in self.workers.items():
            while workers:
                self.leave(role)

    def learned_after_a_single_run(self, name, roles, sample):
        env = SETTINGS | {"SHENGCI_KEY_PREFIX": name, "SHENGCI_KAFKA_GROUP": name, "SHENGCI_REDIS": self.redis.url}
        shengci("run", "--once", *self.reading, env=env | {"SHENGCI_ROLES": roles})

        def lines_in_order(*command, stdin=None):
            return shengci(
                *command, "--channel", "social", "--format", "jsonl", stdin=stdin, env=env
            ).stdout.splitlines()

        def lines(*command, stdin=None):
            return set(lines_in_order(*command, stdin=stdin))

        lexicon = Lexicon(Store(self.redis.url, prefix=name), load_settings().for_channel("social"))
        return {
            "active_terms": lines("lexicon", "list", "--state", "active"),
            "candidates": lines("lexicon", "list", "--state", "candidate"),
            "aliases": lines("alias", "list", "--state", "all"),
            "names": set(map(str, lexicon.names.after(0).verdicts.items())),
            "products": set(enumerate(lines_in_order("products", "--period", "1d", "--limit", "10000"))),
            "sightings": set(sightings_of(lexicon).items()),
            "tagged_texts": lines("tag", "-", "--live", stdin=sample),
        }

    def stored(self):
        keys = StreamKeys(Store(self.redis.url, prefix="shengci"), "social")
        return Counter((row.ts, row.text) for rows in read_rows(keys, sealed_panes(keys)) for row in rows)

    def tagged(self):
        partitions = [TopicPartition("shengci-entities-social", number) for number in range(PARTITIONS)]
        keys = Counter()
        with closing(KafkaConsumer(bootstrap_servers=self.broker.address, auto_offset_reset="earliest")) as consumer:
            consumer.assign(partitions)
            total = sum(consumer.end_offsets(partitions).values())
            while keys.total() < total:
                keys.update(message.key for batch in consumer.poll(1000, 50_000).values() for message in batch)
        return keys


def sightings_of(lexicon):
    """A report counts a text once a day, so it would hide one that was stored twice."""
    lots = LotStore(lexicon.store, lexicon.channel)
    whole = Sightings.merged([Sightings.unpack(lot.packed) for lot in lots.read(lots.index().lots)])
    return Counter(zip(whole.columns[Column.TIME].tolist(), whole.texts, whole.name_lines, strict=True))


def run_chaos(messages, *, faults, seed, folder):
    """`messages` have `text` and a numeric `ts`, in time order. Returns what was seen; raises if a promise broke."""
    with ExitStack() as stack:
        rig = Rig(folder, stack, seed)
        rig.send_through_faults(messages, faults)
        sample = "\n".join(message["text"] for message in messages[:: -(-len(messages) // TEXTS_TAGGED)])
        ours = rig.learned_after_a_single_run("shengci", "ingest,mine,tag", sample)
        texts = masked([message["text"] for message in messages])
        stored, sent = rig.stored(), Counter(zip((message["ts"] for message in messages), texts, strict=True))
        assert stored == sent, f"lost: {list(sent - stored)[:3]}; stored but not sent: {list(stored - sent)[:3]}"
        tagged = rig.tagged()
        assert len(tagged) == len(messages), f"{len(messages) - len(tagged)} messages were never tagged"
        for kind, calm in rig.learned_after_a_single_run("calm", "ingest,mine", sample).items():
            assert calm, f"there are no {kind} to compare"
            assert ours[kind] == calm, f"the {kind} differ: {sorted(ours[kind] ^ calm)[:4]}"
        return {
            "messages": stored.total(),
            "faults": faults,
            "replies_lost": sum(proxy.lost for proxy in rig.proxies),
            "tagged_again": tagged.total() - len(tagged),
            **{kind: len(rows) for kind, rows in ours.items()},
        }


def main():
    parser = command_line(__doc__)
    parser.add_argument("--messages", type=int, default=200_000)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rows = islice(corpus_rows(options.data, "hot_searches"), options.messages)
    # A week in each hop, so that there are previews as well as whole windows.
    messages = [row | {"ts": 1e9 + datetime.fromisoformat(row["ts"]).timestamp() // (7 * 24)} for row in rows]
    titles = corpus_texts(options.data, "shop_deals")[: len(messages) // 20]
    for message, title in zip(messages[::20], titles, strict=False):
        message["text"] = title
    messages.sort(key=lambda message: message["ts"])
    with tempfile.TemporaryDirectory() as folder:
        print(run_chaos(messages, faults=options.faults, seed=options.seed, folder=Path(folder)))


if __name__ == "__main__":
    main()
