"""The stream's rates, latency and memory, on the real broker and Redis. Needs kcat, to fill topics quickly.

python -m benchmarks.stream --data DIR [--only rates cost ceiling workers latency soak] [--soak-cap 32]
"""

import json
import multiprocessing
import random
import re
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import accumulate, takewhile
from pathlib import Path

from kafka import KafkaConsumer, KafkaProducer

import shengci
from benchmarks.common import (
    SPEED_CORPORA,
    command_line,
    corpus_texts,
    measure,
    megabytes,
    print_table,
    spliced,
    timings,
)
from benchmarks.mining import LONG_TEXTS, POSTS
from deploy.test_broker.broker import Broker
from shengci.services.ingest.inbox import Inbox
from shengci.services.records.decoder import Record
from shengci.services.runtime import Runtime
from shengci.services.settings import load_settings
from shengci.services.store.connection import Store
from shengci.services.windows.mine_worker import ChannelMiner
from shengci.services.windows.progress import Progress
from shengci.services.windows.sealing import Sealer
from tests import support
from tests.support import RedisServer, Service, create_topic, eventually

PARTITIONS = 4
WINDOWS, SOAK_WINDOWS = 12, 16
HOUR = 3600
START = 1_767_225_600
TUMBLING = {"SHENGCI_WINDOW": "1h", "SHENGCI_HOP": "1h", "SHENGCI_IDLE": "0s"}


def seconds_until(condition):
    started = time.perf_counter()
    eventually(condition, 1800)
    return time.perf_counter() - started


def peak_memory(pid):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def consume(address, topic, count, copy_to=None):
    """Seconds and CPU seconds for `count` messages, once the group is joined. At most they are written back."""
    options = {"group_id": f"bare-{time.time()}", "auto_offset_reset": "earliest", "max_poll_records": 20_000}
    writing = {"linger_ms": 50, "batch_size": 1 << 18, "metrics_enabled": False, "enable_idempotence": False}
    with (
        closing(KafkaConsumer(topic, bootstrap_servers=address, **options)) as consumer,
        closing(KafkaProducer(bootstrap_servers=address, **writing)) as producer,
    ):
        while not (first := consumer.poll(1000)):
            pass
        started, cpu = time.perf_counter(), time.process_time()
        read = before = sum(map(len, first.values()))
        while read < count:
            for messages in consumer.poll(1000).values():
                read += len(messages)
                for message in messages if copy_to else ():
                    producer.send(copy_to, message.value, b"%d" % message.offset)
        producer.flush()
        whole = count / (count - before)
        return (time.perf_counter() - started) * whole, (time.process_time() - cpu) * whole


class Bench:
    def __init__(self, folder, stack, texts):
        self.folder, self.texts = folder, texts
        self.kafka = stack.enter_context(Broker(folder)).address
        self.store = Store(stack.enter_context(RedisServer(folder)).url, prefix="shengci")
        self.url = f"redis://{self.store.address}"
        self.runtime = Runtime(load_settings(window="1h", hop="1h"), self.store)
        self.inbox = Inbox(self.runtime, self.runtime.settings.for_channel("product"))
        self.topic = create_topic(self.kafka, PARTITIONS)
        self.send(self.topic, texts, START, WINDOWS * HOUR)

    def send(self, topic, texts, start, span):
        lines = [
            json.dumps({"text": text, "ts": round(start + span * number / len(texts), 3)}, ensure_ascii=False)
            for number, text in enumerate(texts)
        ]
        for partition in range(PARTITIONS):
            command = ["kcat", "-P", "-b", self.kafka, "-t", topic, "-p", str(partition)]
            subprocess.run(command, input="\n".join(lines[partition::PARTITIONS]).encode(), check=True)

    def reading(self, topic):
        return ["--kafka", self.kafka, "--topic", topic]

    @contextmanager
    def workers(self, *roles, topic=None, **settings):
        """A process for each role, on an empty Redis. Each is ready before the next starts."""
        self.inbox.redis.flushall()
        env = TUMBLING | {f"SHENGCI_{name.upper()}": str(value) for name, value in settings.items()}
        env["SHENGCI_KAFKA_GROUP"] = f"bench-{time.time()}"
        common = ["--redis", self.url, *(self.reading(topic) if topic else [])]
        with ExitStack() as stack:
            services = (Service(self.folder, "--role", role, *common, env=env) for role in roles)
            yield [stack.enter_context(service).wait_until_ready() for service in services]

    def stored(self):
        return sum(map(int, filter(None, self.inbox.redis.hmget(self.inbox.keys["totals"], "stored", "late"))))

    def is_mined(self):
        return not Progress.read(self.inbox.keys).backlog

    def redis_cpu(self):
        used = self.inbox.redis.info("cpu")
        return used["used_cpu_sys"] + used["used_cpu_user"]

    def timed(self, workers, progress, finished):
        """Seconds, and the workers' and Redis's CPU seconds, from the first message on, scaled to all of them."""

        def cpu():
            return sum(worker.metric("process_cpu_seconds_total") for worker in workers), self.redis_cpu()

        before, cpu_before = eventually(progress), cpu()
        seconds = seconds_until(lambda: progress() >= len(self.texts) and finished())
        spent = [seconds, *(after - start for after, start in zip(cpu(), cpu_before, strict=True))]
        return [figure * len(self.texts) / (len(self.texts) - before) for figure in spent]

    def rates(self):
        count = len(self.texts)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            runs = {"bare kafka-python loop": [*pool.apply(consume, (self.kafka, self.topic, count)), 0]}
            copying = self.kafka, self.topic, count, create_topic(self.kafka, PARTITIONS)
            runs["the same, writing each message back"] = [*pool.apply(consume, copying), 0]
        with self.workers("ingest", topic=self.topic) as workers:
            runs["ingest"] = self.timed(workers, self.stored, lambda: True)
            stored_bytes = self.inbox.redis.info("memory")["used_memory"] / count
        with self.workers("mine", "ingest", topic=self.topic) as workers:
            runs["Kafka to lexicon"] = self.timed(workers, self.stored, self.is_mined)
        with self.workers("tag", topic=self.topic) as workers:
            runs["tag"] = self.timed(workers, lambda: workers[0].metric("shengci_tagged_messages_total"), lambda: True)
        bare = runs["bare kafka-python loop"][0]
        print(f"{count:,} messages, {megabytes(self.texts):.1f} MB of text; {stored_bytes:.0f} bytes each in Redis\n")
        print_table(
            ["", "Messages a second", "Of the bare loop", "Worker CPU, µs each", "Redis CPU, µs each"],
            [
                [name, f"{count / seconds:,.0f}", f"{bare / seconds:.0%}", *(f"{1e6 * s / count:.1f}" for s in cpu)]
                for name, (seconds, *cpu) in runs.items()
            ],
        )

    def cost(self, name, texts):
        """One window, from Kafka to the lexicon, against the command that only mines. Both include their start."""
        path, topic = self.folder / "posts.txt", create_topic(self.kafka, PARTITIONS)
        path.write_text("".join(f"{' '.join(text.splitlines())}\n" for text in texts), "utf-8")
        self.send(topic, texts, START, HOUR / 2)
        self.inbox.redis.flushall()
        alone, redis_before = measure([*support.SHENGCI, "mine", path]), self.redis_cpu()
        roles = ["--role", "ingest", "--role", "mine", "--redis", self.url, "--window", "1h", "--hop", "1h"]
        service = measure([*support.SHENGCI, "run", "--once", *roles, *self.reading(f"social={topic}")])
        redis = self.redis_cpu() - redis_before
        figures = alone.seconds, alone.cpu, service.seconds, service.cpu, redis, (service.cpu + redis) / alone.cpu
        return [f"{name}, {megabytes(texts):.0f} MB", *(f"{figure:.1f}" for figure in figures)]

    def costs(self, data):
        sets = {"Posts": POSTS, "Reviews, news and prose": LONG_TEXTS}
        rows = [self.cost(name, corpus_texts(data, *corpora)) for name, corpora in sets.items()]
        print_table(
            ["One window", "`mine`: s", "CPU s", "The service: s", "CPU s", "Redis's", "CPU over `mine`'s"], rows
        )

    def ceiling(self):
        """The ordered step alone, with its waits for Redis. A channel that is behind gets windows of the full cap."""
        rng, share = random.Random(0), -(-len(self.texts) // WINDOWS)
        small = self.commit_times([self.texts[start : start + share] for start in range(0, len(self.texts), share)])
        full = self.commit_times([self.texts, *(spliced(self.texts, len(self.texts), rng) for _ in range(5))])
        timed = {
            f"{WINDOWS} small": [sum(small)],
            "1 full, of the same texts": full[:1],
            "Then 2 full, of made-up texts": full[1:3],
            "Then 3 more, with the archive at its cap": full[3:],
        }
        print_table(
            ["Windows", "Seconds to commit", "Messages a second"],
            [[name, f"{sum(s):.1f}", f"{len(self.texts) * len(s) / sum(s):,.0f}"] for name, s in timed.items()],
        )

    def commit_times(self, windows):
        self.inbox.redis.flushall()
        miner, seconds = ChannelMiner(self.runtime, self.inbox.channel), []
        for hour, texts in enumerate([self.texts[:1000], *windows]):
            self.post(texts, START + hour * HOUR)
            while miner.mine_next():
                pass
            seconds += timings(miner.committer.commit_ready, 1)
        # The first only loads the kernels.
        return seconds[1:]

    def post(self, texts, time):
        """And close their window."""
        for start in range(0, len(texts), 5000):
            self.inbox.post([Record(text, time) for text in texts[start : start + 5000]], f"{time} {start}")
        Sealer(self.runtime, self.inbox.channel).seal_live()

    def scaling(self):
        seconds = {}
        for count in (1, 2):
            with self.workers(*["mine"] * count, threads=1) as workers:
                for worker in workers:
                    worker.process.send_signal(signal.SIGSTOP)
                arguments = ["--once", "--role", "ingest", "--redis", self.url, *self.reading(self.topic)]
                support.shengci("run", *arguments, env=TUMBLING)
                for worker in workers:
                    worker.process.send_signal(signal.SIGCONT)
                seconds[count] = seconds_until(self.is_mined)
        print_table(
            ["Single-threaded mine workers", f"Seconds for {WINDOWS} windows", "Speed-up"],
            [[count, f"{taken:.1f}", f"{seconds[1] / taken:.2f}"] for count, taken in seconds.items()],
        )

    def latency(self):
        rows, models = [], self.inbox.channel.models
        shengci.mine(self.texts[:1000], models=models)
        for size in (0.1, 1, 8, 24):
            totals = accumulate(len(text.encode()) for text in self.texts)
            texts = self.texts[: sum(1 for _ in takewhile(lambda total, size=size: total <= size * 1e6, totals))]
            direct = seconds_until(lambda texts=texts: shengci.mine(texts, models=models) is not None)
            # Long enough a grace that only we close the window.
            with self.workers("mine", grace="36500d"):
                self.post(texts, START)
                streamed = seconds_until(self.is_mined)
            rows.append([f"{size} MB", f"{direct:.2f}", f"{streamed:.2f}", f"{1.5 * direct + 1:.2f}"])
        print_table(["Window", "`shengci.mine`, s", "Closed to lexicon, s", "1.5 times, plus 1 s"], rows)

    def soak(self, cap):
        rng, topic, rows, sent = random.Random(0), create_topic(self.kafka, PARTITIONS), [], 0
        count = round(len(self.texts) * cap / megabytes(self.texts))
        with self.workers(
            "ingest", "mine", topic=topic, window_cap=f"{cap}MB", window="7d", max_candidates="50000"
        ) as workers:
            for hour in range(SOAK_WINDOWS):
                self.send(topic, spliced(self.texts, count, rng), START + hour * HOUR, HOUR)
                sent += count
                eventually(lambda sent=sent: self.stored() == sent and self.is_mined(), 1800)
                memory = [worker.metric("process_resident_memory_bytes") for worker in workers]
                memory += peak_memory(workers[1].process.pid), self.inbox.redis.info("memory")["used_memory"]
                terms = [workers[1].metric("shengci_lexicon_terms", state=state) for state in ("candidate", "active")]
                rows.append([hour + 1, *(f"{size / 1e6:.0f}" for size in memory), *(f"{n:,.0f}" for n in terms)])
        sizes = ["Ingest, MB", "Mine, MB", "Its peak so far", "Redis, MB"]
        print_table([f"Caps of {cap} MB sent", *sizes, "Candidates", "Active"], rows)


def main():
    parser = command_line(__doc__)
    parts = ["rates", "cost", "ceiling", "workers", "latency", "soak"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--soak-cap", type=int, default=32, help="the soak's window cap, in MB")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        bench = Bench(Path(folder), stack, corpus_texts(options.data, *SPEED_CORPORA))
        runs = [
            bench.rates,
            partial(bench.costs, options.data),
            bench.ceiling,
            bench.scaling,
            bench.latency,
            partial(bench.soak, options.soak_cap),
        ]
        for name, run in zip(parts, runs, strict=True):
            if name in options.only:
                run()


if __name__ == "__main__":
    main()
