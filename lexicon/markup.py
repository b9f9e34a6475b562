"""What reaches us as text and is no word: HTML, emote codes, web addresses and laughter. Patterns match folded text."""

# The stock emotes of Chinese chat and social sites. Other text in square brackets may well be a name.
_EMOTES = (
    "微笑 撇嘴 色 发呆 得意 流泪 害羞 闭嘴 睡 大哭 尴尬 发怒 调皮 呲牙 惊讶 难过 囧 抓狂 吐 偷笑 "
    "愉快 白眼 傲慢 困 惊恐 流汗 憨笑 奋斗 疑问 嘘 晕 衰 敲打 再见 擦汗 抠鼻 鼓掌 坏笑 哈欠 鄙视 "
    "委屈 快哭了 阴险 亲亲 可怜 捂脸 奸笑 机智 皱眉 耶 吃瓜 加油 汗 旺柴 打脸 哇 裂开 苦涩 叹气 破涕为笑 "
    "爱心 心碎 拥抱 强 弱 握手 胜利 抱拳 合十 玫瑰 太阳 月亮 蛋糕 礼物 红包 庆祝 烟花 嘻嘻 哈哈 可爱 "
    "挖鼻 吃惊 挤眼 爱你 泪 生病 太开心 怒 怒骂 思考 失望 悲伤 酷 馋嘴 黑线 心 伤心 赞 点赞 允悲 "
    "笑哭 笑cry 二哈 喵喵 摊手 跪了 憧憬 蜡烛 鲜花 围观 威武 给力 话筒 抱抱 星星眼 滑稽 大笑 妙啊 打call good "
    "ok 图片 表情 花心 挖鼻屎 笑哈哈 偷乐 泪流满面 浮云 神马 懒得理你 左哼哼 右哼哼 做鬼脸 打哈欠 睡觉 飞吻"
)

MARKUP = (
    r"""</?[a-z][a-z0-9]*(?: +[a-z-]+=(?:"[^"<>\n]*"|'[^'<>\n]*'|[^\s<>"']+))* */?>"""
    r"|&(?:[a-z]{2,8}[0-9]{0,2}|#[0-9]{1,7}|#x[0-9a-f]{1,6});"
    rf"|\[(?:{_EMOTES.replace(' ', '|')}|\w{{0,4}}doge|\w{{1,16}}_\w{{1,16}})\]"
)
"""It is never a term or an entity."""

BRACKETED = r"\[(?:[^\W\d]{1,5}|(?=[^\]]{0,11}[a-z])[^\W\d]{6,12})\]"
"""The shape of any other emote."""

ADDRESS = (
    r"(?:(?:https?|ftp)://|www\.|(?<![a-z])(?:site|inurl|filetype):)[!-~]+"
    r"|(?<![a-z0-9.-])(?:[a-z0-9-]{1,63}\.){1,5}(?:com|cn|net|org|gov|edu|io|cc|me|tv|top|xyz)(?![a-z])(?:[/?:][!-~]*)?"
)
"""A web address, or a search engine's operator that takes one."""

LAUGHS = "哈呵嘿嘻呜啊"
