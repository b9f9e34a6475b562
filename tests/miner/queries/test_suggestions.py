import pytest

from shengci.miner.queries.suggestions import Suggestion, Suggestions

NAMES = [
    "保温杯",
    "保温壶",
    "宝物",
    "重庆火锅",
    "Lumora X2 耳机",
    "绿茶",
    "北湾",
    "澜川超长续航无线蓝牙降噪耳机",
    "澜川超长续航无线蓝牙降噪音箱",
]
SUGGESTIONS = Suggestions((-rank, Suggestion(name, "term", None, 1)) for rank, name in enumerate(NAMES))


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("保", "保温杯 保温壶"),
        ("保溫", "保温杯 保温壶"),
        ("baow", "保温杯 保温壶 宝物"),
        ("Bao Wen H", "保温壶"),
        ("bw", "保温杯 保温壶 宝物 北湾"),
        ("保w", "保温杯 保温壶"),
        ("保wb", "保温杯"),
        ("bao温h", "保温壶"),
        ("宝稳", "保温杯 保温壶"),
        ("chongq", "重庆火锅"),
        ("lvc", "绿茶"),
        ("lumorax2e", "LumoraX2耳机"),
        ("澜川超长续航无线蓝牙降噪音", "澜川超长续航无线蓝牙降噪音箱"),
        ("lanchuanchaochangxuhangwuxianlanyajiangzaoe", "澜川超长续航无线蓝牙降噪耳机"),
        ("被窝", ""),
        ("温杯", ""),
        ("🙂！", ""),
    ],
)
def test_a_prefix_is_completed_however_it_is_typed(typed, expected):
    assert [each.text.replace(" ", "") for each in SUGGESTIONS.completing(typed)] == expected.split()


def test_nothing_typed_gives_the_most_used_and_no_names_give_nothing():
    assert [each.text for each in SUGGESTIONS.completing(" ")] == NAMES
    assert not list(Suggestions().completing("保"))
