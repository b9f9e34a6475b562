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
        "我觉得 今天看了 终于等到 大家都在说 有人推荐 朋友喜欢 网友评价 为什么 听说 没想到 原来 如何看待 最近迷上 昨晚聊到",
        "真的不错 上了热搜 引发讨论 太有意思了 值得关注 又火了 是什么 很受欢迎 让人感动 已经回应 也来了 吗 的故事 非常好看",
    ],
)


def posts(phrase, count=30, seed=0):
    rng = random.Random(f"{phrase}{seed}")
    return [rng.choice(["", *BEFORE]) + phrase + rng.choice(AFTER) for _ in range(count)]
