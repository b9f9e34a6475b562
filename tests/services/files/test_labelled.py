import json

import pytest

from shengci import ShengciError
from shengci.core.corpora import Label, Labelled
from shengci.services.files.labelled import read_corrected, read_labelled

ROW = {"text": "吃青禾", "entities": [{"start": 1, "end": 3.0, "type": "drug"}]}


@pytest.mark.parametrize("start", ["", "// 三月导出\n"])
@pytest.mark.parametrize("body", [json.dumps([ROW, ROW], indent=1), f"{json.dumps(ROW)}\n" * 2], ids=["array", "lines"])
def test_json_may_be_an_array_or_start_with_a_comment(tmp_path, start, body):
    (path := tmp_path / "set.txt").write_text(start + body, "utf-8")
    assert read_labelled(path) == [Labelled("吃青禾", [Label(1, 3, "drug")])] * 2


def test_a_bad_item_of_an_array_is_named(tmp_path):
    (path := tmp_path / "set.json").write_text(json.dumps([ROW, ROW | {"text": "吃"}]))
    with pytest.raises(ShengciError, match=r"item 2: .* not a typed span"):
        read_labelled(path)


def test_types_that_differ_only_in_spaces_case_or_width_are_one(tmp_path):
    kinds = ["Drug ", "drug", "drug", "ＤＲＵＧ", "药 品", "药品", "药品", " side  effect"]
    rows = [ROW | {"entities": [{"start": 1, "end": 3, "type": kind}]} for kind in kinds]
    (path := tmp_path / "set.json").write_text(json.dumps(rows))
    assert [each.entities[0].type for each in read_labelled(path)] == ["drug"] * 4 + ["药品"] * 3 + ["side effect"]
    path.write_text(json.dumps([ROW | {"entities": [{"start": 1, "end": 3, "type": " "}]}]))
    with pytest.raises(ShengciError, match="not a typed span"):
        read_labelled(path)


@pytest.mark.parametrize("types", [[], "drug"])
def test_only_corrections_read_a_records_types(tmp_path, types):
    (path := tmp_path / "set.jsonl").write_text(json.dumps(ROW | {"types": types}))
    assert read_labelled(path) == [Labelled("吃青禾", [Label(1, 3, "drug")])]
    with pytest.raises(ShengciError, match=r"1: .*types"):
        read_corrected(path)
