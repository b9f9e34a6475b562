from tests.miner.test_floods import LONG, SHORT, flood
from tests.texts import listings


def test_a_stream_promotes_nothing_of_a_flood_that_comes_over_many_hops(stream):
    ours, copies = stream(algorithm="ranked", window="7d", hop="1h"), flood([SHORT, LONG], "counter", 60)
    for hour in range(6):
        ours.post_and_mine([*copies[hour::6], *listings("岚朵薇", 5, hour)], 1.7e9 + 3600 * hour)
    stored = ours.miner.lexicon.get([SHORT, "红苞", "岚朵薇"])
    assert [key for key, term in stored.items() if term.state == "active"] == ["岚朵薇"]
