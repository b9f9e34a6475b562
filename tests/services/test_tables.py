from shengci.services.tables import render


def test_columns_line_up_on_a_terminal():
    rows = [("岚朵薇", 12), ("T恤", 3), ("cafe\u0301", 4), ("😍", 5)]
    assert b"".join(render(("term", "n"), rows, "table")).decode().splitlines() == [
        "term     n",
        "岚朵薇  12",
        "T恤      3",
        "cafe\u0301     4",
        "😍       5",
    ]
