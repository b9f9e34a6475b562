from shengci.core.corpora import Label, Labelled
from shengci.recognizer.training.consensus import by_consensus


def test_a_string_takes_its_usual_label_and_loses_a_stray_one():
    name, stray, rare = Label(0, 2, "person"), Label(2, 4, "work"), Label(0, 2, "place")
    given = [[name], [name], [name, stray], [Label(0, 2, "org")], [], []]
    texts = [*(Labelled("岚朵今天", labels) for labels in given), Labelled("沐澜", [rare]), Labelled("沐澜")]
    assert [text.entities for text in by_consensus(texts)] == [[name]] * 6 + [[rare], []]
