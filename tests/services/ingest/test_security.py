"""TLS and passwords, against servers that demand them."""

import subprocess

import pytest

from deploy.test_broker.broker import Broker, free_port
from tests.support import RedisServer, certificate, create_topic, printed_rows, produce, shengci

PASSWORD = "open-sesame"


def misnamed_certificate(folder):
    """A key with a certificate for another host, and the authority that signed it, which states no key usage."""
    authority_key, authority = certificate(folder, "authority")
    key, signed = folder / "misnamed.key", folder / "misnamed.crt"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=brokers -addext subjectAltName=DNS:brokers.invalid"
    files = ["-CA", authority, "-CAkey", authority_key, "-keyout", key, "-out", signed]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    (folder / "misnamed.pem").write_text(key.read_text() + signed.read_text())
    return folder / "misnamed.pem", authority


@pytest.fixture(scope="module")
def secured(needs_broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    key, crt = certificate(folder, "server")
    (folder / "both.pem").write_text(key.read_text() + crt.read_text())
    misnamed, authority = misnamed_certificate(folder)
    ports = {name: free_port() for name in ("SSL", "SASL_SSL", "SASL_PLAINTEXT", "MISNAMED_SSL", "redis")}
    modules = "org.apache.kafka.common.security"
    properties = {
        "listener.security.protocol.map": (
            "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,"
            "MISNAMED_SSL:SSL"
        ),
        "listener.name.misnamed_ssl.ssl.keystore.location": misnamed,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "both.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": crt,
        "listener.name.ssl.ssl.client.auth": "required",
        "listener.name.sasl_plaintext.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": (
            f'{modules}.plain.PlainLoginModule required user_shop="{PASSWORD}";'
        ),
        "listener.name.sasl_ssl.sasl.enabled.mechanisms": "SCRAM-SHA-256,SCRAM-SHA-512",
    }
    users = []
    for bits in (256, 512):
        login = f"{modules}.scram.ScramLoginModule required;"
        properties[f"listener.name.sasl_ssl.scram-sha-{bits}.sasl.jaas.config"] = login
        users += ["--add-scram", f"SCRAM-SHA-{bits}=[name=shop,password={PASSWORD}]"]
    tls = ["--tls-port", ports["redis"], "--tls-cert-file", crt, "--tls-key-file", key, "--tls-auth-clients", "no"]
    acl = f"--user default off --user shop on >{PASSWORD} ~shop* +@all -@dangerous +info".split()
    listeners = {name: port for name, port in ports.items() if name != "redis"}
    with (
        Broker(folder, listeners=listeners, properties=properties, format_options=users) as broker,
        RedisServer(folder, *tls, *acl),
    ):
        topic = create_topic(broker.address)
        produce(broker.address, topic, ["冰丝阔腿裤"])
        env = {
            "SHENGCI_REDIS": f"rediss://shop@127.0.0.1:{ports['redis']}/0?ssl_ca_certs={crt}",
            "SHENGCI_REDIS_PASSWORD": PASSWORD,
            "SHENGCI_KEY_PREFIX": "shop",
            "SHENGCI_KAFKA_CA_FILE": str(crt),
            "SHENGCI_KAFKA_USERNAME": "shop",
            "SHENGCI_KAFKA_PASSWORD": PASSWORD,
        }

        def run(listener, mechanism, *roles, **changes):
            ours = env | {"SHENGCI_KAFKA_TLS": str("SSL" in listener), "SHENGCI_KAFKA_SASL": mechanism}
            if listener == "SSL":
                ours |= {"SHENGCI_KAFKA_CERT_FILE": str(crt), "SHENGCI_KAFKA_KEY_FILE": str(key)}
            ours |= {f"SHENGCI_{name.upper()}": str(value) for name, value in changes.items()}
            reading = ["--kafka", f"127.0.0.1:{ports[listener]}", "--topic", topic]
            return shengci("run", "--once", *reading, *roles, env=ours, check=False), ours

        run.authority = authority
        yield run


@pytest.mark.parametrize(
    ("listener", "mechanism", "roles"),
    [
        ("SASL_PLAINTEXT", "PLAIN", "ingest"),
        ("SASL_SSL", "SCRAM-SHA-256", "ingest"),
        ("SASL_SSL", "SCRAM-SHA-512", "ingest,mine,tag"),
        ("SSL", "", "ingest"),
    ],
)
def test_secured_servers_are_read(secured, listener, mechanism, roles):
    done, env = secured(listener, mechanism, key_prefix=f"shop{mechanism}", roles=roles)
    assert done.returncode == 0, done.stderr
    assert printed_rows("status", env=env)[0]["stored"] == 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"kafka_password": "wrong-sesame"}, "the password"),
        ({"kafka_ca_file": ""}, "certificate"),
        ({"redis_password": "wrong-sesame"}, "Cannot use Redis"),
        ({"key_prefix": "other"}, "Cannot use Redis"),
    ],
)
def test_wrong_credentials_give_the_cause_and_no_secret(secured, changes, cause):
    done, _ = secured("SASL_SSL", "SCRAM-SHA-256", "--role", "ingest", **changes)
    assert done.returncode == 1
    assert [cause in line for line in done.stderr.splitlines()] == [True], done.stderr
    assert "sesame" not in done.stderr


def test_a_certificate_for_another_host_passes_only_when_asked_and_from_the_named_authority(secured):
    def run(**changes):
        return secured("MISNAMED_SSL", "", "--role", "ingest", key_prefix="shop-misnamed", **changes)

    assert "mismatch" in run(kafka_ca_file=secured.authority)[0].stderr
    assert "issuer certificate" in run(kafka_check_hostname=False)[0].stderr
    assert "set kafka_ca_file" in run(kafka_check_hostname=False, kafka_ca_file="")[0].stderr
    done, env = run(kafka_check_hostname=False, kafka_ca_file=secured.authority)
    assert done.returncode == 0, done.stderr
    assert printed_rows("status", env=env)[0]["stored"] == 1
