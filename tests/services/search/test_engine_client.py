"""On stand-in servers: TLS, since the engine that the tests fetch has no security plugin, and odd replies."""

import http.server
import json
import ssl
import threading
from contextlib import closing

import pytest

from deploy.test_engine.engine import IK_INDEX
from shengci.services.runtime import Runtime
from shengci.services.search.delivery import Deliverer
from shengci.services.search.delivery_store import DeliveryStore
from shengci.services.search.engine import SearchEngine, SearchEngineError
from shengci.services.settings import load_settings
from tests.support import certificate


class _EchoesLogin(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f'{{"login": "{self.headers["Authorization"]}"}}'.encode())


def test_both_certificates_are_checked_and_the_key_is_sent(tmp_path):
    (server_key, server_certificate), (key, own) = certificate(tmp_path, "server"), certificate(tmp_path, "client")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=own)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(server_certificate, server_key)
    right = {"search_ca_file": server_certificate, "search_cert_file": own, "search_key_file": key}
    with http.server.HTTPServer(("127.0.0.1", 0), _EchoesLogin) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def ask(**files):
            address = f"https://127.0.0.1:{server.server_port}"
            settings = load_settings(search_url=address, search_index="goods", search_api_key="sesame", **files)
            with closing(SearchEngine(settings)) as engine:
                return engine.call("goods", "")

        assert ask(**right) == {"login": "ApiKey sesame"}
        for wrong in {"search_ca_file": None}, {"search_cert_file": None}, {"search_key_file": server_key}:
            with pytest.raises(SearchEngineError, match=r"TLS|PEM"):
                ask(**right | wrong)
        server.shutdown()


class _Starting(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        index = {"goods": IK_INDEX | {"settings": {}}}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(self.server.shards if "_search_shards" in self.path else index).encode())


@pytest.mark.parametrize(("shards", "cause"), [({"shards": [[]]}, "is not started"), ({}, "unexpected reply")])
def test_an_odd_reply_is_reported_and_stops_nothing(store, shards, cause):
    with http.server.HTTPServer(("127.0.0.1", 0), _Starting) as server:
        server.shards = shards
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = load_settings(search_url=f"http://127.0.0.1:{server.server_port}", search_index="goods")
        Deliverer(Runtime(settings, store)).step()
        server.shutdown()
    assert cause in DeliveryStore(store, "product").progress().error
