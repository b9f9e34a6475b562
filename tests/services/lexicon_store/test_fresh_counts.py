from shengci.services.lexicon_store.browsing import Query
from shengci.services.lexicon_store.reports import Export
from shengci.services.lexicon_store.review_queue import review_queue
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.texts import listings


def test_a_candidate_s_counts_and_its_place_in_the_queue_follow_texts_that_are_too_few_to_mine(stream):
    ours = stream(review=True)
    steady, early = (list(dict.fromkeys(listings(brand, 90))) for brand in ("岚朵薇", "珂缇娅"))
    ours.post_and_mine(steady[:20] + early[:24], MONDAY)
    lexicon = ours.miner.lexicon

    def queued():
        terms = (term for family in review_queue(lexicon).families for term in family.terms)
        return [(term.entry.text, term.counts.support) for term in terms if term.entry.text in ("岚朵薇", "珂缇娅")]

    assert queued() == [("珂缇娅", 24), ("岚朵薇", 20)]
    for week, text in enumerate(steady[20:28], 1):
        ours.post_and_mine([text], MONDAY + 7 * week * DAY)
    assert lexicon.term("岚朵薇").counts.support == 20
    assert queued() == [("岚朵薇", 28), ("珂缇娅", 24)]
    assert b"2026-03-02" in b"".join(Export(lexicon, "csv", ours.inbox.zone).terms(Query(search="岚朵薇")))
