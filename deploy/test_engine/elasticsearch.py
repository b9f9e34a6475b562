"""Elastic's own test build of Elasticsearch on loopback, from Maven Central, with TLS and logins.

It lacks the module `analysis-common`, so it has only Lucene's `standard` tokenizer and no character filters.
"""

import base64
import hashlib
import json
import os
import shutil
import ssl
import subprocess
import zipfile
from collections.abc import Mapping

import httpx

from deploy.test_engine.certificates import authority, server_certificate
from deploy.test_engine.node import Node

JAVA_VERSIONS = {"7.17.29": 17, "9.1.4": 25}
"""For each version that is tested."""
PASSWORD = "open-sesame"

_ARTIFACT = "org.elasticsearch.distribution.integ-test-zip:elasticsearch"


def can_run() -> bool:
    return bool(shutil.which("micromamba") and shutil.which("mvn"))


class Elasticsearch(Node):
    """`http` is logged in as a superuser. `ca_file` is the authority that signed the node's certificate.

    `users` gives each other user's permission on indexes. All have PASSWORD. They are written to files, since this
    build cannot create the index that would hold them.
    """

    def __init__(self, version: str, users: Mapping[str, object]) -> None:
        super().__init__()
        self._install(f"openjdk={JAVA_VERSIONS[version]}")
        goal = ["dependency:copy", f"-Dartifact={_ARTIFACT}:{version}:zip", f"-DoutputDirectory={self.folder}"]
        subprocess.run(["mvn", "-q", "-B", *goal], check=True, cwd=self.folder)
        with zipfile.ZipFile(self.folder / f"elasticsearch-{version}.zip") as files:
            files.extractall(self.folder)
        self._home = self.folder / f"elasticsearch-{version}"
        for program in (self._home / "bin").iterdir():
            program.chmod(0o755)
        # Java opens its crash log there, whatever `path.logs` is.
        (self._home / "logs").chmod(0o777)
        # Version 9 refuses a temporary folder that holds its own files.
        self._temporary = self.folder / "temporary"
        self._temporary.mkdir()
        self._temporary.chmod(0o777)
        self._configure(self._home, short_lived=True)
        self._write_users(users)
        issuer = authority(self._config, "authority")
        self.ca_file, self._certificate = issuer.file, server_certificate(self._config, issuer)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.tls.load_verify_locations(self.ca_file)
        self.url = f"https://127.0.0.1:{self.port}"
        login = "admin", PASSWORD
        self.http = httpx.Client(base_url=self.url, auth=login, verify=self.tls, timeout=120, trust_env=False)

    def start(self) -> None:
        settings = {
            "xpack.security.enabled": "true",
            "xpack.security.http.ssl.enabled": "true",
            "xpack.security.http.ssl.certificate": self._certificate.file,
            "xpack.security.http.ssl.key": self._certificate.key,
            # Roles that hide fields or documents need it.
            "xpack.license.self_generated.type": "trial",
            # `hits` reads the ids so.
            "indices.id_field_data.enabled": "true",
        }
        paths = {"ES_JAVA_HOME": self._java_home, "ES_PATH_CONF": self._config, "ES_TMPDIR": self._temporary}
        self._run(self._home / "bin/elasticsearch", paths, settings)

    def kill(self) -> None:
        """Gently, since from version 8 on the process is only a launcher, which must stop the server."""
        self.process.terminate()
        self.process.wait()

    def _write_users(self, users: Mapping[str, object]) -> None:
        roles = {name: {"indices": [permission]} for name, permission in users.items()}
        files = {
            "roles.yml": [f"{name}: {json.dumps(role)}" for name, role in roles.items()],
            "users": [f"{name}:{_hashed(PASSWORD)}" for name in ("admin", *users)],
            "users_roles": ["superuser:admin", *(f"{name}:{name}" for name in users)],
        }
        for name, lines in files.items():
            (self._config / name).write_text("\n".join(lines))


def _hashed(password: str) -> str:
    """As `elasticsearch-users` would write it, which takes seconds to start."""
    salt, rounds = os.urandom(32), 10_000
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, rounds, 32)
    return f"{{PBKDF2}}{rounds}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"
