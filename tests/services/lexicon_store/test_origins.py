"""Readers are told where each term is from, and judge again the names that an older release remembered."""

import pytest

from shengci import Entry
from shengci.lexicon.names import Reading
from shengci.recognizer.model import load_model
from shengci.recognizer.usage.measuring import measure_usage
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.settings import load_settings
from shengci.services.windows.jobs import Job, Result
from shengci.services.windows.naming import judge_names


@pytest.fixture
def curator(store):
    curator = Curator(Lexicon(store, load_settings().for_channel("social")), by="tester")
    curator.import_entries([Entry("简约", type="brand")])
    return curator


def origins(curator):
    return [entry.origin for entry in curator.lexicon.entries()[1]]


@pytest.mark.parametrize("action", [Curator.add, Curator.retype])
def test_giving_a_listed_word_its_own_type_singly_makes_it_win(curator, action):
    assert action(curator, ["简约"], kind="brand").changed == ["简约"]
    assert origins(curator) == ["given"]
    assert action(curator, ["简约"], kind="brand").changed == []
    curator.undo_action()
    assert origins(curator) == ["listed"]


def test_rolling_back_to_the_present_changes_nothing(curator):
    (releases := Releases(curator.lexicon)).cut("v1", by="tester")
    assert releases.roll_back("v1", by="tester").changed == []


def test_a_name_that_was_remembered_without_its_uses_is_judged_again(curator):
    curator.lexicon.names.remember({"今天": Reading("work", 3)})
    usage = measure_usage(["今天下雨了", "他今天没来", "今天的作业很多"], (), (), load_model("general"))
    judge_names(curator.lexicon, Job(number=1, first=1, last=1, size=0, through=0, ts=0), Result(usage=usage))
    assert curator.lexicon.names_after(0).verdicts["今天"] is None
