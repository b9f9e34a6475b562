"""Reading a whole title: its names, its attributes, and what the goods fit."""

import csv
import io
import json
from random import Random

import pytest

from shengci import Entry, Recognizer
from shengci.core.corpora import Label, Labelled
from shengci.recognizer.model import Model, load_model
from shengci.recognizer.training.fitting import TrainingSet
from shengci.recognizer.training.role_fitting import fit_roles
from tests.support import shengci

CASE = "岚朵薇 适用华为手机壳"


def tags(text, *models, **options):
    return [(entity.text, entity.type) for entity in Recognizer.load(*models or ["commerce"], **options).tag(text)]


def test_every_attribute_has_its_type():
    assert tags("岚朵薇 男士纯棉休闲透气T恤 黑色 2件装") == [
        ("岚朵薇", "brand"),
        ("男士", "audience"),
        ("纯棉", "material"),
        ("休闲", "style"),
        ("透气", "function"),
        ("T恤", "product"),
        ("黑色", "colour"),
        ("2件装", "spec"),
    ]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("荣耀 900 Pro Max 5G手机 16GB+512GB", ("900 Pro Max", "model")),
        ("国家补贴：vivo X900 Pro mini 5G手机", ("X900 Pro mini", "model")),
        ("岚朵薇 LD-4821K 电饭煲 4L", ("LD-4821K", "model")),
        ("岚朵薇 云栖系列 保湿面霜 50g", ("云栖系列", "series")),
    ],
)
def test_a_model_or_a_series_is_whole(text, name):
    assert name in tags(text)


@pytest.mark.parametrize("lexicon", [[], [Entry("华为", type="brand", typed_by_person=True)]])
def test_what_the_goods_fit_is_marked(lexicon):
    recognizer = Recognizer.load("commerce", lexicon=lexicon)
    assert [(each.text, each.fits) for each in recognizer.tag(CASE)] == [
        ("岚朵薇", False),
        ("华为", True),
        ("手机壳", False),
    ]
    assert [each.text for each in recognizer.tag("华为 畅享90 5G手机 黑色") if each.fits] == []


def test_the_command_prints_fits(tmp_path):
    (path := tmp_path / "titles.txt").write_text(CASE, "utf-8")
    entities = json.loads(shengci("tag", path, "--model", "commerce", "--format", "jsonl").stdout)["entities"]
    assert [each.get("fits") for each in entities] == [None, True, None]
    table = csv.DictReader(io.StringIO(shengci("tag", path, "--model", "commerce", "--format", "csv").stdout))
    assert [row["fits"] for row in table] == ["", "true", ""]


def test_roles_are_learned_from_the_rest_of_the_title():
    def title(cue, role):
        start = len(cue) + 4
        return Labelled(f"数据线 {cue}充电器", [Label(0, 3, "product"), Label(start, start + 3, "product", role)])

    titles = [title("适用", "fits"), title("附赠", "part"), title("以及", "main")]
    recognizer = Recognizer([Model(load_model("commerce").arrays | fit_roles([TrainingSet(titles * 30)]))])
    found = recognizer.tag_many(text.text for text in titles)
    assert [[each.fits for each in own if each.text == "充电器"] for own in found] == [[True], [], [False]]


def test_spans_are_the_entities_of_any_texts():
    random, pieces = Random(0), [*CASE.split(), "\n", "\u200b", " ", "X9", "500ml", "黑色", "😄", "：", "赠"]
    texts = ["".join(random.choices(pieces, k=random.randrange(9))) for _ in range(900)] + [CASE * 5000, CASE]
    recognizer = Recognizer.load("commerce")
    assert [(*row[:3], recognizer.types[row[3]], row[4]) for row in recognizer.spans(texts).tolist()] == [
        (number, each.start, each.end, each.type, each.fits)
        for number, entities in enumerate(recognizer.tag_many(texts))
        for each in entities
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("极氪009X售价", [("极氪", "brand"), ("009X", "model")]),
        ("余承东谈华为Mate99", [("余承东", "person"), ("华为", "brand"), ("Mate99", "model")]),
        ("迪丽热巴现身日本", [("迪丽热巴", "person"), ("日本", "place")]),
        ("岚朵传奇大结局", [("岚朵传奇", "work")]),
    ],
)
def test_in_a_headline_a_launch_is_a_product_and_other_names_stay(text, expected):
    assert tags(text, "general", "org", "music", "commerce") == expected
