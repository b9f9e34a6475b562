import openpyxl
import pytest

from shengci import ShengciError
from shengci.services.files.reader import read_alias_lists, read_dictionaries


def rules(path, content, encoding="utf-8", **options):
    if content is not None:
        path.write_text(content, encoding)
    return [
        " => ".join(filter(None, [",".join(rule.names), ",".join(rule.finds)]))
        for found in read_alias_lists([path], **options)
        for rule in found.rules
    ]


FILES = {
    "solr.txt": (
        "# 蔬菜\n土豆, 马铃薯,洋芋 # 方言\n\ne-book, e book => ebook\na\\,b,甲乙\n孤单",
        ["土豆,马铃薯,洋芋", "e-book,e book => ebook", "a,b,甲乙"],
    ),
    "typed.txt": (
        "土豆，马铃薯\n单车、自行车\n雾屿=Wuyu\n北岭 The North Hill\n蕃薯 → 红薯\nAC/DC|交直流",
        ["土豆,马铃薯", "单车,自行车", "雾屿,Wuyu", "北岭,The North Hill", "蕃薯 => 红薯", "AC/DC,交直流"],
    ),
    "mixed.txt": (
        "土豆：马铃薯,洋芋\n单车=自行车、脚踏车,bike\n雾屿（Wuyu）\n16:9,宽屏",
        ["土豆,马铃薯,洋芋", "单车,自行车,脚踏车,bike", "雾屿,Wuyu", "16:9,宽屏"],
    ),
    "cilin.txt": ("Bh01A01= 土豆 马铃薯 洋芋\nBh01A02# 白菜 菠菜\nBh01A03@ 莴笋", ["土豆,马铃薯,洋芋"]),
    "directions.csv": ("同义词,原词,方向\n红薯,蕃薯,单向\n单车,自行车,双向", ["蕃薯 => 红薯", "单车,自行车"]),
    "rewrites.csv": ("目标词,原词\n红薯,蕃薯\n,孤单", ["蕃薯 => 红薯"]),
    "fillers.csv": (
        'brand_name,brand_name_en\n青禾,other\n雾屿,暂无\n澜川,0\n七二零,720\n北岭,"Beiling Co., Ltd."',
        ["七二零,720", "北岭,Beiling Co., Ltd."],
    ),
    "arrows.csv": ("土豆,洋芋 => 马铃薯\n单车,自行车", ["土豆,洋芋 => 马铃薯", "单车,自行车"]),
    "bare.csv": ("ebook,reader,\n土豆,马铃薯,洋芋\n单车,自行车,", ["ebook,reader", "土豆,马铃薯,洋芋", "单车,自行车"]),
    "brands.csv": (
        '编号,品牌名称,英文名,别名,产地,状态\n1,岚朵薇,LANDOVI,"小岚,岚家",上海,启用\n2,雾屿（Wuyu）,,无,杭州,启用\n'
        "3,青禾,Qinghe,,苏州,停用\n4,澜川,,,宁波,启用",
        ["岚朵薇,LANDOVI,小岚,岚家", "雾屿,Wuyu"],
    ),
    "brands.txt": (
        "brand\tcountry\talias_1\talias_2\n岚朵薇\t中国\t\tLANDOVI\n雾屿\t中国\tWuyu\t",
        ["岚朵薇,LANDOVI", "雾屿,Wuyu"],
    ),
    "spilling.csv": ("标准词,同义词\n土豆,马铃薯,洋芋\n单车,自行车", ["土豆,马铃薯,洋芋", "单车,自行车"]),
    "rows.jsonl": ('{"name": "岚朵薇", "aliases": ["LANDOVI", "小岚"], "id": 3}\n', ["岚朵薇,LANDOVI,小岚"]),
    "engine.json": ('{"synonyms": ["土豆,马铃薯", "蕃薯 => 红薯"]}', ["土豆,马铃薯", "蕃薯 => 红薯"]),
    "settings.json": (
        '{"goods": {"settings": {"analysis": {"filter": {"same": {"type": "synonym", "synonyms": ["土豆,洋芋"]}}}}}}',
        ["土豆,洋芋"],
    ),
    "set.json": (
        '{"synonyms_set": [{"id": "a", "synonyms": "土豆, 洋芋"}, {"id": "b", "synonyms": "蕃薯 => 红薯"}]}',
        ["土豆,洋芋", "蕃薯 => 红薯"],
    ),
    "models.txt": ("澜川15,lc15\n五号,5号,AA\n七号,7号,AAA", ["澜川15,lc15", "五号,5号,AA", "七号,7号,AAA"]),
    "map.json": ('{"土豆": ["马铃薯", "洋芋"], "单车": "自行车"}', ["土豆,马铃薯,洋芋", "单车,自行车"]),
}


@pytest.mark.parametrize("name", FILES)
def test_synonyms_are_read_as_people_keep_them(tmp_path, name):
    content, expected = FILES[name]
    assert rules(tmp_path / name, content) == expected
    if "json" not in name:
        assert rules(tmp_path / name, content.replace("\n", "\r\n"), "gb18030") == expected


def test_a_workbook_and_columns_that_are_named(tmp_path):
    book = openpyxl.Workbook()
    for row in [["品牌", "产地", "海外叫法"], ["岚朵薇", "上海", "LANDOVI"], ["雾屿", "杭州", "Wuyu"]]:
        book.active.append(row)
    book.save(path := tmp_path / "brands.xlsx")
    with pytest.raises(ShengciError, match="--field"):
        rules(path, None)
    assert rules(path, None, columns=["品牌", "海外叫法"]) == ["岚朵薇,LANDOVI", "雾屿,Wuyu"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("岚朵薇\n雾屿", "no line has two names"),
        ("岚朵薇 20 nz\n雾屿 5 nz", "numbers"),
        ("".join(f"{name},品牌\n" for name in ["岚朵薇", "雾屿", "青禾", "澜川", "北岭"]), "types or categories"),
        ("青禾 纯牛奶 200ml*24盒\n雾屿 洗衣液 2kg\n北岭 坚果礼盒", "titles of goods"),
        ("品牌,产地\n岚朵薇,上海", "--field"),
        ("品牌,名称,价格\n岚朵薇,保湿面膜,59", "--field"),
        ("今天收到了这个面膜感觉很不错，下次还会再来买的呢\n物流很快而且包装得很严实啊，给家里人也都买了一份", "texts"),
    ],
)
def test_what_is_no_list_of_synonyms_is_refused(tmp_path, content, cause):
    with pytest.raises(ShengciError, match=cause):
        rules(tmp_path / "list.txt", content)


@pytest.mark.parametrize(
    ("name", "content", "has_aliases"),
    [
        ("a.txt", "土豆,马铃薯\n蕃薯 => 红薯", True),
        ("a.csv", FILES["brands.csv"][0], True),
        ("a.txt", "土豆 5 n", False),
    ],
)
def test_a_dictionary_tells_that_it_has_aliases_too(tmp_path, name, content, has_aliases):
    (tmp_path / name).write_text(content, "utf-8")
    assert [found.has_aliases for found in read_dictionaries([tmp_path / name])] == [has_aliases]
