"""Large calls do not hold up small ones."""

import http.client
import json
import select
from contextlib import ExitStack, closing

import pytest

from shengci import Recognizer, Snapshot, segment
from tests.texts import invented_brands, listings

TITLES = [text for brand in invented_brands(500) for text in listings(brand, 20)]
LARGE = {"many texts": [title * 4 for title in TITLES], "a huge text": ["，".join(TITLES) * 4]}


@pytest.mark.parametrize("kind", LARGE)
@pytest.mark.parametrize("route", ["tag", "segment"])
def test_small_calls_end_before_any_of_seven_large_ones(service, route, kind):
    body = json.dumps({"texts": LARGE[kind]}, ensure_ascii=False).encode()
    with service.api("product") as api, ExitStack() as stack:
        api.post(route, json={"texts": TITLES[:10]}).raise_for_status()
        large = [stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", service.port))) for _ in range(7)]
        for call in large:
            call.request("POST", f"/api/channels/product/{route}", body)
        for _ in range(3):
            assert api.post(route, json={"texts": ["连衣裙"]}).is_success
            assert service.get("/lexicons/product/ik.txt")[0] == 200
        ended = select.select([call.sock for call in large], [], [], 0)[0]
        assert len({call.getresponse().read() for call in large}) == 1
        # Long texts go one at a time, so the first may be done.
        assert len(ended) <= (kind == "a huge text")


def test_taking_turns_changes_no_result(api):
    api.post("decisions", json={"action": "add", "terms": invented_brands(20)}).raise_for_status()
    lexicon = Snapshot(invented_brands(20))
    recognizer = Recognizer.load("commerce", "org", "music", lexicon=lexicon)
    for texts in [], [""], [*TITLES[:1500], "，".join(TITLES[:3000]), "", *TITLES[:700]]:
        assert api.post("segment", json={"texts": texts}).json()["words"] == segment(texts, lexicon)
        tagged = api.post("tag", json={"texts": texts}).json()["entities"]
        assert [[(each["start"], each["end"], each["type"]) for each in found] for found in tagged] == [
            [(each.start, each.end, each.type) for each in found] for found in recognizer.tag_many(texts)
        ]
