"""Invented listings and posts, in varied wording."""

import random

OPENINGS, GOODS, QUALITIES = map(
    str.split,
    [
        "新款 正品 包邮 官方 特价 进口 热卖 推荐 首发 限量 同款 直播 专柜 现货 清仓 经典 终于买到 朋友送的 入手了",
        "面膜 口红 香水 毛巾 雨伞 台灯 耳机 书包 水杯 枕头 牙刷 饼干 咖啡 围巾 手套 拖鞋 键盘 闹钟 茶叶 钱包",
        "保湿 便携 防水 加厚 家用 儿童 学生 夏季 简约 高档 耐用 柔软 时尚 轻便 透气 复古 迷你 智能 天然 清新",
    ],
)


def listings(brand, count=30, seed=0):
    rng = random.Random(f"{brand}{seed}")
    return [
        rng.choice(["", *OPENINGS]) + brand + rng.choice(GOODS) + " " + "".join(rng.sample(QUALITIES, 2))
        for _ in range(count)
    ]


def invented_brands(count, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.sample("琦芙缇岚珂薇黛娅蔻漾澜栖沐莱茜妮诺雅璐蒂翎萱瑟菲", 3)) for _ in range(count)]


BEFORE, AFTER = map(
    str.split,
    [
        "我觉得 今天看了 终于等到 大家都在说 有人推荐 朋友喜欢 网友评价 为什么 听说 没想到 原来 如何看待 "
        "最近迷上 昨晚聊到",
        "真的不错 上了热搜 引发讨论 太有意思了 值得关注 又火了 是什么 很受欢迎 让人感动 已经回应 也来了 吗 "
        "的故事 非常好看",
    ],
)


def posts(phrase, count=30, seed=0):
    rng = random.Random(f"{phrase}{seed}")
    return [rng.choice(["", *BEFORE]) + phrase + rng.choice(AFTER) for _ in range(count)]


CLEAR_CONTEXTS = {
    "band": "摇滚乐队{}发布了新专辑 {}主唱接受采访 民谣组合{}开始巡演 音乐节请来乐队{}压轴 我喜欢{}这支乐队 "
    "{}的鼓手受伤了 昨晚去看了乐队{}的演出 {}宣布解散，歌迷很难过",
    "org": "{}宣布裁员三百人 记者从{}获悉 {}董事长出席会议 他曾在{}担任工程师 {}与银行签署协议 据{}发言人介绍 "
    "{}总部迁往上海 双方由{}牵头成立研究中心",
    "brand": "{}薯片番茄味大包装 {}夹心饼干休闲零食 【包邮】{}牛肉干五香味 {}坚果礼盒 新货{}海苔儿童零食 "
    "{}辣条整箱 {}果冻",
}


def in_clear_contexts(name, kind):
    return [context.format(name) for context in CLEAR_CONTEXTS[kind].split()]


def invented_names(kind, count, seed=0):
    """Bands are two odd nouns; organisations are two lucky characters and a trade; snack brands are cute."""
    first, second, endings = {
        "band": ("锈雾霓柠鲸苔岛焰砂橘蓝野", "鹿猫岸鸦桥藻灯鲨钟狐", ["电波", "公园", "列车", "信号", "旅馆", "计划"]),
        "org": ("恒鼎瑞睿晟昊泓骏锦盛腾铭", "驰远泽拓迅沃创联通宸", ["科技", "电信", "重工", "证券", "航空", "控股"]),
        "brand": ("咔啵嘟萌脆馋趣啾嗨酥", "滋乐啦咪噜米豆仔", ["熊", "猴", "喵", "君", "兔", "多"]),
    }[kind]
    return random.Random(seed).sample([a + b + ending for a in first for b in second for ending in endings], count)


def with_labels(text, **names):
    entities = [{"start": text.index(n), "end": text.index(n) + len(n), "type": kind} for kind, n in names.items()]
    return {"text": text, "entities": entities}


def courier_texts(count, seed=0):
    """Texts that each name an invented courier, which is of no type that a model has; each with that name."""
    rng, texts = random.Random(seed), {}
    sentences = ["今天下单由{}发货", "这单走{}三天就到", "包裹交给{}了", "客服说默认发{}不包邮", "刚收到{}送来的箱子"]
    while len(texts) < count:
        name = "".join(rng.sample("鸿骏捷迅腾达顺丰远通安驰宏泰恒瑞", 2)) + rng.choice(["速运", "快递", "物流"])
        texts[rng.choice(sentences).format(name)] = name
    return list(texts.items())
