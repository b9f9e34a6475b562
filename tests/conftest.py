import os
from pathlib import Path

import pytest
import redis
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from deploy.test_broker import broker
from shengci.services.settings import load_settings
from shengci.services.store.connection import open_store
from tests.support import RedisServer, Service

# Hypothesis also draws the constants of whatever modules are loaded, which depends on the order of the tests.
providers.HypothesisProvider._local_constants = providers.Constants()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

# So that none of these is left to run alone at the end. Those that mostly wait alternate with those that compute.
LONG_FILES = [
    "services/search/test_engine.py",
    "services/search/test_elasticsearch.py",
    "services/test_chaos.py",
    "services/store/test_outages.py",
    "services/page/test_rules.py",
    "services/http/test_connections.py",
    "recognizer/test_teacher.py",
    "services/ingest/test_kafka_faults.py",
    "services/page/test_views.py",
    "services/ingest/test_kafka.py",
    "services/http/test_api.py",
    "services/store/test_failover.py",
    "releases/test_stored.py",
    "services/ingest/test_old_kafka.py",
    "releases/test_migration.py",
    "deploy/test_deployment.py",
    "services/ingest/test_security.py",
]


def pytest_collection_modifyitems(items):
    places = {Path(__file__).parent / name: place for place, name in enumerate(LONG_FILES)}
    items.sort(key=lambda item: places.get(item.path, len(places)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr}"
    if report.failed:
        for service in Service.recent:
            report.sections.append((f"Log of {service.url}", service.log.read_text(errors="replace")[-5000:]))
    if report.when == "teardown":
        Service.recent[:] = [service for service in Service.recent if service.process.poll() is None]
    return report


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    """An empty database."""
    with redis.Redis.from_url(redis_server.url) as client:
        client.flushall()
    return redis_server.url


@pytest.fixture
def store(redis_url):
    with open_store(load_settings(redis=redis_url)) as opened:
        yield opened


@pytest.fixture(scope="session")
def needs_broker():
    if not broker.can_run():
        pytest.skip("the broker tests need Java 17 and Maven: apt-get install default-jre-headless maven")


@pytest.fixture(scope="session")
def kafka(needs_broker, tmp_path_factory):
    """A running broker's address."""
    with broker.Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running.address
