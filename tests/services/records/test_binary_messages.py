"""Messages that are framed for a schema registry, and other binary."""

import struct
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci.services.records.decoder import RecordDecoder, UnreadableError

decode = RecordDecoder(zone=ZoneInfo("UTC"), max_bytes=10**6).message
TITLE = "冰丝阔腿裤".encode()
AVRO = bytes([2 * len(TITLE)]) + TITLE
PROTOBUF = b"\n" + bytes([len(TITLE)]) + TITLE


def framed(body, schema=7):
    return struct.pack(">bI", 0, schema) + body


@given(st.integers(0, 2**31 - 1), st.sampled_from([b'{"title":"%b"}', b' {\n "title": "%b"\n}', b'"%b"']))
def test_framed_json_is_read(schema, body):
    assert decode(framed(body % TITLE, schema)).text == TITLE.decode()


@pytest.mark.parametrize("body", [AVRO, b"\0" + PROTOBUF, b"\x22" + b"a" * 17, b"2", b"", b"\x80\xff", TITLE])
def test_framed_avro_and_protobuf_are_refused_by_name(body):
    with pytest.raises(UnreadableError, match="Avro or protobuf under schema 300"):
        decode(framed(body, 300))


def test_framed_json_that_is_broken_is_called_so():
    with pytest.raises(UnreadableError, match="broken JSON"):
        decode(framed(b'{"title": "' + TITLE))


@pytest.mark.parametrize(
    "value",
    [AVRO, PROTOBUF, b"\x08\x2a\x12\x0f" + TITLE, b"\x3c" + TITLE * 2 + b"\0\x02", "iPhone".encode("utf-16-le"), b"\0"],
)
def test_binary_that_happens_to_be_utf8_is_refused(value):
    with pytest.raises(UnreadableError, match="binary"):
        decode(value)


@pytest.mark.parametrize(
    "text", ["\b显眼包", "显眼\b包\b", "显眼包\0", "\n\t显眼包\r\n", "7\x01显眼包\x019", "\x1b[1m显眼包"]
)
def test_a_stray_control_character_leaves_a_text_a_text(text):
    assert decode(text.encode()).text == text
