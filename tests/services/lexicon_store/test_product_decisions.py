"""Rejecting and merging products, and what a report is then told."""

import random
from zoneinfo import ZoneInfo

import pytest

from shengci import ShengciError
from shengci.miner.products.rulings import Rulings
from shengci.services.backup.restoring import restore_backup
from shengci.services.backup.saving import write_backup
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.decisions.activity import ActivityFilter, action_page
from shengci.services.lexicon_store.decisions.products import NamedProduct, ProductDecisions
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.settings import load_settings

A, B, C, D = (NamedProduct(key, f"岚朵薇 {key.upper()}7") for key in "abcd")


@pytest.fixture
def lexicon(store):
    return Lexicon(store, load_settings().for_channel("product"))


def resolved(lexicon):
    return ProductDecisions(lexicon).rulings().resolved()


def test_a_chain_ends_at_its_last_product_and_a_circle_at_the_latest_target(lexicon):
    ann = Curator(lexicon, by="Ann")
    ann.decide_products("merge", [B], C)
    ann.decide_products("merge", [A], B)
    assert resolved(lexicon) == {"a": "c", "b": "c"}
    ann.decide_products("merge", [C], A)
    assert resolved(lexicon) == {"b": "a", "c": "a"}
    ann.undo_action()
    ann.decide_products("reject", [C])
    assert resolved(lexicon) == dict.fromkeys("abc")
    ann.decide_products("reinstate", [B])
    assert resolved(lexicon) == {"a": "b", "c": None}


@pytest.mark.parametrize("seed", range(20))
def test_products_share_a_row_exactly_when_merges_and_aliases_join_them(seed):
    rng, keys = random.Random(seed), list("abcdefghij")
    today = {key: key for key in keys} | {key: rng.choice(keys[3:]) for key in keys[:3]}
    merges = [(key, rng.choice(keys)) for key in rng.sample(keys, 6)]
    rejected, groups = rng.sample(keys, seed % 2), {key: {key} for key in today.values()}
    for key, into in merges:
        joined = groups[today[key]] | groups[today[into]]
        groups |= dict.fromkeys(joined, joined)
    rows = Rulings(rejected, merges).resolved(today.get)
    for group in groups.values():
        (row,) = {rows.get(key, key) for key in group}
        assert row is None if group & set(map(today.get, rejected)) else row in group


def test_every_change_gives_a_new_revision_and_a_repeat_changes_nothing(lexicon):
    ann, kind, revisions = Curator(lexicon, by="Ann"), ProductDecisions(lexicon), set()
    for action, into in [("reject", None), ("reinstate", None), ("merge", B), ("merge", C), ("reject", None)]:
        assert ann.decide_products(action, [A], into).changed == [A.name]
        revisions.add(kind.revision())
        assert ann.decide_products(action, [A], into).unchanged == 1
        revisions.add(kind.revision())
    assert (len(revisions), ann.decide_products("reinstate", [D]).changed) == (5, [])
    for _ in range(5):
        ann.decide_products("undo", [A])
    assert kind.all() == {}


def test_another_persons_decision_stands_and_the_log_names_both_products(lexicon):
    Curator(lexicon, by="Ann").decide_products("merge", [A, B], B)
    outcome = Curator(lexicon, by="Bo", seen={"a": 0, "c": 0}).decide_products("reject", [A, C])
    assert [(each.key, each.term, each.action) for each in outcome.conflicts] == [("a", A.name, "merged")]
    rows = action_page(lexicon, ActivityFilter(), ZoneInfo("UTC"), before=None, limit=5).actions
    assert [(part.action, part.subject, part.terms) for row in rows for part in row.parts] == [
        ("rejected", "products", [C.name]),
        ("merged", "products", [f"{A.name} → {B.name}"]),
    ]


def test_a_backup_holds_them_and_a_rollback_takes_back_later_merges_but_no_rejection(lexicon, store, tmp_path):
    ann = Curator(lexicon, by="Ann")
    ann.decide_products("merge", [A], B)
    Releases(lexicon).cut("spring", by="Ann")
    ann.decide_products("merge", [A, B], C)
    ann.decide_products("reject", [D])
    write_backup([lexicon], path := tmp_path / "backup.gz")
    lexicon.redis.flushall()
    restore_backup(path, store, load_settings(), replace=False, by="Bo")
    assert resolved(lexicon) == {"a": "c", "b": "c", "d": None}
    Releases(lexicon).roll_back("spring", by="Bo")
    assert resolved(lexicon) == {"a": "b", "d": None}


@pytest.mark.parametrize(
    ("action", "products", "into", "cause"),
    [
        ("merge", [A], None, "another one"),
        ("merge", [A], A, "another one"),
        ("reject", [A], B, "only then"),
        ("merge", [A], D, "reinstate it first"),
        ("reject", [A, NamedProduct("b", "two\nlines")], None, "names no product"),
    ],
)
def test_what_makes_no_sense_is_refused_whole(lexicon, action, products, into, cause):
    (ann := Curator(lexicon, by="Ann")).decide_products("reject", [D])
    with pytest.raises(ShengciError, match=cause):
        ann.decide_products(action, products, into)
    assert resolved(lexicon) == {"d": None}
