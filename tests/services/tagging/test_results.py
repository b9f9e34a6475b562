import json

from hypothesis import given
from hypothesis import strategies as st

from shengci.recognizer.entities import Entity
from shengci.services.tagging.results import Origin, TaggedMessage, fitted, size_of


@given(
    identity=st.sampled_from([None, "a", "\x01" * 1024]),
    words=st.lists(st.text('岚朵a"', min_size=1, max_size=20), max_size=200),
    room=st.integers(300, 30_000),
)
def test_every_entity_fits_and_as_little_as_possible_is_left_out(identity, words, room):
    entities = [Entity(at, at + len(word), "brand", word) for at, word in enumerate(words)]
    result = TaggedMessage(Origin("titles", 0, 41), identity, "".join(words), entities, 1)
    parts, reduced = fitted(result, room)
    values = [json.loads(value) for _, value in parts]
    assert max(map(size_of, parts)) == size_of(parts[0]) <= room
    assert [entity["text"] for value in values for entity in value["entities"]] == words
    assert [(value["part"], value["parts"]) for value in values] == [(part, len(parts)) for part in range(len(parts))]
    assert [key for key, _ in parts] == [b"titles:0:41", *(b"titles:0:41:%d" % part for part in range(1, len(parts)))]
    [whole], _ = fitted(result, 10**6)
    assert reduced == (size_of(whole) > room) == (values[0]["text"] is None)
    assert values[0]["id"] == identity or room < 6 * len(identity) + 300
