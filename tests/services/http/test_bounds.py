"""Requests that are small to send and could be vast to answer, against a service with a cap on its memory."""

import resource
import sys

import pytest

from tests.services.files.saving import workbook
from tests.support import eventually
from tests.texts import listings


@pytest.fixture(scope="module", autouse=True)
def _memory_cap(service):
    """2 GB more than it has now, since its threads reserve more on a machine with more cores."""
    if sys.platform == "linux":
        cap = int(service.metric("process_virtual_memory_bytes")) + 2 * 10**9
        assert cap > 2 * 10**9
        resource.prlimit(service.process.pid, resource.RLIMIT_AS, (cap, cap))


@pytest.mark.parametrize("route", ["files?name=a.xlsx", "import?suffix=xlsx"])
def test_a_workbook_with_a_cell_in_the_far_corner_is_refused(api, route):
    refused = api.post(route, content=workbook([["text"], *[[]] * 8000, {"XFD": "青禾"}]))
    assert refused.status_code == 422
    assert "stray cells" in refused.json()["detail"]
    assert api.post(route, content=workbook([["text"], ["青禾"]])).status_code == 200


def test_a_body_that_is_one_text_is_tagged(api):
    api.post("decisions", json={"action": "add", "terms": ["岚朵薇"]}).raise_for_status()
    (entities,) = api.post("tag", json={"texts": [" " * 7_000_000 + "岚朵薇"]}).raise_for_status().json()["entities"]
    assert (entities[-1]["start"], entities[-1]["text"]) == (7_000_000, "岚朵薇")


def test_a_refusal_does_not_repeat_a_long_value(api):
    refused = api.post("import", params={"field": "a" * 20_000}, content="term,type\n青禾,brand\n")
    assert (refused.status_code, len(refused.content) < 500) == (422, True)


def test_mining_goes_on_after_one_repetitive_text_and_can_be_stopped(service):
    with service.api("product") as api:
        api.post("texts", json={"texts": ["b." * 200_000]}).raise_for_status()
        api.post("texts", json={"texts": listings("岚朵薇")}).raise_for_status()
        eventually(lambda: "岚朵薇" in api.get("terms").text)
        assert [name for name in api.get("names").json()["verdicts"] if len(name) > 64] == []
    assert service.stop() == 0
