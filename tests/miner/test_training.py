import json
from pathlib import Path
from random import Random

import numpy as np
import pytest

from shengci.core.corpora import Label
from shengci.core.errors import ShengciError
from shengci.core.mlp import MLP
from shengci.core.model_files import write_model
from shengci.miner.ranking.ranker import SHIPPED, Ranker
from shengci.miner.training.texts import TrainingText
from shengci.miner.training.variants import with_recurring_names
from tests.support import shengci
from tests.texts import invented_brands, listings


def write(path, lines):
    path.write_text("\n".join(lines), "utf-8")
    return path


def test_decisions_carry_over_to_terms_of_the_same_kind(tmp_path):
    brands, codes = invented_brands(60), [f"{letter}x{number}" for letter in "abcdef" for number in range(10, 20)]
    texts = write(tmp_path / "texts.txt", [line for term in brands + codes for line in listings(term, 12)])
    decisions = [
        "--approved",
        write(tmp_path / "yes.txt", brands[:40]),
        "--rejected",
        write(tmp_path / "no", codes[:40]),
    ]
    shengci("train", "ranker", texts, *decisions, "--output", tmp_path / "ranker.npz")

    def promoted(*options):
        return {line.split("\t")[0] for line in shengci("mine", texts, "--format", "tsv", *options).stdout.splitlines()}

    before, after = promoted(), promoted("--ranker", tmp_path / "ranker.npz")
    assert before & set(codes[40:])
    assert not after & set(codes[40:])
    assert after >= set(brands[40:])


def test_a_swapped_name_keeps_its_label_and_moves_the_others():
    text = TrainingText("晚棠乐队唱了新歌", [Label(0, 4, "band")], [Label(0, 4, "band"), Label(6, 8, "word")], 0)
    swapped = with_recurring_names([text] * 10, {"band": ["雾岛"]}, Random(0))
    words = {tuple(word.of(each.text) for word in each.words) for each in swapped}
    assert words - {("晚棠乐队", "新歌")} == {("雾岛", "新歌")}


def test_too_few_decisions_are_refused(tmp_path):
    texts, yes = write(tmp_path / "texts.txt", listings("岚朵薇")), write(tmp_path / "yes.txt", ["岚朵薇"])
    done = shengci("train", "ranker", texts, "--approved", yes, "--output", tmp_path / "ranker.npz", check=False)
    assert done.returncode == 1
    assert "only 1 of the 1 decided term as" in done.stderr


def test_a_file_that_is_no_ranker_is_named(tmp_path):
    path = tmp_path / "model.npz"
    for content in [b"", b"text", SHIPPED.read_bytes()[:5000]]:
        path.write_bytes(content)
        with pytest.raises(ShengciError, match="damaged"):
            Ranker.load(path)
    for kind, version, message in [("recognizer", 1, "is a recognizer"), ("ranker", 99, "Upgrade")]:
        write_model(path, kind, version, {"weights": np.zeros(1)})
        with pytest.raises(ShengciError, match=message):
            Ranker.load(path)


def test_evaluate_gives_average_precision(tmp_path):
    rows = [
        {"text": f"{term}{n}", "entities": [{"start": 0, "end": 3}]} for term in ["岚朵薇", "沐莱茜"] for n in "甲乙丙"
    ]
    labelled = write(tmp_path / "set.jsonl", map(json.dumps, rows))
    ranked = write(tmp_path / "terms.tsv", ["岚朵薇\t1", "朵薇\t1", "手机\t1", "沐莱茜\t1"])
    assert json.loads(shengci("evaluate", "terms", ranked, labelled).stdout)["ap"] == round((1 + 2 / 3) / 2, 4)


def test_a_ranker_of_format_1_keeps_its_rescorer_and_can_be_saved(tmp_path):
    old = Path(__file__).parents[1] / "releases/0.1.0/ranker.npz"
    Ranker.load(old).save(tmp_path / "ranker.npz")
    rescorer = Ranker.load(tmp_path / "ranker.npz").rescorer
    with np.load(old) as arrays:
        limits, *layers = (arrays[key] for key in sorted(arrays) if key.startswith("second."))
    rows = np.random.default_rng(0).normal(size=(50, rescorer.limits.shape[1])).astype(np.float32)
    assert (rescorer.logits(rows) == MLP(limits, tuple(layers)).logits(rows[:, : limits.shape[1]])).all()
