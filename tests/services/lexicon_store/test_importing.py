import io
import re
from zoneinfo import ZoneInfo

import jieba
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shengci import LiveTokenizer
from shengci.services.files.reader import read_dictionaries
from shengci.services.lexicon_store.browsing import Query
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.decisions.terms import Terms
from shengci.services.lexicon_store.importing import import_dictionaries
from shengci.services.lexicon_store.lexicon import STATES, Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.lexicon_store.reports import Export
from shengci.services.settings import load_settings
from tests.support import shengci
from tests.texts import invented_brands, listings

CHANNEL = load_settings().for_channel("product")


@pytest.fixture
def curator(store):
    return Curator(Lexicon(store, CHANNEL), by="tester")


def standing(lexicon):
    return {key: Terms(lexicon).item(stored) for key, stored in lexicon.terms()}


def exported(lexicon, format, states=("active",), **options):
    return b"".join(Export(lexicon, format, ZoneInfo("UTC")).terms(Query(states=states), **options))


def test_an_import_reports_each_skipped_line_and_is_tried_and_undone_as_a_whole(curator, redis_url, tmp_path):
    def run(*arguments, **options):
        return shengci("lexicon", *arguments, "--redis", redis_url, **options).stderr

    curator.add(["青禾"], kind="brand")
    curator.reject(["晚棠"])
    before = standing(curator.lexicon)
    (tmp_path / "a.txt").write_text(
        f"青禾 3 nt\n晚棠 5\n\n{'长' * 65} 1\n" + "".join(f"岚{n} 1\n" for n in range(2500)) * 2
    )
    (tmp_path / "b.csv").write_text("词汇,分类\n栖鹭,品牌\n")
    tried = run("import", tmp_path, "--dry-run")
    assert standing(curator.lexicon) == before
    done = run("import", tmp_path)
    assert tried.splitlines()[:-1] == done.splitlines()[:-1]
    assert "Would import 2502; 2500 already so; skipped 2." in tried
    assert "Imported 2502; 2500 already so; skipped 2." in done
    for part in (
        "as jieba",
        "line 1: 青禾 (org)",
        "Skipped line 2, '晚棠': rejected",
        "Skipped line 4",
        "栖鹭 (brand)",
    ):
        assert part in done
    curator.add(["云杪"])
    run("undo", "--at", re.search(r"--at (\S+)", done)[1])
    curator.undo(["云杪"])
    assert standing(curator.lexicon) == before

    (tmp_path / "c.txt").write_text("<html><body>青禾</body></html>")
    assert "web page" in run("import", tmp_path, check=False)
    assert standing(curator.lexicon) == before


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl"])
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(
        st.text("青禾显顯aA1=-'\",; /#", min_size=1, max_size=5).filter(str.strip),
        st.sampled_from([None, "brand", "品牌", "SKU", "nt", "rejected"]),
        min_size=1,
        max_size=6,
    )
)
def test_a_table_comes_back_with_its_types_spellings_and_rejections(curator, tmp_path, format, terms):
    lexicon, path = curator.lexicon, tmp_path / f"export.{format}"
    lexicon.redis.flushall()
    for term, kind in terms.items():
        curator.reject([term]) if kind == "rejected" else curator.add([term], kind=kind)
    Releases(lexicon).cut("spring", by="tester")
    everything = standing(lexicon)
    active = {key: entry for key, entry in everything.items() if entry.state == "active"}
    files = [(exported(lexicon, format, STATES), everything), (exported(lexicon, format, release="spring"), active)]
    for content, expected in files:
        lexicon.redis.flushall()
        path.write_bytes(content)
        import_dictionaries(curator, list(read_dictionaries([path])), kind=None)
        assert standing(lexicon) == expected


def test_jieba_cuts_by_the_export_as_the_live_tokenizer_does(curator, redis_url):
    brands = invented_brands(300)
    curator.add([*brands, "中国", "款女", "新款夏", "大小", "Pixel 9"])
    texts = [text for brand in brands[:20] for text in listings(brand)] + ["发展中国家的新款夏装", "大小姐新款女装"]
    loaded = jieba.Tokenizer()
    loaded.load_userdict(io.BytesIO(exported(curator.lexicon, "jieba")))
    with LiveTokenizer(redis_url) as live:
        assert (loaded.total, loaded.FREQ["中国"]) == (live.total, live.FREQ["中国"])
        assert list(map(loaded.lcut, texts)) == list(map(live.lcut, texts))
