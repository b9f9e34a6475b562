"""How a server's certificate is checked, for every client: an authority that the user names is trusted as it is.

Python's defaults differ from that in two ways. From 3.13 it applies RFC 5280 strictly, and so refuses an authority
without a key usage extension, as a plain `openssl req -x509` and older versions of Elasticsearch's certutil make them.
Before 3.13 it refuses an intermediate authority unless its root is given too. Signatures, dates and the server's name
are checked as ever.
"""

import os
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_ADDED, _DROPPED = ssl.VERIFY_X509_PARTIAL_CHAIN, ssl.VERIFY_X509_STRICT
_OPENSSL_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")


def client_context(
    ca_file: Path | str | None = None, cert_file: Path | str | None = None, key_file: Path | str | None = None
) -> ssl.SSLContext:
    """With no `ca_file`, the system's authorities are trusted. A file that cannot be used raises OSError."""
    context = ssl.create_default_context(cafile=ca_file)
    if ca_file or _is_named_in_environment():
        context.verify_flags = (context.verify_flags | _ADDED) & ~_DROPPED
    if cert_file:
        # Without a password, OpenSSL would ask for one on the terminal if the key is encrypted.
        context.load_cert_chain(cert_file, key_file, password="")
    return context


def redis_options(url_options: Mapping[str, Any]) -> dict[str, Any]:
    """The same rule for redis-py, which takes no context. `url_options` are those of a `rediss` URL."""
    if any(name.startswith("ssl_ca_") for name in url_options) or _is_named_in_environment():
        return {"ssl_include_verify_flags": [_ADDED], "ssl_exclude_verify_flags": [_DROPPED]}
    return {}


def _is_named_in_environment() -> bool:
    return any(os.environ.get(name) for name in _OPENSSL_VARIABLES)
