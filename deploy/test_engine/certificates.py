"""Certificates for test servers on loopback."""

import subprocess
from pathlib import Path
from typing import NamedTuple


class Certificate(NamedTuple):
    file: Path
    key: Path


def authority(folder: Path, name: str, issuer: Certificate | None = None) -> Certificate:
    """Like those of older versions of Elasticsearch's certutil, it has no key usage extension."""
    return _make(folder, name, issuer, "basicConstraints=critical,CA:TRUE")


def server_certificate(folder: Path, issuer: Certificate, address: str = "127.0.0.1") -> Certificate:
    return _make(folder, "server", issuer, "basicConstraints=CA:FALSE", f"subjectAltName=IP:{address}")


def _make(folder: Path, name: str, issuer: Certificate | None, *extensions: str) -> Certificate:
    made = Certificate(folder / f"{name}.crt", folder / f"{name}.key")
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
    command += ["-keyout", str(made.key), "-out", str(made.file)]
    command += ["-CA", str(issuer.file), "-CAkey", str(issuer.key)] if issuer else []
    command += [word for extension in extensions for word in ("-addext", extension)]
    subprocess.run(command, check=True, capture_output=True)
    return made
