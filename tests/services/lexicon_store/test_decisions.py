"""The engine on a kind that it has never heard of, and what it promises for every kind."""

from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec
import pytest
from msgspec.structs import replace

from shengci import ShengciError
from shengci.services.backup.restoring import restore_backup
from shengci.services.backup.saving import write_backup
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.decisions.activity import ActivityFilter, action_page
from shengci.services.lexicon_store.decisions.aliases import Aliases
from shengci.services.lexicon_store.decisions.engine import Engine
from shengci.services.lexicon_store.decisions.kind import Kind
from shengci.services.lexicon_store.decisions.kinds import KINDS
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.lexicon_store.stored import Decision
from shengci.services.settings import load_settings


class Price(NamedTuple):
    goods: str
    yuan: int = 0


class PriceDecision(Decision, frozen=True):
    yuan: int = 0


class StoredPrice(msgspec.Struct, array_like=True):
    goods: str
    decisions: tuple[PriceDecision, ...] = ()

    @property
    def state(self):
        return self.decisions[-1].state

    def decided(self, decisions):
        return replace(self, decisions=decisions) if decisions else None


class Prices(Kind[Price, StoredPrice]):
    name, singular = "prices", "price"
    item_type, record_type, decision_type = Price, StoredPrice, PriceDecision
    batch_size = 2

    def key(self, item):
        return item.goods

    def labels(self, item):
        return [item.goods]

    def item(self, record):
        return Price(record.goods, record.decisions[-1].yuan)

    def new_record(self, item):
        return StoredPrice(item.goods)

    def activated(self, record, item, draft):
        return replace(draft, state="active", yuan=item.yuan)


@pytest.fixture
def lexicon(store):
    return Lexicon(store, load_settings().for_channel("product"))


@pytest.fixture
def prices(lexicon):
    KINDS.append(Prices)
    yield Prices(lexicon)
    KINDS.remove(Prices)


def set_prices(prices, by, options=None, **yuan):
    return Engine(prices.lexicon, by=by, **options or {}).decide(prices, "added", map(Price._make, yuan.items()))


def test_a_new_kind_has_conflicts(prices):
    first = set_prices(prices, "Ann", tea=5, rice=3)
    second = Engine(prices.lexicon, by="Bo").decide(prices, "rejected", [Price("tea")])
    outcome = set_prices(prices, "Cy", {"seen": {"tea": first.at, "rice": first.at}}, tea=6, rice=4)
    assert [(each.term, each.by, each.action) for each in outcome.conflicts] == [("tea", "Bo", "rejected")]
    assert (outcome.changed, prices.active()) == (["rice"], [("rice", 4)])
    overruled = set_prices(prices, "Cy", {"seen": {"tea": second.at}}, tea=6, rice=4)
    assert (overruled.changed, overruled.unchanged, overruled.conflicts) == (["tea"], 1, [])


def test_a_new_kind_has_dry_runs(prices):
    set_prices(prices, "Ann", tea=5)
    revision, items = prices.lexicon.revision(), [Price("rice", 3), Price("tea", 5), Price("rice", 3)]
    trial = Engine(prices.lexicon, by="Ann", dry_run=True).decide(prices, "added", items)
    assert prices.lexicon.revision() == revision
    real = Engine(prices.lexicon, by="Ann").decide(prices, "added", items)
    assert (trial.changed, trial.unchanged) == (real.changed, real.unchanged) == (["rice"], 2)


def test_a_new_kind_has_an_undo_stack_that_spares_what_was_decided_again(prices):
    set_prices(prices, "Ann", tea=5)
    set_prices(prices, "Ann", tea=6, salt=1, rice=3)
    set_prices(prices, "Bo", salt=2)
    ann, revision = Engine(prices.lexicon, by="Ann"), prices.revision()
    step = ann.own_step()
    assert (step.subject, step.count) == ("prices", 3)
    outcome = ann.undo_own(step.at)
    assert (outcome.changed, outcome.skipped) == (["tea", "rice"], ["salt"])
    assert prices.active() == [("salt", 2), ("tea", 5)]
    assert prices.revision() != revision
    assert (ann.undo_own(ann.own_step().at).changed, ann.own_step()) == (["tea"], None)


def test_a_new_kind_is_released_rolled_back_and_logged_with_the_others(prices, lexicon):
    releases, curator = Releases(lexicon), Curator(lexicon, by="Bo")
    releases.cut("empty", by="Ann")
    set_prices(prices, "Ann", tea=5)
    releases.cut("spring", by="Ann")
    set_prices(prices, "Ann", tea=6, rice=3)
    curator.add(["岚朵薇"])
    assert releases.roll_back("spring", by="Cy").changed == ["岚朵薇", "rice", "tea"]
    assert prices.active() == releases.items(prices, "spring") == [("tea", 5)]
    assert curator.undo_action().changed == ["岚朵薇", "rice", "tea"]
    assert prices.active() == [("rice", 3), ("tea", 6)]
    rows = action_page(lexicon, ActivityFilter(), ZoneInfo("UTC"), before=None, limit=4).actions
    assert [(row.by, part.action, part.subject, part.terms) for row in rows for part in row.parts] == [
        ("Bo", "undone", "prices", ["rice", "tea"]),
        ("Bo", "undone", "terms", ["岚朵薇"]),
        ("Cy", "rolled_back", "prices", ["rice", "tea"]),
        ("Cy", "rolled_back", "terms", ["岚朵薇"]),
        ("Bo", "added", "terms", ["岚朵薇"]),
        ("Ann", "added", "prices", ["tea", "rice"]),
    ]
    releases.delete("spring")
    releases.delete("empty")
    assert lexicon.redis.keys(lexicon.key("release*")) == []


def test_a_new_kind_is_restored_with_its_releases_and_can_then_be_undone(prices, lexicon, store, tmp_path):
    set_prices(prices, "Ann", tea=5)
    Releases(lexicon).cut("spring", by="Ann")
    set_prices(prices, "Ann", tea=6)
    write_backup([lexicon], path := tmp_path / "backup.gz")
    lexicon.redis.flushall()
    set_prices(prices, "Ann", rice=3)
    with pytest.raises(ShengciError, match="--replace"):
        restore_backup(path, store, load_settings(), replace=False, by="Bo")
    restore_backup(path, store, load_settings(), replace=True, by="Bo")
    assert (prices.active(), Releases(lexicon).items(prices, "spring")) == ([("tea", 6)], [("tea", 5)])
    assert (Engine(lexicon, by="Bo").undo_action().changed, prices.active()) == (["tea"], [("tea", 5)])


def test_undoing_an_action_reads_only_what_it_changed(lexicon):
    curator = Curator(lexicon, by="Ann")
    curator.add(f"晚棠{number}号" for number in range(3000))
    curator.decide_aliases("add", [[f"青禾{number}", f"qinghe{number}"] for number in range(1000)])
    curator.reject(["晚棠7号"])
    before = lexicon.redis.info("stats")["total_net_output_bytes"]
    assert curator.undo_action().changed == ["晚棠7号"]
    assert lexicon.redis.info("stats")["total_net_output_bytes"] - before < 20_000
    assert [len(curator.undo_action().changed) for _ in range(3)] == [1000, 3000, 0]


@pytest.mark.parametrize("names", [("E = mc2", "质能方程"), ("质能方程", "E = mc2"), ("a =", "= b = c")])
def test_a_name_that_holds_an_equals_sign_is_not_misread(lexicon, names):
    label, aliases = " = ".join(names), Aliases(lexicon)
    added = Curator(lexicon, by="Ann").decide_aliases("add", [names])
    assert [alias.names for alias in aliases.labelled([label, " = ".join(reversed(names))])] == [names] * 2
    refused = Curator(lexicon, by="Bo", seen={label: 0}).decide_aliases("reject", [names[::-1]])
    assert ([each.by for each in refused.conflicts], aliases.active()) == (["Ann"], [names])
    assert Curator(lexicon, by="Ann").undo_own(added.at).changed == [label]


def test_a_label_that_fits_two_pairs_names_neither(lexicon):
    Curator(lexicon, by="Ann").decide_aliases("add", [("a = b", "c"), ("a", "b = c")])
    ambiguous, plain = Aliases(lexicon).labelled(["a = b = c", "c = a = b"])
    assert (ambiguous, plain.names) == (None, ("a = b", "c"))
