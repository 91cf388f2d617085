"""What values look like. Each pattern means the same to Python, DuckDB and Spark, and must match a whole value."""

# What Salesforce trims from the ends of a text.
SPACE = " \t\r\n"

_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+".replace(r"\w", "A-Za-z0-9_\u00c0-\u1fff")
_HOST = "[A-Za-z0-9\u00c0-\u1fff-]+"
EMAIL = rf"{_ATOM}(?:\.{_ATOM})*@{_HOST}(?:\.{_HOST})+"
RECORD_ID = "[a-zA-Z0-9]{15}(?:[a-zA-Z0-5]{3})?"
URL = r"(?:[hH][tT][tT][pP][sS]?://|www\.)[^ ]+"
PHONE = r"(?:\+[0-9]|\(?[0-9]{2,5}[) .-])[0-9 ()./-]{6,20}(?:(?:x|ext\.?) ?[0-9]{1,6})?"

INTEGER = "-?(?:0|[1-9][0-9]*)"
# As programs write numbers. With a leading zero or a plus sign it is a code or a phone number, and 12E3 is a code.
PLAIN_NUMBER = r"-?(?:(?:0|[1-9][0-9]*)(?:[eE][-+][0-9]{1,3})?|(?:0|[1-9][0-9]*)?\.[0-9]+(?:[eE][-+]?[0-9]{1,3})?)"
_GAP = "[ '\u2019\u00a0\u202f]"
# As people write them, without sign or currency. The first form is India's.
POINT_NUMBER = (
    rf"(?:[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}|[1-9][0-9]{{0,2}}(?:(?:,[0-9]{{3}})+|(?:{_GAP}[0-9]{{3}})+)|[0-9]+)"
    r"(?:\.[0-9]*)?|\.[0-9]+"
)
COMMA_NUMBER = rf"(?:[1-9][0-9]{{0,2}}(?:(?:\.[0-9]{{3}})+|(?:{_GAP}[0-9]{{3}})+)|[0-9]+)(?:,[0-9]+)?|,[0-9]+"
CURRENCY_SIGNS = "$€£¥₹"

ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]{1,9})?)?(?: ?[aApP]\.?[mM]\.?)?"
ZONE = " ?(?:Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)"

TRUE_WORDS = ("true", "t", "yes", "y", "on", "1")
FALSE_WORDS = ("false", "f", "no", "n", "off", "0")

EXCEL_ERROR = r"#(?:N/A|(?:VALUE|REF|DIV/0|NUM|NULL|SPILL|CALC)!|NAME\?|#{3,})"
# Excel saves a long number with six digits or fewer, and the rest are gone.
EXCEL_ROUNDED = r"[0-9](?:[.,][0-9]{1,5})?E\+(?:1[1-9]|[2-9][0-9])"
# What databases and scripts write for no value.
NULL_WORD = r"NULL|null|\(null\)|\\N|NaN|nan|NaT|<NA>"
# Some exports write a code so, to keep Excel from changing it.
TEXT_FORMULA = '="[^"]*"'
# UTF-8 that was read as Windows-1252, or a character that a conversion lost. This one matches a part of a value.
GARBLED = "[\u00c3\u00c2][\u00a0-\u00bf\u0153\u0178\u2013\u201e]|\u00e2\u20ac|\ufffd"
