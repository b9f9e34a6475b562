"""Dictionaries are read as their own tools read them, and what is none is refused."""

import gzip
import io
import re

import jieba
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from shengci import Entry, ShengciError
from shengci.lexicon.formats import DICTIONARY_FORMATS, dictionary_lines
from shengci.services.files import dictionaries
from shengci.services.files.reader import read_dictionaries
from tests.services.files.saving import workbook
from tests.texts import invented_brands, listings

BRANDS = invented_brands(60)


def read(path, content, **options):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    (found,) = read_dictionaries([path], **options)
    return found


def terms(path, content, **options):
    """As `word` or `word:type`, with `!` before a rejection."""
    entries = read(path, content, **options).entries
    return ["!" * (each.state == "rejected") + each.text + f":{each.type}" * bool(each.type) for each in entries]


READ = {
    "models.txt": ("青禾 14\nPixel 9\nAC/DC\nNew Era\n猫粮/狗粮\n晚棠\n361", None),
    "one-comma.txt": ("你好,晚棠\n青禾\n栖鹭\n云杪", None),
    "companies.txt": ("\n".join(f"杭州{brand}网络科技有限公司" for brand in BRANDS), None),
    "commented.txt": ("# 品牌\n#夏季\n// 新增\n青禾\n#BBQ", "青禾|#BBQ"),
    "numbered.txt": ("1. 青禾\n2. 晚棠\n3. 361度", "青禾|晚棠|361度"),
    "bulleted.txt": ("本周新增：\n- 青禾\n- 晚棠 # 待定\n• 栖鹭", "青禾|晚棠|栖鹭"),
    "bracketed.txt": ("（1）青禾、\n（2）晚棠", "青禾|晚棠"),
    "sections.txt": ("[品牌]\n青禾\n晚棠\n【店名】\n栖鹭", "青禾|晚棠|栖鹭"),
    "emoticons.txt": ("[捂脸]\n[吃瓜]\n青禾", None),
    "numbers-in-names.txt": ("36 青禾\n58 晚棠\n栖鹭", None),
    "sogou-export.txt": ("'qing'he 青禾\n'wan'tang 晚棠", "青禾|晚棠"),
    "uniq.txt": ("    120 青禾\n     33 晚棠", "青禾|晚棠"),
    "scores.txt": ("青禾 31 7.5 1.25\n晚棠 8 6.0 -0.5", "青禾|晚棠"),
    "sentiment.txt": ("青禾 -1\n晚棠 0\n栖鹭 1", "青禾|晚棠|栖鹭"),
    "jieba-remarks.txt": ("青禾 5 nt # 新增\n晚棠 5 nz\n栖鹭 nz 5\n云杪 0", "青禾:org|晚棠|!云杪"),
    "table.md": ("| 词语 | 类型 |\n|:--|---|\n| 青禾 | 品牌 |\n| 晚棠 | 品牌 |", "青禾:brand|晚棠:brand"),
    "headed.txt": ("词语 词频 词性\n青禾 5 nt", "青禾:org"),
    "jieba.txt": (
        "青禾 5\nMoon Bay认证 2000\nNew Era 100\n晚棠 nr\n栖鹭\n云杪 0",
        "青禾|Moon Bay认证|New Era|晚棠:person|栖鹭|!云杪",
    ),
    "jieba-latin.txt": ("New Era 100", "New Era"),
    "jieba-sparse.txt": ("青禾\n晚棠\n栖鹭\n云杪 drug", "青禾|晚棠|栖鹭|云杪:drug"),
    "jieba-untidy.txt": ("青禾  5  nt\n晚棠\u30009", "青禾:org|晚棠"),
    "idf.txt": ("青禾 11.25\n晚棠 9.5e-3\nNew Era 0.0", "青禾|晚棠|New Era"),
    "counts.txt": ("青禾,20\n晚棠，5\nPixel 9", "青禾|晚棠|Pixel 9"),
    "thuocl.txt": ("青禾 \t 395\nPixel 9\t12\nPixel 8", "青禾|Pixel 9|Pixel 8"),
    "capitals.txt": ("青禾 nz\n晚棠电台 ORG\n栖鹭 7 PER\n云杪 Brand", "青禾|晚棠电台:org|栖鹭:person|云杪:brand"),
    "chinese-tags.txt": ("青禾 饮品\n晚棠 饮品\n栖鹭 店名", "青禾:饮品|晚棠:饮品|栖鹭:店名"),
    "pkuseg.txt": ("青禾\t饮品\nNew Era\n晚棠\tv", "青禾:饮品|New Era|晚棠"),
    "lac.txt": ("青禾/BRAND\n晚棠/n 书店/n\n栖鹭 云杪\n秋岭/LOC", "青禾:brand|晚棠|书店|栖鹭|云杪|秋岭:place"),
    "hanlp.txt": (
        "青禾公司 ntc 1\n晚棠大学 ntu 1 n 4\n栖鹭银行\tntcb\t1\n云杪 nrf 2\n秋岭 nhd 9\n茶小满 品牌 1000",
        "青禾公司:org|晚棠大学:org|栖鹭银行:org|云杪:person|秋岭|茶小满:brand",
    ),
    "hanlp.csv": ("青禾,nz,20\nMoon 公司,nt,5", "青禾|Moon 公司:org"),
    "ours.dict.yaml": (
        "# 自用\n---\nname: ours\nversion: '1'\n...\n\n青禾\tqing he\t10\n#晚棠\twan tang\n栖鹭\tql\n云杪",
        "青禾|栖鹭|云杪",
    ),
    "columns.dict.yaml": ("---\nname: ours\ncolumns:\n  - code\n  - text\n...\nqh\t青禾", "青禾"),
    "phrases.txt": ("青禾\tqing he\t3\n晚棠\twan tang\t1", "青禾|晚棠"),
    "synonyms.txt": (
        "土豆,马铃薯\n# 映射\n洋芋, 山药蛋 => 土豆\n1\\,2木头人,木头人",
        "土豆|马铃薯|洋芋|山药蛋|土豆|1,2木头人|木头人",
    ),
    "synonyms.csv": ("土豆,马铃薯", "土豆|马铃薯"),
    "typed.csv": ("青禾,新词\n晚棠,新词\n栖鹭,术语", "青禾:新词|晚棠:新词|栖鹭:术语"),
    "latin-first.csv": ("pixel,brand\n青禾,brand\n晚棠,product", "pixel:brand|青禾:brand|晚棠:product"),
    "report.csv": ('品牌榜,\n,\n青禾,NaN\n晚棠,"1,200"\n栖鹭,7\n,3\n合计,1207', "青禾|晚棠|栖鹭"),
    "report.txt": ('品牌榜\t\n\t\n青禾\tNaN\n"晚棠"\t"1,200"\n栖鹭\t1 200\n云杪\t7', "青禾|晚棠|栖鹭|云杪"),
    "quoted.csv": ('"你好,晚棠",3\n青禾,4', "你好,晚棠|青禾"),
    "padded.txt": (f"青禾{' ' * 900}3\n晚棠{' ' * 900}4", "青禾|晚棠"),
    "summed.csv": ("词语,词频\n青禾,3\n晚棠,4\n合计,7", "青禾|晚棠"),
    "subtotals.csv": ("序号,词语,词频\n1,青禾,3\n,小计,3\n2,晚棠,4\n,合计,7", "青禾|晚棠"),
    "gaps.csv": ("词语,类型\n青禾,N/A\nNULL,品牌\n#N/A,品牌\n晚棠,nan\n无,品牌", "青禾|晚棠|无:brand"),
    "vocabulary.csv": ("词汇,分类\n青禾,品牌\n晚棠,服装/鞋帽", "青禾:brand|晚棠:服装_鞋帽"),
    "tagged.csv": ("序号,词语,词性,词频\n1,青禾,nt,3\n2,晚棠,v,9", "青禾:org|晚棠"),
    "long-names.txt": ("term\n从前有座山山里有座庙庙里有个老和尚", "从前有座山山里有座庙庙里有个老和尚"),
    "own-name.txt": ("药品名称\n青禾片\n晚棠散", "青禾片|晚棠散"),
    "own-name.csv": ("店铺\n青禾\n晚棠", "青禾|晚棠"),
    "own-names.txt": ("药品 词频\n青禾片 3", "青禾片"),
    "odd-names.txt": ("花色 热度\n青禾 3\n晚棠 4", "青禾|晚棠"),
    "common-words.txt": ("品牌 500 n\n产地 30 n", "品牌|产地"),
    "states.csv": ("词语,状态\n青禾,启用\n晚棠,停用\n栖鹭,已禁用\n云杪,Disabled\n秋岭,rejected", "青禾|!秋岭"),
    "switches.csv": ("词语,是否停用\n青禾,0\n晚棠,是", "青禾"),
    "switches.jsonl": ('{"term": "青禾", "enabled": true}\n{"term": "晚棠", "enabled": false}', "青禾"),
    "sounds.txt": ("青禾\tqinghe\n晚棠书店\twantangshudian", "青禾|晚棠书店"),
    "tones.txt": ("青禾\tqīnghé\n晚棠\twan3tang2\n栖鹭\tqx", "青禾|晚棠|栖鹭"),
    "like-sounds.txt": ("青禾\tgame\n晚棠\tgame", "青禾:game|晚棠:game"),
    "bilingual.csv": ("中文,英文\n青禾,Qinghe\n晚棠,Wantang", "青禾|晚棠"),
    "ranking.csv": ("排名,超话,阅读,粉丝\n1,青禾,2.5亿,30万\n2,晚棠,890万,120\n数据来源：微博", "青禾|晚棠"),
    "ranking.txt": ("排名 超话 阅读\n1 青禾 2.5亿\n2 晚棠 890万\n共 2 条", "青禾|晚棠"),
    "bare-ranking.csv": ("01,青禾,2.5亿,2026-03-01\n02,晚棠,890万,2026-03-02", "青禾|晚棠"),
    "sogou.txt": ("青禾\t8183\t\n晚棠\t770\tN,\n栖鹭\t72\tN,ADJ,", "青禾|晚棠|栖鹭"),
    "sogou.csv": ('青禾,8183.0,\n晚棠,770.0,"N,"\n栖鹭,72.0,"N,ADJ,"', "青禾|晚棠|栖鹭"),
    "shelved.csv": ("花名,情况\n青禾,上架\n晚棠,下架", "青禾"),
    "latin.csv": ("Label Name,Sales\nPixel,3\nNew Era,4\nMoonbay,5", "Pixel|New Era|Moonbay"),
    "unusual.jsonl": ('{"mc": "青禾", "n": 3}\n{"mc": "晚棠", "n": 4}', "青禾|晚棠"),
    "list.json": ('// 品牌\n["青禾", {"word": "晚棠", "type": "Brand"}]', "青禾|晚棠:brand"),
}


@pytest.mark.parametrize("name", READ)
def test_each_format_gives_its_words_however_it_was_saved(tmp_path, name):
    content, expected = READ[name]
    expected = expected.split("|") if expected else content.split("\n")
    windows = content.replace("\n", "\r\n") + "\r\n\r\n"
    for saved in (content, windows.encode("utf-8-sig"), windows.encode("gb18030"), windows.encode("utf-16")):
        assert terms(tmp_path / name, saved) == expected


@pytest.mark.parametrize("name", ["jieba.txt", "lac.txt", "idf.txt", "models.txt"])
def test_lines_that_went_through_a_spreadsheet(tmp_path, name):
    lines = READ[name][0].split("\n")
    clean = terms(tmp_path / name, READ[name][0])
    assert terms(tmp_path / "a.xlsx", workbook([[line] for line in lines])) == clean
    assert terms(tmp_path / "a.csv", "".join(f'"{line}",,\r\n' for line in lines)) == clean
    assert terms(tmp_path / "a.txt", "".join(f'"{line}"\t\r\n' for line in lines).encode("utf-16")) == clean


REFUSED = {
    "page.txt": ("<!DOCTYPE html>\n<html><body>\n找不到\n</body></html>", "web page"),
    "missing.txt": ("404: Not Found", "no dictionary"),
    "settings.xml": ('<?xml version="1.0"?>\n<entry key="a">b</entry>', "no dictionary"),
    "reply.json": ('{"code": 404, "message": "no"}', "no term"),
    "big5.txt": ("珍珠奶茶\n滷肉飯\n鳳梨酥".encode("big5"), "--encoding"),
    "short-big5.txt": ("臺灣\n腳踏車".encode("big5"), "--encoding"),
    "garbled.txt": ("锟斤拷锟斤拷\n???\n????", "wrong encoding"),
    "goods.csv": ("编号,商品名称,价格\n1,青禾保温杯,59", "no term column"),
    "goods.txt": ("编号 商品名称 价格\n1 青禾保温杯 59", "no term column"),
    "titles.txt": ("\n".join(listings("青禾")), "shengci mine"),
    "titles.csv": ("\n".join(["name", *listings("青禾")]), "shengci mine"),
    "titles.jsonl": ("\n".join(f'{{"text": "{title}"}}' for title in listings("青禾")), "shengci mine"),
    "reviews.txt": ("质量不错，发货很快\n有点贵，不过好用", "shengci mine"),
    "pairs.txt": ("青禾/QINGHE\n晚棠/WANTANG\n栖鹭/QILU", "several parts"),
    "numbers.txt": ("12\n13.5\n14", "numbers"),
    "no-words.csv": (",nz,20\n,nt,5", "tags such as 'nz'"),
    "no-words.txt": ("\tdrug\t20\n\tdrug\t5\n\tdrug\t9", "tags such as 'drug'"),
    "type-first.csv": ("".join(f"品牌,{brand}\n" for brand in BRANDS * 5), "tags such as '品牌'"),
    "one-line.txt": ("青禾、晚棠、栖鹭", "several parts"),
    "glossary.txt": ("青禾=qinghe\n晚棠：wantang", "several parts"),
    "cities.csv": ("花名,所在地\n青禾,杭州\n晚棠,苏州\n栖鹭,杭州", "may be a header"),
    "unlisted-state.csv": ("词语,状态\n青禾,启用\n晚棠,冻结", "line 3 has '冻结'"),
    "printed.txt": ("('青禾', 3)\n('晚棠', 5)", "no dictionary"),
    "spelt.txt": ("青禾 qing he\n晚棠 wan tang", "no dictionary"),
    "pointer.txt": (f"version https://example.com/spec/v1\noid sha256:{'4d' * 32}\nsize 9", "no dictionary"),
    "escaped.txt": ("青禾".encode("unicode_escape"), "wrong encoding"),
    "twice-encoded.txt": ("晚棠\n云杪".encode().decode("cp1252", "ignore"), "wrong encoding"),
    "origins.txt": ("品牌,产地\n青禾,杭州\n晚棠,苏州", "no term column"),
    "flavours.csv": ("品牌,口味\n青禾,抹茶\n晚棠,桂花", "no term column"),
    "status.csv": ("词语,status\n青禾,1\n晚棠,0", "on or off"),
    "bare-states.txt": ("青禾\t启用\n晚棠\t停用", "may be its state"),
    "through-gbk.txt": ("青禾\n晚棠\n云杪书店".encode().decode("gb18030", "replace"), "wrong encoding"),
    "through-gbk.csv": ("term,n\n晚棠,1\n书店,2".encode().decode("gb18030"), "wrong encoding"),
    "other.yaml": ("青禾:\n  - 晚棠", "YAML"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_no_dictionary_is_refused_with_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(ShengciError, match=cause):
        read(tmp_path / name, content)


def test_a_row_that_is_switched_off_is_named(tmp_path):
    found = read(tmp_path / "a.csv", READ["switches.csv"][0])
    assert found.skipped == [(3, "晚棠", "switched off: 是否停用 is 是", "off")]


def test_traditional_characters_in_gbk_are_not_taken_for_big5(tmp_path):
    assert terms(tmp_path / "a.txt", "臺灣\n腳踏車".encode("gbk")) == ["臺灣", "腳踏車"]


def test_what_is_named_is_believed(tmp_path):
    assert terms(tmp_path / "a.txt", "青禾 14\n晚棠 15", format="words") == ["青禾 14", "晚棠 15"]
    assert terms(tmp_path / "a.txt", "- 青禾\n- 晚棠", format="words") == ["- 青禾", "- 晚棠"]
    assert terms(tmp_path / "a.txt", "青禾 0\n晚棠 1", format="weights") == ["青禾", "晚棠"]
    assert terms(tmp_path / "a.txt", "青禾/QH\n晚棠/WT", format="lac") == ["青禾:QH", "晚棠:WT"]
    assert terms(tmp_path / "a.txt", "土豆，马铃薯", format="synonyms") == ["土豆", "马铃薯"]
    assert terms(tmp_path / "a.txt", "臺灣".encode("big5"), encoding="big5") == ["臺灣"]
    for field in ("商品名称", "2"):
        assert terms(tmp_path / "a.csv", REFUSED["goods.csv"][0], field=field) == ["青禾保温杯"]


def test_a_line_in_another_format_is_skipped_and_named(tmp_path):
    found = read(tmp_path / "a.txt", "".join(f"{brand} nz 5\n" for brand in BRANDS) + "\n青禾 nz 五")
    assert (found.format, len(found.entries)) == ("hanlp", len(BRANDS))
    assert [line[:2] for line in found.skipped] == [(len(BRANDS) + 2, "青禾 nz 五")]


def test_a_file_over_the_limit_is_refused_packed_or_not(tmp_path, monkeypatch):
    monkeypatch.setattr(dictionaries, "MAX_DICTIONARY_BYTES", 10**6)
    for content in ("青禾\n".encode() * 200_000, gzip.compress("青禾\n".encode() * 200_000)):
        with pytest.raises(ShengciError, match="over 1 MB"):
            read(tmp_path / "a.txt", content)


HAN_WORDS = st.text("青禾晚棠栖鹭云杪", min_size=2, max_size=4)
WORDS = st.builds("{}{}{}".format, st.text("aK3", max_size=2), HAN_WORDS, st.text("bX7+&.-", max_size=2))
TYPES = st.sampled_from([None, "brand", "org", "person", "place", "singer", "drug", "ip", "口味", "饮品", "SKU", "a_1"])


@pytest.mark.parametrize("format", DICTIONARY_FORMATS)
@given(st.dictionaries(WORDS | st.sampled_from(["SK-II", "青禾/晚棠"]), TYPES, min_size=2, max_size=12))
def test_an_export_comes_back_as_it_left(tmp_path_factory, format, types):
    left_out = []
    lines = list(dictionary_lines([Entry(word, type=kind) for word, kind in types.items()], format, left_out))
    assume(len(left_out) < len(types))
    held = {word: kind for word, kind in types.items() if word not in dict(left_out)}
    if format == "ik":
        held = dict.fromkeys(map(str.lower, held))
    elif format == "jieba":
        held = {word: None if kind in ("口味", "饮品", "SKU", "a_1") else kind for word, kind in held.items()}
    for named in (None, format):
        found = read(tmp_path_factory.getbasetemp() / "export.txt", "\n".join(lines), format=named)
        assert ({each.text: each.type for each in found.entries}, found.skipped) == (held, [])


@pytest.mark.parametrize(
    "line", ["{}", "{}\t31", "{} 0.5", "{},31", "{}\tqing he\t31", "{0},{0}茶", "{0} => {0}茶", "{},nz,31"]
)
@settings(max_examples=30)
@given(st.lists(WORDS, min_size=1, max_size=8, unique=True))
def test_any_words_survive_the_formats_that_are_only_read(tmp_path_factory, line, words):
    found = terms(tmp_path_factory.getbasetemp() / "any.txt", "\n".join(map(line.format, words)))
    assert [word for word in found if not word.endswith("茶")] == words


class Loaded(jieba.Tokenizer):
    """What jieba's own loader makes of each line."""

    def __init__(self, content):
        self.initialized, self.words = True, []
        self.load_userdict(io.BytesIO(content.encode()))

    def add_word(self, word, freq=None, tag=None):
        self.words.append("!" * (freq == "0") + word + f":{tag}" * bool(tag))


@given(
    st.lists(
        st.tuples(
            st.builds("{}{}".format, st.sampled_from(["", "", "Moon ", "new era ", "3 "]), WORDS | st.just("Bay")),
            st.sampled_from(["", " 0", " 7", " 2000"]),
            st.sampled_from(["", " brand", " drug"]),
        ).map("".join),
        max_size=10,
        # A second word that comes again is taken for a type.
        unique_by=lambda line: re.sub(r"^(Moon|new era|3) ", "", line).split()[0],
    )
)
def test_a_jieba_file_is_read_as_jieba_reads_it(tmp_path_factory, lines):
    path, content = tmp_path_factory.getbasetemp() / "jieba.txt", "\n".join(lines)
    assert terms(path, content, format="jieba") == Loaded(content).words
    content += "".join(f"\n{brand} 5" for brand in BRANDS[: len(lines) + 1])
    assert terms(path, content) == Loaded(content).words


def test_ik_gets_lower_case_and_rare_characters():
    left_out = []
    entries = [Entry("V领衫", spellings=("V领衫", "Ｖ领衫")), Entry("𠮷祥轩"), Entry("青禾·晚棠")]
    assert list(dictionary_lines(entries, "ik", left_out)) == ["v领衫", "𠮷祥轩"]
    assert [each.text for each in left_out] == ["青禾·晚棠"]


def test_hanlp_gets_no_tag_that_it_would_drop_as_a_stop_word():
    kinds = {"brand": "nz", "model": "nz", "org": "nt", "band": "nt", "person": "nr", "place": "ns", "品牌": "nz"}
    lines = [line.split() for line in dictionary_lines([Entry("青禾", type=kind) for kind in kinds], "hanlp", [])]
    assert [line[1] for line in lines] == list(kinds.values())
    assert {tag[0] for line in lines for tag in line[1::2]} == {"n"}


@pytest.mark.parametrize(
    ("name", "header", "is_doubted"),
    [("a.csv", "行话,对应说法", True), ("a.txt", "流行语", True), ("a.txt", "slang", True), ("a.txt", "云杪", False)],
)
def test_a_first_row_that_may_be_a_header_is_pointed_out(tmp_path, name, header, is_doubted):
    first, *others = header.split(",")
    content = "\n".join([header, *(word + f",{word}牌" * len(others) for word in ("青禾", "晚棠", "栖鹭"))])
    notices = read(tmp_path / name, content).layout.notices
    assert [(each.code, each.values) for each in notices] == [("field_first_row", [first])] * is_doubted
    assert terms(tmp_path / name, content, field=first) == ["青禾", "晚棠", "栖鹭"]


@pytest.mark.parametrize(("later", "role"), [("品牌", "type"), ("{}牌", "term"), ("12", None)])
def test_the_layout_of_a_table_with_no_header_shows_each_column_that_is_read(tmp_path, later, role):
    content = "\n".join(f"{word},{later.format(word)}" for word in ("青禾", "晚棠", "栖鹭"))
    assert [each.role for each in read(tmp_path / "a.csv", content).layout.columns] == ["term", role]
