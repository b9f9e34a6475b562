"""Invented names of people that are not a Han surname and a given name. The corpora have too few to learn from.

Each is put together from the usual parts of such names, as Chinese writes them.
"""

import re
from collections.abc import Callable, Sequence
from random import Random

from shengci.core.corpora import Labelled
from shengci.lexicon.transliteration import SYLLABLES
from shengci.recognizer.training.sentences import strings_of, with_names_swapped

_TIBETAN = (
    "扎西 次仁 格桑 洛桑 丹增 索朗 尼玛 达瓦 米玛 拉巴 普布 巴桑 边巴 白玛 仁青 才让 益西 阿旺 强巴 土登 贡布 多吉 "
    "平措 顿珠 旺堆 罗布 加措 坚赞 桑珠 晋美 江村 旺久 卓玛 央金 拉姆 德吉 曲珍 卓嘎 央宗 措姆 旺姆 梅朵 玉珍 斯郎 "
    "泽仁 嘎玛 其美 朗杰 更登 东主 万玛 才旦 南加 赤列 曲扎 群培 次旦 彭措 降央 翁姆"
)
_TURKIC = (
    "买买提 麦麦提 艾力 艾山 玉山 吐尔逊 热合曼 卡德尔 库尔班 肉孜 阿不都 艾尔肯 阿里木 吾买尔 亚森 玉素甫 司马义 "
    "依明 努尔 巴哈提 叶尔兰 木拉提 帕尔哈提 迪力夏提 艾合买提 阿迪力 吾斯曼 哈斯木 沙吾提 尼加提 伊力哈木 托合提 "
    "阿依古丽 古丽娜尔 热孜万 帕提古丽 玛依拉 迪丽努尔 阿孜古丽 米热古丽 热依拉 阿米娜 祖丽菲娅 努尔古丽 古丽米热 "
    "加娜尔 赛力克 哈那提 阿曼 居来提 艾克拜尔 牙生 达吾提 外力 西尔扎提 麦尔丹 阿卜杜拉 茹仙 再娜甫"
)
_TURKIC_HEADS = "阿不都 阿卜杜 买买提 麦麦提 阿依 古丽 努尔 吐尔 帕提 迪丽"
_TURKIC_TAILS = "热依木 克力木 卡迪尔 艾则孜 沙拉木 江 汗 别克 古丽 尼沙 夏木 孜亚 兰 明 拜尔 吐逊 西提"
_MONGOLIAN_HEADS = (
    "乌云 乌兰 斯琴 娜仁 萨仁 阿拉坦 苏日 巴音 朝格 呼格 额尔敦 孟克 宝音 哈斯 那顺 敖登 "
    "乌力吉 吉日 格日乐 青格勒 特木尔 阿古 达来 毕力格 赛音 图门 布和 海日 满都 敖特根"
)
_MONGOLIAN_TAILS = (
    "其木格 其其格 图雅 高娃 格日乐 巴特尔 巴雅尔 毕力格 朝鲁 达来 巴图 吉勒图 嘎拉 孟和 托娅 琪琪格 陶格斯 乌拉 "
    "仓 夫 苏荣 扎布 道尔吉 木仁 塔娜 花 德力格尔 娜"
)
_YI_CLANS = "吉克 吉狄 阿库 沙马 曲比 海来 吉木 阿苏 莫色 尔古 马海 勒尔 俄木 瓦其 吉伍 阿说"
_YI_GIVEN = "阿依 阿呷 拉则 木呷 伍各 尔布 子哈 乌果 日古 曲布 阿芝 拉哈 石作 友色 什布 阿牛"
_JAPANESE_FAMILIES = (
    "佐藤 铃木 高桥 田中 伊藤 渡边 山本 中村 小林 加藤 吉田 山田 佐佐木 山口 松本 井上 木村 清水 山崎 池田 桥本 阿部 "
    "石川 中岛 前田 藤田 小川 冈田 后藤 长谷川 村上 近藤 坂本 远藤 青木 西村 福田 三浦 藤原 松田 原田 竹内 小野寺 "
    "五十岚 大久保 宇佐美 久保田 宫崎 北川 上野 今井 菊池 斋藤 森田 平野 星野 吉冈 早川 内田 大谷"
)
_JAPANESE_HEADS = "健 翔 大 拓 雄 裕 直 浩 和 隆 慎 悠 亮 俊 康 美 真 优 爱 由 彩 麻 奈 千 里 沙 结 理 明 智 阳"
_JAPANESE_TAILS = "太 郎 也 树 介 一 平 辅 人 司 彦 之 太郎 一郎 子 美 香 奈 衣 穗 纪 花 织 菜 惠 代 里子 奈子 绪 乃"
_DOTS = "····.-"
"""What people type between the parts of a name, by how often. Folding makes one of these of every other dot."""
_WESTERN = re.compile(f"[{SYLLABLES}]{{2,5}}")


def uncommon_names(people: Sequence[str], count: int, random: Random) -> list[str]:
    """Tibetan, Uyghur, Kazakh, Mongolian, Yi, Japanese and Western. `people` lend the parts of the Western ones."""
    western = sorted({part for name in people if "·" in name for part in name.split("·") if _WESTERN.fullmatch(part)})

    def joined(*pools: str) -> str:
        return "".join(random.choice(pool.split()) for pool in pools)

    def turkic() -> str:
        return joined(_TURKIC) if random.random() < 0.6 else joined(_TURKIC_HEADS, _TURKIC_TAILS)

    def transliterated() -> str:
        if western and random.random() < 0.7:
            return random.choice(western)
        return "".join(random.choices(SYLLABLES, k=random.randint(2, 4)))

    makers: dict[Callable[[], str], int] = {
        lambda: joined(_TIBETAN, _TIBETAN): 4,
        lambda: turkic() + random.choice(_DOTS) + turkic(): 4,
        lambda: joined(_TURKIC, _TURKIC): 1,
        turkic: 1,
        lambda: joined(_MONGOLIAN_HEADS, _MONGOLIAN_TAILS): 3,
        lambda: joined(_YI_CLANS, _YI_GIVEN): 1,
        lambda: joined(_JAPANESE_FAMILIES, _JAPANESE_HEADS, _JAPANESE_TAILS): 3,
        lambda: random.choice(_DOTS).join(transliterated() for _ in range(random.choice([2, 2, 2, 3]))): 4,
    }
    return [make() for make in random.choices(list(makers), list(makers.values()), k=count)]


def about_uncommon_names(texts: Sequence[Labelled], count: int, random: Random) -> list[Labelled]:
    """`count` of the texts that name a person in full, with such names in their people's places."""
    names = {"person": uncommon_names(strings_of(texts, "person"), 4 * count, random)}
    # A surname alone is mostly followed by a title, which would not follow a whole name.
    fitting = [
        text
        for text in texts
        if (people := strings_of([text], "person")) and min(map(len, people)) > 1 and len(text.text) < 80
    ]
    return [with_names_swapped(text, names, random) for text in random.choices(fitting, k=count)]
