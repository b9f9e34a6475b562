import json

import pytest

from shengci import ShengciError
from shengci.core.corpora import Label, Labelled
from shengci.services.files.labelled import read_labelled
from tests.support import json_lines, shengci
from tests.texts import invented_brands

FRAMES = [("每天服用", "两次"), ("医生开了", "和维生素"), ("", "不能空腹吃"), ("请问", "有副作用吗")]
EXPECTED = [Labelled("吃岚朵 片好", [Label(1, 3, "drug"), Label(4, 5, "form")]), Labelled("好", [])]


def write_examples(path, names):
    lines = []
    for number, name in enumerate(names):
        before, after = FRAMES[number % len(FRAMES)]
        entity = {"start": len(before), "end": len(before + name), "type": "药品"}
        lines.append(json.dumps({"text": before + name + after, "entities": [entity]}))
    path.write_text("\n".join(lines))
    return path


def test_train_evaluate_and_tag_with_a_type_of_ones_own(tmp_path):
    names, model = list(dict.fromkeys(invented_brands(120))), tmp_path / "drugs.model"
    shengci("train", "recognizer", write_examples(tmp_path / "train.jsonl", names[:80]), "--output", model)
    scored = shengci("evaluate", "spans", write_examples(tmp_path / "test.jsonl", names[80:]), "--model", model)
    assert json.loads(scored.stdout)["药品"]["f1"] > 0.95
    [line] = json_lines(shengci("tag", "-", "--model", model, "--format", "jsonl", stdin="每天服用沐澜芙两次").stdout)
    assert line["entities"] == [{"start": 4, "end": 7, "type": "药品", "text": "沐澜芙"}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        "吃 O\n岚 B-drug\n朵 I-drug\n  O\n片 B-form\n好 O\n\n好 O\n",
        "-DOCSTART- O\r\n\r\n吃\tv\tO\r\n岚\tn\tB-drug\r\n朵\tn\tE-drug\r\n"
        " \tO\r\n片\tn\tS-form\r\n好\ta\tO\r\n\r\n\r\n好\tO",
        "吃 O\n岚朵 I-drug\n  O\n片 I-form\n好 O\n\n好 O\n",
    ],
)
def test_conll_in_its_dialects(tmp_path, content, encoding):
    (tmp_path / "set.txt").write_bytes(content.encode(encoding))
    assert read_labelled(tmp_path / "set.txt") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("吃 O\n岚朵\n", "line 2: it is not a token and a tag"),
        ('{"text": "岚朵"}', "line 1: .*`entities`"),
        ('{"text": "岚朵", "entities": [{"start": 0, "end": 6, "type": "a"}]}', "not a typed span"),
        (json.dumps({"text": "abc", "entities": [{"start": n, "end": 3, "type": "a"} for n in (0, 1)]}), "overlaps"),
    ],
)
def test_bad_labels_are_named(tmp_path, content, message):
    (tmp_path / "set.txt").write_text(content, "utf-8")
    with pytest.raises(ShengciError, match=message):
        read_labelled(tmp_path / "set.txt")
