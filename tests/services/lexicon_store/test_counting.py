"""An import's preview and a comparison of releases count all that would change."""

import pytest

from shengci.core.corpora import Label
from shengci.lexicon.corrections import CorrectedText
from shengci.lexicon.synonyms import OneWay
from shengci.services.files.reader import read_dictionaries
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.decisions.activity import ActivityFilter, action_page
from shengci.services.lexicon_store.decisions.products import NamedProduct
from shengci.services.lexicon_store.importing import describe_import, import_dictionaries
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.settings import load_settings

SETTINGS = load_settings()


@pytest.fixture
def curator(store):
    return Curator(Lexicon(store, SETTINGS.for_channel("product")), by="Ann")


def test_an_import_counts_its_effects_apart_and_a_default_type_changes_no_existing_term(curator, tmp_path):
    lexicon, path = curator.lexicon, tmp_path / "ours.txt"
    curator.add(["青禾", "晚棠", "栖鹭"], kind="product")
    curator.add(["云杪"])
    Releases(lexicon).cut("spring", by="Ann")
    curator.add(["雾屿"], kind="work")
    Releases(lexicon).roll_back("spring", by="Ann")
    path.write_text("青禾 3 nt\n晚棠 0\n栖鹭 5\n云杪 5\n雾屿 5\n岚朵薇 5\n珂缇娅 5\n珂缇娅 5 nr\n")

    tried, done = (
        import_dictionaries(Curator(lexicon, by="Bo", dry_run=dry_run), list(read_dictionaries([path])), kind="brand")
        for dry_run in (True, False)
    )
    assert tried.effects == done.effects
    assert {effect: {row.term: row.type for row in each.terms} for effect, each in done.effects.items()} == {
        "new": {"岚朵薇": "brand", "珂缇娅": "person"},
        "approved": {"雾屿": "work"},
        "retyped": {"青禾": "org"},
        "rejected": {"晚棠": "product"},
        "kept": {"栖鹭": "product", "云杪": None},
    }
    types = {row.term: row.type for each in done.effects.values() for row in each.terms}
    assert {key: stored.type for key, stored in lexicon.terms()} == types
    assert all(row.type == types[row.term] for row in tried.files[0].sample)
    assert list(describe_import(tried))[-4:] == [
        "2 new, 1 candidate approved, 1 retyped, 1 rejected, 2 active already.",
        "  Retyped: 青禾 (product to org).",
        "  Rejected: 晚棠.",
        "Would import 7. Nothing has changed.",
    ]


def test_a_comparison_holds_all_that_a_rollback_changes(curator):
    releases, text = Releases(curator.lexicon), "岚朵薇面膜"
    mini, pro, air = (NamedProduct(name.lower(), name) for name in ("Mini", "Pro", "Air"))
    curator.add(["青禾", "晚棠"], kind="product")
    curator.decide_aliases("add", [["青禾", "Qinghe"]])
    curator.import_aliases([OneWay("番茄", "西红柿")])
    curator.decide_products("merge", [mini], pro)
    curator.correct([CorrectedText(text, (Label(0, 3, "brand"),))])
    releases.cut("spring", by="Ann")

    curator.retype(["青禾"], kind="brand")
    curator.decide_aliases("reject", [["青禾", "Qinghe"]])
    curator.decide_aliases("add", [["番茄", "西红柿"], ["晚棠", "Wantang"]])
    curator.decide_products("merge", [mini], air)
    curator.correct([CorrectedText(text, (Label(0, 3, "brand"), Label(3, 5, "product")))])
    releases.cut("summer", by="Ann")
    rows = releases.difference("spring")
    assert [(row.subject, row.change, row.term, row.was) for row in rows] == [
        ("terms", "retyped", "青禾", "product"),
        ("aliases", "added", "晚棠 = Wantang", None),
        ("aliases", "changed", "番茄 = 西红柿", "番茄 => 西红柿"),
        ("aliases", "removed", "青禾 = Qinghe", None),
        ("products", "changed", "Mini → Air", "Mini → Pro"),
        ("corrections", "changed", "[岚朵薇/brand][面膜/product]", "[岚朵薇/brand]面膜"),
    ]
    assert releases.difference("spring", "summer") == rows
    assert len(releases.roll_back("spring", by="Ann").changed) == len(rows)
    assert releases.difference("spring") == []


def test_activity_says_when_its_log_has_cut_an_action_short(store):
    lexicon = Lexicon(store, SETTINGS.for_channel("product").model_copy(update={"max_changes": 5}))

    def after_adding(*terms):
        Curator(lexicon, by="Ann").add(terms)
        return action_page(lexicon, ActivityFilter(), SETTINGS.zone, before=None, limit=9).kept

    assert (after_adding("青禾", "晚棠", "栖鹭"), after_adding("云杪", "雾屿", "岚朵薇")) == (None, 5)
