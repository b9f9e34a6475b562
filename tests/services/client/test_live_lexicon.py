import csv
import io
import multiprocessing

import pytest

from shengci import LiveLexicon, Recognizer, ShengciError
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.settings import load_settings
from shengci.services.store.embedded import EmbeddedServer
from tests.support import Service, eventually, json_lines, shengci

TEXT = "青禾和晚棠"


@pytest.fixture
def curator(store):
    curator = Curator(Lexicon(store, load_settings(max_changes=1000).for_channel("product")), by="tester")
    curator.add(["青禾"], kind="brand")
    return curator


def found(recognizer):
    return [(entity.text, entity.type) for entity in recognizer.tag(TEXT)]


def test_a_recognizer_follows_types_and_rejections_also_after_a_fork(curator, redis_url):
    with LiveLexicon(redis_url) as lexicon:
        recognizer = Recognizer.load(lexicon=lexicon)
        assert found(recognizer) == [("青禾", "brand")]

        def wait():
            eventually(lambda: found(recognizer) == [("晚棠", "品牌")], 20)

        child = multiprocessing.get_context("fork").Process(target=wait)
        child.start()
        curator.reject(["青禾"])
        curator.add(["晚棠"], kind="品牌")
        wait()
        child.join()
        assert child.exitcode == 0


def test_a_persons_type_outranks_a_model_through_a_server_too(curator, redis_url, tmp_path):
    curator.add(["耳机"], kind="gift")
    with Service(tmp_path, "--role", "serve", "--redis", redis_url) as service:
        url = service.wait_until_ready().url
        tagged = shengci("tag", "-", "--server", url, "--format", "jsonl", stdin="耳机").stdout
        assert [entity["type"] for entity in json_lines(tagged)[0]["entities"]] == ["gift"]
        with LiveLexicon(url) as lexicon:
            curator.add(["晚棠"], kind="shop")
            eventually(lambda: lexicon.typed_by_people == {"brand": {"青禾"}, "gift": {"耳机"}, "shop": {"晚棠"}}, 20)


def test_a_reader_that_fell_off_the_change_log_drops_what_was_removed(curator, redis_url):
    with LiveLexicon(redis_url) as lexicon:
        with lexicon.lock:
            curator.add(["晚棠"])
            eventually(lambda: lexicon._follower.copy.version == curator.lexicon.version(), 10)
            curator.undo(["青禾"])
            curator.add(f"岚{number}" for number in range(1100))
        eventually(lambda: lexicon.version == curator.lexicon.version(), 10)
        assert ["青禾" in lexicon, "晚棠" in lexicon, "岚7" in lexicon] == [False, True, True]


def test_a_data_folder_serves_the_command_and_python_and_rows_keep_their_columns(tmp_path):
    folder, rows = tmp_path / "data", tmp_path / "rows.csv"
    with pytest.raises(ShengciError, match="no data folder"):
        LiveLexicon(folder)
    assert not folder.exists()
    shengci("lexicon", "import", "-", "--data-dir", folder, stdin="青禾 9 drug\n耳机 0\n")
    rows.write_text('sku,title,type,"a,b"\n007,青禾,旧,=1\n008,,,\n009,耳机,新,x\n', "utf-8")

    def tag(*options):
        return shengci("tag", rows, "--data-dir", folder, *options).stdout

    with LiveLexicon(folder) as lexicon:
        assert found(Recognizer.load(lexicon=lexicon)) == [("青禾", "drug")]
        assert Recognizer.load("commerce").tag("耳机") != []
        table = list(csv.DictReader(io.StringIO(tag("--keep-all", "--format", "csv").lstrip("\ufeff"))))
        assert [(row["sku"], row["type"], row["a,b"], row["entity"], row["type_found"]) for row in table] == [
            ("007", "旧", "'=1", "青禾", "drug"),
            ("008", "", "", "", ""),
            ("009", "新", "x", "", ""),
        ]
        lines = json_lines(tag("--keep", "SKU", "--format", "jsonl"))
        assert [line["row"] for line in lines] == [{"sku": "007"}, {"sku": "008"}, {"sku": "009"}]
    assert not EmbeddedServer(folder).socket.exists()
