"""A string is judged by all its uses, and the recognizers believe the verdict."""

import pytest

import shengci
from shengci.lexicon.names import Names, Reading
from shengci.lexicon.terms import JUDGED, Term
from shengci.recognizer.model import load_model
from shengci.recognizer.usage.judging import judge_usage
from shengci.recognizer.usage.measuring import measure_usage

DAY = 86400
ABOUT_A_CITY = ["我在成都市区上班", "成都发布暴雨预警", "他从成都飞往拉萨", "成都今天降温了", "成都地铁延长运营"]
OF_A_TITLE = (
    "{}定档 {}票房破亿 {}首映礼 {}豆瓣开分 {}预告 {}大结局 {}开播 {}杀青 {}删减片段 {}路透 {}导演回应争议 "
    "{}口碑 {}片尾曲 {}主演阵容 {}好看吗 {}观后感 {}剧情 {}选角"
)
OF_AN_OPPONENT = [
    *("他赢了对手三个球", "尊重你的对手", "对手犯规被罚下", "下一轮的对手很强", "国足小组赛对手出炉", "竞争对手降价了"),
    *("对手因伤退赛", "赛后与对手握手", "把对手打哭了", "不要轻视对手", "最大的对手是自己", "半决赛对手确定"),
]


def about(title):
    return [headline.format(title) for headline in OF_A_TITLE.split()]


class Channel:
    def __init__(self):
        self.past, self.lexicon, self.windows = {}, shengci.Snapshot(), 0

    def read(self, texts, *, day=0, earlier=(), terms=()):
        self.windows += 1
        usage = measure_usage(texts, earlier, terms, load_model("general"))
        judgement = judge_usage(usage, self.past, load_model("general"), number=self.windows, window_end=day * DAY)
        self.past |= judgement.uses
        self.lexicon.names = self.lexicon.names.after(judgement.readings(), self.windows)
        judgement.retype(terms)
        return {name: reading.type for name, reading in judgement.readings().items() if reading}

    def tags(self, text):
        return [(each.text, each.type) for each in shengci.Recognizer.load("general", lexicon=self.lexicon).tag(text)]


def test_a_known_word_that_keeps_being_found_is_a_name():
    assert Channel().read(ABOUT_A_CITY)["成都"] == "place"


def test_earlier_texts_only_show_that_a_name_of_the_fresh_ones_recurs():
    assert "成都" not in Channel().read(ABOUT_A_CITY[2:3])
    assert Channel().read(ABOUT_A_CITY[2:3], earlier=ABOUT_A_CITY)["成都"] == "place"
    assert "成都" not in Channel().read(["今天天气不错"], earlier=ABOUT_A_CITY)


@pytest.mark.parametrize(
    ("title", "unclear"),
    [("寄往阿岚的包裹", "李明让寄往阿岚的包裹男女主别吵架"), ("铁掌男篮", "周末和铁掌男篮一起过")],
)
def test_a_title_that_reads_like_something_else_is_learned_from_its_uses(title, unclear):
    channel = Channel()
    assert (title, "work") not in channel.tags(unclear)
    channel.read(about(title))
    assert (title, "work") in channel.tags(unclear)


def test_a_term_is_retyped_as_its_uses_grow():
    channel, term = Channel(), Term(text="铁掌男篮", type="org", support=18)
    channel.read(about(term.text), terms=[term])
    assert term.type == "work"
    assert term.evidence[JUDGED] > 0.5


def test_an_everyday_word_is_a_title_only_while_it_is_used_as_one():
    channel = Channel()
    assert "对手" not in channel.read(OF_AN_OPPONENT)
    assert channel.read(about("对手"), day=60)["对手"] == "work"
    assert channel.tags("对手 太上头了") == [("对手", "work")]
    assert "对手" not in channel.read(OF_AN_OPPONENT, day=120)
    assert channel.tags("对手 太上头了") == []


def test_judging_a_window_again_changes_nothing():
    general = load_model("general")
    first, second = (measure_usage(texts, (), (), general) for texts in (about("雾屿岛")[:9], about("雾屿岛")[9:]))
    past = judge_usage(first, {}, general, number=1).uses
    once = judge_usage(second, past, general, number=2, window_end=DAY)
    twice = judge_usage(second, past | once.uses, general, number=2, window_end=DAY)
    assert once.uses["雾屿岛"].count > 9
    assert (once.uses, once.readings()) == (twice.uses, twice.readings())


def test_a_run_of_one_character_is_measured_once():
    texts = ["鑫" * length for length in (*range(2, 15), 5000)]
    usage = measure_usage(texts, (), (), load_model("general"))
    assert 0 < max(usage.counts) <= len(texts)


def test_a_phrase_that_opens_many_news_items_is_no_work():
    events = "工地塌方 游客被困 校车事故 燃气泄漏 桥梁受损 食堂问题 河水变色 商场起火"
    term = Term(text="警方回应", type="work", support=8)
    Channel().read([term.text + event for event in events.split()], terms=[term])
    assert term.type is None


def test_the_unigram_method_takes_up_a_sure_organisation():
    lexicon, text = shengci.Snapshot(), "说起岚骏拓，大家都笑了。"
    for certainty, expected in (0, []), (3, ["岚骏拓"]):
        lexicon.names = Names({"岚骏拓": Reading("org", certainty)})
        found = shengci.Recognizer.load("org", method="paper", lexicon=lexicon).tag(text)
        assert [each.text for each in found] == expected
