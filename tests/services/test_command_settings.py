"""The commands that read files take the same settings as the stream."""

import json

import pytest

from tests.support import json_lines, shengci
from tests.texts import in_clear_contexts, invented_brands, listings

COMMON, RARE = invented_brands(2)
TEXTS = [*listings(COMMON, 40), *listings(RARE, 12), *in_clear_contexts("恒驰科技", "org")]


@pytest.fixture
def texts(tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS), "utf-8")
    return tmp_path / "texts.txt"


@pytest.fixture
def config(tmp_path):
    def write(content):
        (tmp_path / "shengci.toml").write_text(content, "utf-8")
        return tmp_path / "shengci.toml"

    return write


def mined(*arguments, **variables):
    env = {f"SHENGCI_{name}": str(value) for name, value in variables.items()}
    return {row["term"]: row for row in json_lines(shengci("mine", *arguments, "--format", "jsonl", env=env).stdout)}


def test_mine_takes_flags_over_variables_over_the_file(texts, config):
    def brands(*flags, **variables):
        return mined(texts, *flags, **variables).keys() & {COMMON, RARE}

    file = config("min_support = 99\n[channels.niche]\nmin_support = 5")
    assert brands(MIN_SUPPORT=20) == {COMMON}
    assert brands(CONFIG=file) == set()
    assert brands("--config", file, MIN_SUPPORT=20) == {COMMON}
    assert brands("--config", file, "--channel", "niche", MIN_SUPPORT=20) == {COMMON, RARE}
    assert brands(CHANNELS__PRODUCT__MIN_SUPPORT=20) == {COMMON}
    assert brands("--min-support", "3", CONFIG=file, CHANNELS__PRODUCT__MIN_SUPPORT=20) == {COMMON, RARE}


def test_a_variable_does_what_its_flag_does(texts, tmp_path):
    (tmp_path / "known.txt").write_text(RARE, "utf-8")
    usual = mined(texts)
    assert mined(texts, THRESHOLD=1) == mined(texts, "--threshold", "1") != usual
    by_flags = mined(texts, "--algorithm", "mc", "--known", tmp_path / "known.txt", "--model", "org")
    assert mined(texts, ALGORITHM="mc", KNOWN=tmp_path / "known.txt", MODELS="org") == by_flags != usual


def test_mine_types_with_all_models_until_a_channel_is_named(texts, config):
    def types(*flags):
        terms = mined(texts, *flags)
        return terms[COMMON]["type"] == "brand", terms["恒驰科技"]["type"] == "org"

    assert types() == types("--config", config('window = "1d"')) == (True, True)
    assert types("--channel", "product") == types("--config", config('channel = "product"')) == (True, False)


def test_every_command_reads_files_as_the_settings_say(tmp_path, config, redis_url):
    rows, words, wrong = tmp_path / "rows.jsonl", tmp_path / "words.txt", tmp_path / "wrong.txt"
    brands = invented_brands(30)
    lines = [
        json.dumps({"甲": text, "text": "无"}, ensure_ascii=False) for each in brands for text in listings(each, 8)
    ]
    rows.write_text("\n".join(lines), "utf-16-le")
    words.write_text("\n".join(brands), "utf-16-le")
    env = {
        "SHENGCI_CONFIG": str(
            config('encoding = "utf-16-le"\n[channels.product]\ntext_field = "甲"\nmodels = ["commerce"]')
        )
    }
    assert brands[0] in shengci("mine", rows, env=env).stdout
    assert " brand " in shengci("tag", rows, env=env).stdout
    env["SHENGCI_REDIS"] = redis_url
    shengci("lexicon", "import", words, env=env)
    assert set(shengci("lexicon", "export", "--format", "ik", env=env).stdout.split()) == set(brands)
    wrong.write_text(brands[0], "utf-8")
    training = shengci(
        "train", "ranker", rows, "--rejected", wrong, "--output", tmp_path / "r.npz", env=env, check=False
    )
    assert "only 1 of the 1 decided term as" in training.stderr


def test_labelled_text_is_read_in_the_encoding_of_the_settings(tmp_path, config):
    labelled, model = tmp_path / "labelled.txt", tmp_path / "model.npz"
    labelled.write_text("吃 O\n青 B-drug\n禾 I-drug\n\n" * 20, "utf-16-le")
    settings = ["--config", config('encoding = "utf-16-le"')]
    shengci("train", "recognizer", labelled, "--output", model, "--epochs", "3", *settings)
    assert '"f1": 1.0' in shengci("evaluate", "spans", labelled, "--model", model, *settings).stdout


def test_a_bad_variable_stops_mine_with_its_name(texts):
    done = shengci("mine", texts, env={"SHENGCI_THRESHOLD": "high"}, check=False)
    assert (done.returncode, done.stderr.count("\n"), "Bad setting threshold" in done.stderr) == (1, 1, True)


@pytest.mark.parametrize("command", [["mine"], ["tag"], ["mine", "--help"]])
def test_with_nothing_to_load_the_settings_model_is_not_imported(texts, command):
    env = {
        "PYTHONPROFILEIMPORTTIME": "1",
        "SHENGCI_REDIS": "unused",
        "SHENGCI_CHANNEL": "social",
        "SHENGCI_THREADS": "1",
    }
    imported = shengci(*command, texts, env=env).stderr
    assert ("typer" in imported, "pydantic_settings" in imported) == (True, False)
