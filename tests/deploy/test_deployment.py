"""The files in deploy/, as far as they can be run with no container engine."""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
import yaml
from kafka import KafkaAdminClient, TopicPartition

from deploy.grafana import dashboard
from deploy.test_broker.broker import free_port, wait_for_port
from tests.manual import DOCS, follow
from tests.support import RedisServer, Service, create_topic, eventually, produce, shengci

DEPLOY = Path(__file__).parents[2] / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yml").read_text())["services"]
ALERTS = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
VARIABLES = {"$channel": ".+", "$__rate_interval": "5m", "$__range": "5m"}


@pytest.fixture
def needs_prometheus():
    if not shutil.which("promtool"):
        pytest.skip("the monitoring tests need Prometheus: apt-get install prometheus")


@contextmanager
def prometheus(folder, ports):
    """A function that gives a query's samples."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"]["scrape_interval"] = "1s"
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    targets = [f"127.0.0.1:{port}" for port in ports]
    config["scrape_configs"] = [{"job_name": "shengci", "static_configs": [{"targets": targets}]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    port, log = free_port(), folder / "prometheus.log"
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", f"--web.listen-address=127.0.0.1:{port}"]
    with log.open("w") as output, subprocess.Popen(["prometheus", *options], cwd=folder, stderr=output) as server:
        try:
            wait_for_port(port, server, log)
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
                eventually(lambda: client.get("/-/ready").is_success)
                yield lambda query: client.get("/api/v1/query", params={"query": query}).json()["data"]["result"]
        finally:
            server.kill()


def panel_queries(title=None):
    for panel in json.loads(dashboard.FILE.read_text())["panels"]:
        for target in panel.get("targets", []) if title in (None, panel["title"]) else []:
            query = target["expr"]
            for name, value in VARIABLES.items():
                query = query.replace(name, value)
            yield query


def test_the_dashboard_is_what_grafanas_sdk_builds():
    assert dashboard.FILE.read_text() == dashboard.dashboard_json()


def test_every_alert_has_a_case_and_an_action(needs_prometheus):
    cases = DEPLOY / "prometheus/alerts_test.yml"
    subprocess.run(["promtool", "test", "rules", cases], check=True)
    subprocess.run(["promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml"], check=True)
    tested = {case["name"].partition(",")[0] for case in yaml.safe_load(cases.read_text())["tests"]}
    assert tested == {alert["alert"] for alert in ALERTS if alert["annotations"]["action"]}


@pytest.mark.parametrize("service", SERVICES.values(), ids=SERVICES)
def test_services_are_pinned_stay_on_loopback_and_mount_what_exists(service):
    assert "build" in service or service["image"].split(":")[1].lstrip("v").count(".") == 2
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    assert all((DEPLOY / mount.split(":")[0]).exists() for mount in service.get("volumes", []) if mount[0] == ".")
    secrets = [value for name, value in service.get("environment", {}).items() if name.endswith(("PASSWORD", "TOKEN"))]
    assert all(value.startswith("${") and ":?" in value for value in secrets)


def test_the_compose_roles_fill_every_panel_and_raise_no_alert(needs_prometheus, kafka, tmp_path):
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(tmp_path, "--requirepass", "sesame"))
        here = {"CONFIG": DEPLOY / "shengci.toml", "HOST": "127.0.0.1", "KAFKA": kafka, "REDIS": redis.url}
        here |= {"REDIS_PASSWORD": "sesame", "TOKEN": "sesame", "HOP": "2s", "GRACE": "0s", "IDLE": "1s"}
        here = {f"SHENGCI_{name}": str(value) for name, value in here.items()}
        topics = [create_topic(kafka, 4, name) for name in ("product", "social")]
        roles = [
            stack.enter_context(Service(tmp_path, *service["command"][1:], env=service["environment"] | here))
            for service in SERVICES.values()
            if "build" in service
        ]
        samples = stack.enter_context(prometheus(tmp_path, [role.wait_until_ready().port for role in roles]))
        eventually(lambda: len(samples("up == 1")) == 4)

        def empty_panels_under_traffic():
            for topic in topics:
                produce(kafka, topic, (DEPLOY.parent / f"samples/{topic}.txt").read_text("utf-8").splitlines())
            return [query for query in panel_queries() if all(each["value"][1] == "NaN" for each in samples(query))]

        try:
            eventually(lambda: not empty_panels_under_traffic(), 60)
        finally:
            print(*empty_panels_under_traffic(), sep="\n")
        assert samples('shengci_term_changes_total{action="promoted"} > 0')
        assert [alert["alert"] for alert in ALERTS if samples(alert["expr"])] == []


def test_the_walk_through_prints_what_it_shows_and_asks_what_the_panels_ask(needs_prometheus, kafka, tmp_path):
    page = DOCS / "guides/grafana.md"
    asked = set(re.findall(r"ask\.sh '(.*)'", page.read_text("utf-8")))
    panels = [*panel_queries("Consumer lag"), *panel_queries("Dead letters kept")]
    assert asked == {query.replace(VARIABLES["$channel"], "product") for query in panels}
    create_topic(kafka, name="trial-titles")
    follow(page, tmp_path, {9092: kafka})


def test_a_loss_alerts_though_its_finder_is_gone_and_two_workers_report_one_lag(
    needs_prometheus, kafka, redis_url, tmp_path
):
    topics = {role: create_topic(kafka, 2) for role in ("ingest", "tag")}
    env = {
        "SHENGCI_KAFKA": kafka,
        "SHENGCI_REDIS": redis_url,
        "SHENGCI_MODELS": ",",
        "SHENGCI_KAFKA_GROUP": topics["tag"],
    }
    for role, topic in topics.items():
        for lose in (False, True):
            produce(kafka, topic, ["冰丝阔腿裤"] * 10, partition=0)
            if lose:
                with KafkaAdminClient(bootstrap_servers=kafka) as admin:
                    admin.delete_records({TopicPartition(topic, 0): 14})
            shengci("run", "--once", "--role", role, "--topic", f"by-{role}={topic}", env=env)
    # With a full backlog ingest reads nothing, so its lag stands still.
    produce(kafka, topics["ingest"], ["显眼包"] * 30)
    env["SHENGCI_BACKLOG_CAP"] = "1"
    with ExitStack() as stack:
        workers = [
            stack.enter_context(Service(tmp_path, "--role", role, "--topic", f"by-{role}={topics[role]}", env=env))
            for role in ("ingest", "ingest", "tag")
        ]
        samples = stack.enter_context(prometheus(tmp_path, [worker.wait_until_ready().port for worker in workers]))
        eventually(lambda: len(samples("shengci_consumer_lag_messages")) == 3)

        def values(query, label):
            return {sample["metric"].get(label): float(sample["value"][1]) for sample in samples(query)}

        [lost] = (alert["expr"] for alert in ALERTS if alert["alert"] == "ShengciMessagesLost")
        assert values(lost, "channel").keys() == {"by-ingest", "by-tag"}
        assert values(*panel_queries("Deleted by Kafka unread"), "channel") == {None: 8}
        assert values(*panel_queries("Consumer lag"), "role") == {"ingest": 30, "tag": 0}
