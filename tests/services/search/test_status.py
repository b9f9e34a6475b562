"""A delivery's status is of the file that IK gets, and of an engine that is still set."""

from shengci.core.errors import ShengciError
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.search.delivery_store import DeliveryProgress, DeliveryStore
from shengci.services.search.reports import WordChange, delivery_status, word_change
from shengci.services.settings import load_settings


def test_only_the_words_that_the_file_holds_are_counted(store):
    settings = load_settings(ik_live=True)
    lexicon = Lexicon(store, settings.for_channel("product"))
    curator, releases = Curator(lexicon, by="Ann"), Releases(lexicon)
    curator.add(["岚朵薇", "嵐朵薇", "显眼包", "iPhone 15", "Cotia", "C++"])
    releases.cut("spring", by="Ann")
    curator.reject(["岚朵薇"])
    assert delivery_status(lexicon, settings).terms == 1
    assert word_change(lexicon, "spring") == WordChange(added=2, removed=0)
    releases.pin("spring")
    assert delivery_status(lexicon, settings).terms == 3


def test_the_error_of_an_engine_goes_when_no_server_has_that_engine(store):
    without, with_engine = load_settings(), load_settings(search_url="http://127.0.0.1:9200", search_index="titles")
    lexicon, delivery = Lexicon(store, without.for_channel("product")), DeliveryStore(store, "product")
    (progress := DeliveryProgress("waiting")).note_error(ShengciError("No.", code="engine_index", values=("titles",)))
    delivery.report(progress)

    def shown(settings):
        status = delivery_status(lexicon, settings)
        return status.phase, status.error, status.code, status.values, bool(status.stalled_since)

    assert shown(with_engine) == ("waiting", "No.", "engine_index", ["titles"], True)
    assert shown(without) == (None, None, None, [], False)
    delivery.lease.take()
    assert shown(without) == shown(with_engine)
