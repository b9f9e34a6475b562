"""A decision on aliases costs what it names, and a channel holds only so many."""

import pytest

from shengci import ShengciError
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.decisions import aliases as alias_store
from shengci.services.lexicon_store.decisions.aliases import Aliases
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.settings import load_settings


@pytest.fixture
def lexicon(store):
    return Lexicon(store, load_settings().for_channel("product"))


def groups(count, size=2):
    return [[f"青禾{number}号{place}" for place in range(size)] for number in range(count)]


@pytest.mark.parametrize("action", ["add", "reject", "undo"])
def test_a_decision_reads_only_its_own_aliases(lexicon, action):
    curator = Curator(lexicon, by="test")
    curator.decide_aliases("add", groups(3000))
    curator.decide_aliases("reject" if action == "add" else "add", [["番茄", "西红柿"]])
    before = lexicon.redis.info("stats")["total_net_output_bytes"]
    assert curator.decide_aliases(action, [["番茄", "西红柿"]]).changed == ["番茄 = 西红柿"]
    assert lexicon.redis.info("stats")["total_net_output_bytes"] - before < 20_000


def test_too_many_pairs_at_once_are_refused(lexicon):
    with pytest.raises(ShengciError, match=r"10,800 pairs, and one action may have 10,000"):
        Curator(lexicon, by="test").decide_aliases("add", groups(300, 9))
    assert Aliases(lexicon).all() == {}


def test_a_full_channel_takes_no_new_pair_but_can_still_be_curated(lexicon, monkeypatch):
    curator, aliases = Curator(lexicon, by="test"), Aliases(lexicon)
    curator.decide_aliases("add", groups(5))
    Releases(lexicon).cut("spring", by="test")
    monkeypatch.setattr(alias_store, "MAX_ALIASES", 3)
    with pytest.raises(ShengciError, match="would make 6 pairs of aliases, and a channel may have 3"):
        curator.decide_aliases("add", groups(6))
    curator.decide_aliases("undo", groups(1))
    curator.decide_aliases("reject", groups(2)[1:])
    assert len(aliases.active()) == 3
    Releases(lexicon).roll_back("spring", by="test")
    assert len(aliases.active()) == 5
