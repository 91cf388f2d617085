import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codeloop_jupyter.errors import RefusedError
from codeloop_jupyter.text import decode, escape_formula

FORMS = [
    (b"", "utf-8"),
    (b"", "cp1252"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
]


@pytest.mark.parametrize(("bom", "encoding"), FORMS)
@pytest.mark.parametrize("text", ["é", "°C", "€5", "£,ñ", "“Ø” — ½\r\n", "\x1b[0m©", "# coding: cp1252\n±"])
def test_a_short_text_is_read_as_it_was_written(text, bom, encoding):
    decoded = decode(bom + text.encode(encoding))
    assert (decoded.text, decoded.bom, codecs.lookup(decoded.encoding).name) == (text, bom, encoding)


@settings(max_examples=200, derandomize=True)
@given(st.sampled_from([bom for bom, _ in FORMS]), st.binary(max_size=12) | st.text(max_size=6).map(str.encode))
def test_whatever_is_read_gives_its_bytes_again(bom, body):
    try:
        decoded = decode(bom + body)
    except RefusedError:
        return
    assert decoded.bom + decoded.text.encode(decoded.encoding) == bom + body


def test_a_stray_byte_after_a_byte_order_mark_survives():
    data = codecs.BOM_UTF8 + b"caf\xe9"
    decoded = decode(data)
    assert decoded.bom + decoded.text.encode(decoded.encoding) == data


@pytest.mark.parametrize(
    "data", [b"a\0b", b"\x89PNG\r\n\x1a\n\0\0", b"\x81\x8d", "a".encode("utf-32"), "ab".encode("utf-16-le")]
)
def test_binary_is_refused(data):
    with pytest.raises(RefusedError, match="binary"):
        decode(data)


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+44 1", "'+44 1"),
        ("-1+A1", "'-1+A1"),
        ("\u3000@A", "'\u3000@A"),
        ("＝A1", "'＝A1"),
        ("a;=B1", "a;'=B1"),
        ('a; "=B1', "a;' \"=B1"),
        ("a\t\t=B1", "a\t\t'=B1"),
        ("a\r\n=B1", "a\r\n'=B1"),
        ("\t=B1", "\t'=B1"),
    ],
)
def test_no_part_of_a_cell_starts_a_formula(value, cell):
    assert escape_formula(value) == cell


@pytest.mark.parametrize("value", ["-5", "-1.234,50", "-8.0E7", "a-b", "a@b.example", "Red;Green", "1 + 1", ""])
def test_numbers_and_ordinary_text_stay_as_they_are(value):
    assert escape_formula(value) == value
