from shengci.lexicon.titles import promotion_sizes


def test_a_title_starts_after_its_promotions():
    parted = [
        ("今日必买：", "岚朵薇 面膜"),
        ("会员、补贴: 【现货 速发】 ", "岚朵薇面膜"),
        ("【满减：立省十元】", "岚朵薇面膜"),
        ("双11：", "岚朵薇 口罩"),
        ("", "岚朵薇 保温杯 颜色：白"),
        ("", "16:9幕布"),
        ("", "岚朵薇【新品】面膜"),
        ("", "【没有标题】"),
        ("", "长" * 50 + "：面膜"),
        ("", ""),
    ]
    assert promotion_sizes(["".join(each) for each in parted]) == [len(promotion) for promotion, _ in parted]
