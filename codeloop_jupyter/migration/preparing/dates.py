"""Dates and times as people write them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from ...errors import UsageError
from .. import patterns
from ..errors import DataError, InvalidValueError

ORDERS = ("DMY", "MDY", "YMD")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_TIME_PART = re.compile(rf"(?:^|T|,? +(?:at )?)({patterns.CLOCK})({patterns.ZONE})?$")
_NUMERIC = re.compile(r"([0-9]{1,4})([-/. ]) ?([0-9]{1,2})\2 ?([0-9]{1,4})")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_DAY, _MONTH, _YEAR = (
    r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|\.)?",
    r"(?P<month>[a-z]{3,9})\.?",
    "(?P<year>[0-9]{4}|[0-9]{2})",
)
_NAMED = (re.compile(f"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}"), re.compile(f"{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}"))
_DAY_NUMBER = re.compile(r"[0-9]{2,6}(?:\.[0-9]+)?")
_ISO_DATE = re.compile(patterns.ISO_DATE)
_MAX_LENGTH = 80
# Excel's day 60 is 29 February 1900, which never was.
_EXCEL_EPOCH, _FIRST_TRUE_DAY = datetime(1899, 12, 30), 61


def zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UsageError(f"There is no time zone {name!r}. Use a name such as Europe/London or UTC.") from None


def check_formats(formats: Sequence[str]) -> None:
    for form in formats:
        if form.upper() in (*ORDERS, "EXCEL"):
            continue
        if not re.search("%[Yy]", form):
            raise UsageError(f"date_format is DMY, MDY, YMD, excel or a pattern such as %d/%m/%y, and not {form!r}.")
        try:
            datetime.strptime(datetime(2000, 1, 2, tzinfo=UTC).strftime(form), form)
        except (ValueError, re.error):
            raise UsageError(f"The date_format {form!r} is not a pattern that strptime reads.") from None
    if len({form.upper() for form in formats} & set(ORDERS)) > 1:
        raise UsageError("date_format may name only one order, since 01/02/2024 would fit two.")


def _clock(text: str, zone: str | None) -> time:
    hour, minute, second, fraction = [*re.findall("[0-9]+", text), "0", "0"][:4]
    hours = int(hour)
    if half := re.search("[ap]", text.lower()):
        if not 1 <= hours <= 12:
            raise ValueError(text)
        hours = hours % 12 + 12 * (half[0] == "p")
    digits = re.sub("[^0-9]", "", zone or "").ljust(4, "0")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:])) * (-1 if "-" in (zone or "") else 1)
    return time(hours, int(minute), int(second), int(fraction.ljust(6, "0")[:6]), timezone(offset) if zone else None)


def _day(text: str, order: str | None) -> date:
    if match := _NUMERIC.fullmatch(text):
        order = "YMD" if len(match[1]) == 4 else order
        if not order:
            raise ValueError(text)
        parts = dict(zip(order, (match[1], match[3], match[4]), strict=True))
        year, month, day = parts["Y"], int(parts["M"]), int(parts["D"])
    elif match := next(filter(None, (form.fullmatch(_WEEKDAY.sub("", text.lower())) for form in _NAMED)), None):
        year, day = match["year"], int(match["day"])
        month = next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(match["month"])), 0)
    elif re.fullmatch("(?:19|20)[0-9]{6}", text) and order in (None, "YMD"):
        year, month, day = text[:4], int(text[4:6]), int(text[6:])
    elif re.fullmatch(r"[0-9]{5}(?:\.[0-9]+)?", text):
        raise InvalidValueError("looks like an Excel day number. If it is, add excel to date_format")
    else:
        raise ValueError(text)
    if len(year) != 4:
        raise InvalidValueError(
            "has no century. To read 69 to 99 as 19xx, and the rest as 20xx, use a date_format with %y"
        )
    return date(int(year), month, day)


def read_moment(text: str, formats: Sequence[str]) -> datetime:
    """Year-first dates and month names need no format."""
    if len(text) > _MAX_LENGTH:
        raise InvalidValueError("is not a date")
    for form in formats:
        with suppress(ValueError):
            if "%" in form:
                return datetime.strptime(text, form)
            if form.upper() == "EXCEL" and _DAY_NUMBER.fullmatch(text) and float(text) >= _FIRST_TRUE_DAY:
                return _EXCEL_EPOCH + timedelta(seconds=round(float(text) * 86400))
    order = next((form.upper() for form in formats if form.upper() in ORDERS), None)
    try:
        if _ISO_DATE.fullmatch(text):
            return datetime.fromisoformat(text)
        if clock := _TIME_PART.search(text):
            return datetime.combine(_day(text[: clock.start()], order), _clock(clock[1], clock[2]))
        return datetime.combine(_day(text, order), time())
    except ValueError:
        raise InvalidValueError(f"is not a date in the order {order}" if order else "is not a date") from None


def read_clock(text: str) -> time:
    with suppress(ValueError):
        if (clock := _TIME_PART.fullmatch(text)) and not (found := _clock(clock[1], clock[2])).utcoffset():
            return found.replace(tzinfo=None)
    raise InvalidValueError("is not a time of day")


def in_utc(moment: datetime, zone: tzinfo) -> datetime:
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise InvalidValueError("is a time that the clocks skipped or repeated. Add its offset, such as +01:00")
    return moment.astimezone(UTC)


def date_order(field: str, values: Iterable[str]) -> tuple[list[str], bool]:
    """The order that a column's own values prove, as a date_format, and whether any could be read in the other."""
    proof: dict[str, str] = {}
    doubtful = ""
    for value in values:
        if (match := _NUMERIC.match(value)) and len(match[1]) <= 2 and len(match[4]) == 4:
            first, second = int(match[1]), int(match[3])
            if 0 < min(first, second) <= 12 < max(first, second) <= 31:
                proof.setdefault("DMY" if first > 12 else "MDY", value)
            elif 0 < min(first, second) <= max(first, second) <= 12:
                doubtful = doubtful or value
    if len(proof) > 1 or (doubtful and not proof):
        problem = "mixes day-first and month-first dates" if proof else "has an ambiguous date order"
        message = f"{field} {problem}. Set date_format to DMY or MDY in the mapping"
        raise DataError(message, " and ".join(proof.values()) or doubtful)
    return list(proof), bool(doubtful)
