import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci.lexicon import personal
from shengci.lexicon.folding import fold
from shengci.lexicon.personal import masked

PERSONAL = [
    *("138/1234/5678", "138，1234，5678", "(138)1234-5678", "13812 345678", "138 一二三四 5678", "138\t1234\t5678"),
    *("幺 三 八 一 二 三 四 五 六 七 九", "桂花园3期12-2-1801", "桂花园四区410楼2门501", "梧桐村3组25号"),
    *("阳光小区五栋三单元三零二", "梧桐道9号青禾大厦1501", "梧桐路88号SOHO现代城A座1203", "梧桐路8号青禾大厦B区12楼"),
    *(
        "13812345679",
        "138.1234.5679",
        "139 12 34 56 78",
        "150-0123-4567",
        "１８６００１２３４５６",
        "1 3 7 0 0 1 2 3 4 5 6",
    ),
    *("+86 177 0012 3456", "008613812345679", "138\u200b1234\u200b5679", "幺三八一二三四五六七九", "138壹贰叁肆5679"),
    *("010-65520000", "(0755)2888 1234", "+1 415 555 0100"),
    *("11010519900307123X", "110105 19900307 1234", "110105900307123", "6222021234567890123", "4111 1111 1111 1111"),
    *("a.b+c@example.com", "wxid_k3m9x2q7", "@李华在北京", "＠lihua_88"),
    *("阳光小区5栋302室", "3号楼2单元501", "梧桐路88号6层601", "桂花苑3-2-501"),
]
ANNOUNCED = [
    *((cue, "lihua88") for cue in ("微信", "微信ID：", "VX ", "+V ", "V：", "旺旺：")),
    ("护照号", "E12345678"),
    ("收货地址：", "杭州市 西湖区 梧桐路 138号 3-2-501"),
    ("QQ：", "80012345"),
    ("电话 ", "6552 0000"),
    ("手机号", "150/160/17080"),
    ("订单号", "2026010512345678"),
    ("微信号 ", "lihua-shop"),
    ("加V ", "lihua88x"),
    ("vx:", "Lihua2020"),
    ("杭州市西湖区", "梧桐路90号"),
    ("上海市徐汇区", "梧桐路123弄4号502"),
    ("收货地址：", "成都市武侯区梧桐大道北段17号E2-1-1201"),
]
GOODS = [
    *(
        "@i7-8565u8G256G",
        "2件@39.9元",
        "镜头@F1.8",
        "3200MHz@CL16",
        "企业微信 iface702",
        "座机 E0123028",
        "150 1800 2000",
    ),
    *("幼儿园110-160码", "轴承6200 6201 6202 6203", "第3单元 2024版", "160*1830*2440", "i5 1340 16 512 14"),
    *("童装 110 120 130 140 150 160码", "150/160/170/80", "13.5 14.5 15.5 16寸", "180*2000*2200", "150 1200 2000mm"),
    *("1999.00元", "到手价1399", "¥139,1299,1999", "满1000减150", "条码6901234567892", "货号0281002315"),
    *("RTX4060 i7-13700K 16+512G", "适用5500 5600 5700 5800", "WX500 VX2780", "4K@60Hz", "3.6G@4核"),
    *("支持微信iPhone15", "加V领毛衣", "5号电池", "地铁12号线", "轨道5号电池", "一栋四层小楼", "2026-01-05 13:45:00"),
]


@pytest.mark.parametrize(("cue", "data"), [*(("", data) for data in PERSONAL), *ANNOUNCED])
def test_personal_data_is_starred_out_and_what_stands_around_it_stays(cue, data):
    assert masked([f"岚朵薇，{cue}{data}，好用"]) == [f"岚朵薇，{cue}{'*' * len(data)}，好用"]


def test_a_number_is_masked_next_to_a_chinese_numeral():
    assert masked(["周一13812345679一定接"]) == ["周一***********一定接"]


@pytest.mark.parametrize("text", GOODS)
def test_models_sizes_and_prices_stay(text):
    assert masked([text]) == [text]


PIECES = [*PERSONAL, *(part for pair in ANNOUNCED for part in pair), *GOODS, *"\n 号室路栋座一1a𠮷"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), max_size=5))
def test_the_signs_pass_over_no_text_that_a_pattern_would_mask(texts):
    def tried_on(text):
        for pattern, _ in personal._COMPILED:
            text = personal._starred(text, pattern)
        return text

    assert masked(texts) == list(map(tried_on, texts))
    assert [len(fold(text)) for text in masked(texts)] == list(map(len, texts))
