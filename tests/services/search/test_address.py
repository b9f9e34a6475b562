import pytest

from shengci.services.search.engine import SearchEngine, SearchEngineError, _parsed
from shengci.services.settings import load_settings


def engine_at(url, **settings):
    return SearchEngine(load_settings(search_url=url, search_index="goods", **settings))


@pytest.mark.parametrize("password", ["#sesame", "12/sesame", "p@ss/sesame", "p@sesame#1", "p@sesame?1", "a/sesame"])
def test_a_password_that_would_be_read_as_the_host_is_refused_unquoted(password):
    with pytest.raises(SearchEngineError, match="use search_username") as refusal:
        engine_at(f"https://me:{password}@127.0.0.1:9200")
    assert "sesame" not in str(refusal.value)


@pytest.mark.parametrize("login", ["", "me:sesame@", "me:p@sesame@", "me:%2Fsesame@"])
def test_the_address_that_errors_show_has_no_login(login):
    assert engine_at(f"https://{login}127.0.0.1:9200/search/").address == "https://127.0.0.1:9200/search"


@pytest.mark.parametrize(("host", "in_ascii"), [("搜索.中国", "xn--u2uy07c.xn--fiqs8s"), ("[::1]", "[::1]")])
def test_the_address_is_in_ascii_and_keeps_its_port(host, in_ascii):
    assert _parsed(f"http://{host}:9200")[1] == f"http://{in_ascii}:9200"


def test_a_certificate_that_cannot_be_read_is_one_line(tmp_path):
    (certificate := tmp_path / "ca.pem").touch()
    settings = load_settings(search_url="https://127.0.0.1:9200", search_index="goods", search_ca_file=certificate)
    certificate.unlink()
    with pytest.raises(SearchEngineError, match="search_ca_file"):
        SearchEngine(settings)
