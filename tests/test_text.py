import pytest

from codeloop_jupyter.text import escape_formula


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
