"""The teacher's whole path, on a tiny BERT with random weights."""

import json
import os

import pytest

from shengci import Recognizer, ShengciError
from shengci.core.corpora import Example, Label
from shengci.lexicon.folding import Batch
from shengci.recognizer.model import load_model
from shengci.recognizer.training.distillation import Labeller, passages
from tests.support import shengci
from tests.texts import invented_brands

if not os.environ.get("CI"):
    pytest.importorskip("torch", reason="`make training` installs it")

FRAMES = [("每天服用", "两次"), ("医生开了", "和维生素"), ("请问", "有副作用吗"), ("吃了 ab12 ", "就好")]
NAMES = list(dict.fromkeys(invented_brands(1500)))
TASKS = {"drugs": ["drug"]}


def examples(names):
    framed = ((*FRAMES[number % len(FRAMES)], name) for number, name in enumerate(names))
    return [
        Example(before + name + after, {"drugs": [Label(len(before), len(before + name), "drug")]})
        for before, after, name in framed
    ]


@pytest.fixture(scope="module")
def tiny_bert(tmp_path_factory):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("bert")
    characters = sorted({each for example in examples(NAMES) for each in example.text} - {" "})
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##b", "##2", *characters]
    BertTokenizer(vocab={token: number for number, token in enumerate(vocabulary)}).save_pretrained(folder)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    sizes = {"hidden_size": 128, "intermediate_size": 32, "num_hidden_layers": 6, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(folder)
    return str(folder)


def test_an_interrupted_run_resumes_and_a_finished_one_is_reused(tiny_bert, tmp_path):
    known, new, reports = examples(NAMES[:1000]) * 10, examples(NAMES[1000:1100]), []
    texts = [*(example.text for example in new), " ", "\u200b"]

    def interrupt(report):
        if "step 110 " in report:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Labeller([known], TASKS, tiny_bert, tmp_path, interrupt).label(texts, "drugs")
    labelled = Labeller([known], TASKS, tiny_bert, tmp_path, reports.append).label(texts, "drugs")
    assert "step 101 " in reports[0]
    assert sum(text.entities == example.labels["drugs"] for text, example in zip(labelled, new, strict=False)) > 80
    assert [text.entities for text in labelled[-2:]] == [[], []]
    assert Labeller([known], TASKS, tiny_bert, tmp_path, pytest.fail).label(texts, "drugs") == labelled


def test_a_student_learns_from_unlabelled_text(tiny_bert, tmp_path):
    labelled, bare, model = tmp_path / "labelled.jsonl", tmp_path / "bare.txt", tmp_path / "drugs.npz"
    lines = [
        {"text": each.text, "entities": [{"start": label.start, "end": label.end, "type": label.type}]}
        for each in examples(NAMES[:1200] * 3)
        for label in each.labels["drugs"]
    ]
    labelled.write_text("\n".join(map(json.dumps, lines)))
    bare.write_text("\n".join(example.text for example in examples(NAMES[1200:1260])), "utf-8")
    options = ["--unlabelled", bare, "--teacher", tiny_bert, "--work", tmp_path / "work", "--epochs", "4"]
    # PyTorch's threads spin while they wait for each other, which takes minutes when other tests hold the cores.
    shengci("train", "recognizer", labelled, "--output", model, *options, env={"OMP_NUM_THREADS": "1"})
    student = load_model(model)
    assert [entity.text for entity in Recognizer([student]).tag(f"请问{NAMES[-1]}有副作用吗")] == [NAMES[-1]]
    assert student.term_weights is not None
    assert student.gazetteer.names.get(Batch.of(NAMES[1200:1250])).astype(bool).sum() > 35, "only the teacher labelled"


def test_a_missing_bert_is_named(tmp_path):
    with pytest.raises(ShengciError, match=r"Cannot load .*--teacher"):
        Labeller([examples(NAMES[:1])], TASKS, str(tmp_path), tmp_path, print).label(["好"], "drugs")


def test_long_texts_are_cut_into_passages_that_lose_nothing():
    text = "".join(f"第{number}句{'很长' * (number % 130)}。" for number in range(200))
    pieces = passages([text, "甲\n\n乙"])
    assert "".join(pieces) == text + "甲乙"
    assert max(map(len, pieces)) == 200
