"""Which certificates are accepted, by each client and each kind of Redis URL."""

import socket
import ssl
import subprocess
from contextlib import closing, contextmanager

import pytest
import redis

from deploy.test_broker.broker import free_port, wait_for_port
from deploy.test_engine.certificates import authority, server_certificate
from shengci.services.store.embedded import find_server
from shengci.services.store.topology import open_topology
from shengci.services.tls import client_context
from tests.support import RedisServer


@pytest.fixture(scope="module")
def authorities(tmp_path_factory):
    folder = tmp_path_factory.mktemp("authorities")
    root = authority(folder, "root")
    return {"root": root, "intermediate": authority(folder, "intermediate", root), "other": authority(folder, "other")}


def tls_options(certificate, port):
    files = ["--tls-cert-file", certificate.file, "--tls-key-file", certificate.key]
    return ["--tls-port", port, *files, "--tls-auth-clients", "no"]


@contextmanager
def serving(folder, certificate, *options):
    """A Redis server's TLS port."""
    with RedisServer(folder, *tls_options(certificate, port := free_port()), *options) as server:
        yield port, server


def ping(url):
    with closing(open_topology(url, None)) as topology:
        return topology.primary("key").ping()


@pytest.mark.parametrize("issuer", ["root", "intermediate"])
def test_redis_is_trusted_by_the_named_authority_and_no_other(authorities, issuer, tmp_path, monkeypatch):
    named = authorities[issuer]
    with serving(tmp_path, server_certificate(tmp_path, named)) as (port, _):
        url = f"rediss://127.0.0.1:{port}"
        assert ping(f"{url}?ssl_ca_certs={named.file}")
        for untrusting in url, f"{url}?ssl_ca_certs={authorities['other'].file}":
            with pytest.raises(redis.ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
                ping(untrusting)
        monkeypatch.setenv("SSL_CERT_FILE", str(named.file))
        assert ping(url)


@pytest.mark.parametrize("issuer", ["root", "intermediate"])
def test_a_context_trusts_the_named_authority_and_no_other(authorities, issuer, tmp_path, monkeypatch):
    def shake_hands(context, name="127.0.0.1"):
        with socket.create_connection(("127.0.0.1", port)) as plain:
            context.wrap_socket(plain, server_hostname=name).close()

    named = authorities[issuer]
    with serving(tmp_path, server_certificate(tmp_path, named)) as (port, _):
        shake_hands(client_context(named.file))
        with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
            shake_hands(client_context(named.file), "localhost")
        for untrusting in client_context(), client_context(authorities["other"].file):
            with pytest.raises(ssl.SSLCertVerificationError, match="issuer"):
                shake_hands(untrusting)
        monkeypatch.setenv("SSL_CERT_FILE", str(named.file))
        shake_hands(client_context())


def test_redis_must_have_the_name_in_its_certificate(authorities, tmp_path):
    with (
        serving(tmp_path, server_certificate(tmp_path, authorities["root"], "127.0.0.2")) as (port, _),
        pytest.raises(redis.ConnectionError, match="mismatch"),
    ):
        ping(f"rediss://127.0.0.1:{port}?ssl_ca_certs={authorities['root'].file}")


def test_a_cluster_is_trusted_by_the_named_authority(authorities, tmp_path):
    root = authorities["root"]
    options = ["--cluster-enabled", "yes", "--cluster-port", free_port(), "--cluster-announce-ip", "127.0.0.1"]
    options += ["--tls-cluster", "yes", "--tls-ca-cert-file", root.file]
    with serving(tmp_path, server_certificate(tmp_path, root), *options) as (port, server):
        with redis.Redis.from_url(server.url) as client:
            client.execute_command("CLUSTER ADDSLOTSRANGE", 0, 16383)
        assert ping(f"rediss+cluster://127.0.0.1:{port}?ssl_ca_certs={root.file}")


def test_sentinel_and_its_primary_are_trusted_by_the_named_authority(authorities, tmp_path):
    root, port, log = authorities["root"], free_port(), tmp_path / "sentinel.log"
    certificate, config = server_certificate(tmp_path, root), tmp_path / "sentinel.conf"
    with serving(tmp_path, certificate) as (primary, _), log.open("w") as output:
        config.write_text(f"bind 127.0.0.1\nport 0\nsentinel monitor shop 127.0.0.1 {primary} 1\n")
        options = [*tls_options(certificate, port), "--tls-replication", "yes", "--tls-ca-cert-file", root.file]
        sentinel = subprocess.Popen(map(str, [find_server(), config, "--sentinel", *options]), stdout=output)
        try:
            wait_for_port(port, sentinel, log)
            assert ping(f"rediss+sentinel://127.0.0.1:{port}/shop?ssl_ca_certs={root.file}")
        finally:
            sentinel.kill()
            sentinel.wait()
