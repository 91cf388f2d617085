"""Turns a source value into what a field takes, and checks it as the org will."""

import functools
import re
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

from ...errors import UsageError
from .. import patterns
from ..describe import NUMBER_TYPES, TYPES, OrgField
from ..errors import DataError, InvalidValueError
from ..mappings.model import Mapping
from ..patterns import SPACE
from . import dates
from .numbers import decimal_mark, read_number

# Bulk API ignores an empty cell, and empties the field for this.
CLEAR = "#N/A"
_MAX_CHOICES = 100
_WIDE = Context(prec=400, rounding=ROUND_HALF_UP)
_EMAIL, _ID, _EXCEL_ERROR = map(re.compile, (patterns.EMAIL, patterns.RECORD_ID, patterns.EXCEL_ERROR))
_DAMAGE = re.compile(f"^{patterns.EXCEL_ROUNDED}$|{patterns.GARBLED}")
_STAND_IN = re.compile(f"{patterns.NULL_WORD}|{patterns.TEXT_FORMULA}")


class Value(NamedTuple):
    text: str
    # What was done to it, or is worth knowing. Neither this nor `problem` quotes the value.
    remark: str = ""
    problem: str = ""


class Converter:
    """For one field. Without the org's own `field`, values are converted and not checked."""

    def __init__(self, mapping: Mapping, name: str, field: OrgField | None) -> None:
        self._name, self._rule = name, mapping.fields[name]
        rule = self._rule
        self._field = field or OrgField(name=name, type=rule.likely_type or "string")
        self.type = "name" if rule.lookup else field.type.lower() if field else rule.likely_type
        if rule.type and rule.type not in TYPES and not field:
            raise UsageError(f"The type of {name} is {rule.type!r}, and should be one of: {', '.join(TYPES)}.")
        self._required = self._field.required and mapping.action != "update"
        self._formats = rule.date_format or mapping.date_format
        self._decimal: str | None = rule.decimal or mapping.decimal
        dates.check_formats(self._formats)
        zone = rule.time_zone or mapping.time_zone
        self._zone = dates.zone_named(zone) if zone else None
        self._loose_values = {source.strip(SPACE).casefold(): target for source, target in rule.values.items()}
        self._choices = {choice.value.casefold(): choice.value for choice in self._field.choices}
        kind = "number" if self.type in NUMBER_TYPES else "id" if self.type == "reference" else self.type
        self._typed: Callable[[str], Value] = getattr(self, f"_as_{kind}", self._as_text)
        self.convert = functools.lru_cache(maxsize=4096)(self._convert)

    def settle(self, distinct: Iterable[str], texts: Collection[str] | None = None) -> str:
        """Find the date order or decimal mark that the mapping leaves open. Says so, where that decides a value.

        Where some values came as numbers, `texts` is those that did not.
        """
        values = (self._mapped(value).strip(SPACE) for value in distinct)
        form, decides = "", False
        if self.type in NUMBER_TYPES:
            marked = [text for text in sorted(texts or ()) if re.search("[0-9][.,][0-9]", self._mapped(text))]
            if not self._decimal:
                self._decimal, decides = decimal_mark(self._name, values if texts is None else marked)
            if marked and self._decimal == ",":
                words = f"{self._name} has cells that are numbers, and text with a decimal comma. Make all numbers"
                raise DataError(words, marked[0])
            self._decimal = self._decimal if texts is None else "."
            form = f"with a decimal {'comma' if self._decimal == ',' else 'point'}"
        elif self.type in ("date", "datetime") and not self._formats:
            self._formats, decides = dates.date_order(self._name, values)
            form = "day first" if self._formats == ["DMY"] else "month first"
        return f"{self._name} is read {form}, as some of its values show. Others could be read either way." * decides

    def _mapped(self, text: str) -> str:
        if not self._loose_values:
            return text
        return self._rule.values.get(text, self._loose_values.get(text.strip(SPACE).casefold(), text)) or ""

    def _parts(self, text: str) -> list[str]:
        whole = text.strip(SPACE).casefold() in self._choices
        return [text] if whole else text.replace(self._rule.split or ";", ";").split(";")

    def _mapped_choices(self, text: str) -> str:
        """The value map applies once: to the whole cell if it names that, and else to each choice."""
        if text.strip(SPACE).casefold() in self._loose_values:
            return self._mapped(text)
        mapped = list(map(self._mapped, parts := self._parts(text)))
        return text if mapped == parts else ";".join(filter(None, mapped))

    def _convert(self, source: str | None) -> Value:
        source = source or ""
        text = self._mapped_choices(source) if self.type == "multipicklist" else self._mapped(source)
        remark = "was replaced by the value map" * (text != source)
        if not text.strip(SPACE) and self._rule.default is not None:
            text, remark = self._rule.default, "was set to the default"
        if not (bare := text.strip(SPACE)):
            return Value("", remark, "is required, and blank" * self._required)
        try:
            if bare[0] == "#" and _EXCEL_ERROR.fullmatch(bare):
                raise InvalidValueError("is an Excel error. Mend it, or map it to null under values")
            value = self._typed(text)
        except InvalidValueError as error:
            return Value(text, problem=str(error))
        if not bare.isascii() or "E+" in bare:
            remark = "looks damaged by Excel or by an encoding" if _DAMAGE.search(bare) else remark
        elif _STAND_IN.fullmatch(bare):
            remark = 'is NULL, ="…" or the like, and is stored as that text'
        return value._replace(remark=remark) if remark and not value.remark else value

    def _as_text(self, text: str) -> Value:
        limit = self._field.length
        # Salesforce counts UTF-16 units, so an emoji is two.
        if limit and len(text) > limit // 2 and len(text.strip(SPACE).encode("utf-16-le")) > 2 * limit:
            raise InvalidValueError(f"is longer than {limit:,} characters")
        broken = "\n" in text and self.type in ("string", "phone", "url") and "\n" in text.strip(SPACE)
        return Value(text, "has a line break, and the field has one line" * broken)

    def _as_name(self, text: str) -> Value:
        return Value(text.strip(SPACE))

    def _as_email(self, text: str) -> Value:
        if not _EMAIL.fullmatch(text := text.strip(SPACE)):
            raise InvalidValueError("is not an email address")
        return self._as_text(text)

    def _as_id(self, text: str) -> Value:
        if not _ID.fullmatch(text := text.strip(SPACE)):
            raise InvalidValueError("is not a record id. To find a parent by another field, add a lookup")
        return Value(text)

    def _as_boolean(self, text: str) -> Value:
        word = text.strip(SPACE).lower()
        if word not in (*patterns.TRUE_WORDS, *patterns.FALSE_WORDS):
            raise InvalidValueError("is neither true nor false. Map it under values")
        return Value("true" if word in patterns.TRUE_WORDS else "false")

    def _as_number(self, text: str) -> Value:
        field, places = self._field, self._rule.round
        number, sign = read_number(text.strip(), self._decimal or ".")
        if sign == "%" and self.type != "percent":
            raise InvalidValueError("has a percent sign, and the field is not a percent")
        remark = f"lost the sign {sign}" * (sign not in ("", "%"))
        if places is not None and (rounded := _WIDE.quantize(number, Decimal(1).scaleb(-places))) != number:
            number, remark = rounded, f"was rounded to {places} decimals"
        whole, _, decimals = f"{number.copy_abs():f}".partition(".")
        integer = self.type in ("int", "long")
        scale = 0 if integer else (field.scale or 0) if field.precision else None
        if scale is not None and len(decimals.rstrip("0")) > scale:
            raise InvalidValueError(f"has more than {scale} decimals. To round it, set round: {scale}")
        room = field.digits if integer else field.precision and field.precision - (field.scale or 0)
        if ((field.digits or field.precision) and room is not None and len(whole.lstrip("0")) > room) or (
            self.type == "int" and not -(2**31) <= number < 2**31
        ):
            raise InvalidValueError("has more digits than the field holds")
        return Value(str(int(number)) if integer else f"{number:f}", remark)

    def _moment(self, text: str) -> datetime:
        moment = dates.read_moment(text.strip(), self._formats)
        if not 1700 <= moment.year <= 4000:
            raise InvalidValueError("is outside the years 1700 to 4000")
        return moment

    def _century(self, moment: datetime) -> str:
        guessed = any("%y" in form for form in self._formats) and moment.year > datetime.now(UTC).year
        return "is in a future year: %y reads 00 to 68 as 20xx" * guessed

    def _as_date(self, text: str) -> Value:
        moment = self._moment(text)
        # Some systems export a local midnight in UTC, which is the day before.
        if moment.tzinfo and self._rule.time_zone:
            moment = moment.astimezone(self._zone)
        return Value(
            moment.date().isoformat(), self._century(moment) or "lost its time of day" * (moment.time() != time())
        )

    def _as_datetime(self, text: str) -> Value:
        moment = self._moment(text)
        if not (moment.tzinfo or self._zone):
            raise UsageError(
                f"{self._name} has times with no zone. Set time_zone in the mapping, such as Europe/London or UTC."
            )
        utc = dates.in_utc(moment, self._zone or UTC)
        return Value(
            f"{utc:%Y-%m-%dT%H:%M:%S}.000Z", self._century(utc) or "lost a fraction of a second" * bool(utc.microsecond)
        )

    def _as_time(self, text: str) -> Value:
        clock = dates.read_clock(text.strip())
        return Value(
            clock.isoformat("milliseconds") + "Z", "lost a fraction of a millisecond" * bool(clock.microsecond % 1000)
        )

    def _as_picklist(self, text: str) -> Value:
        text = text.strip(SPACE)
        if text.casefold() in self._choices or not (self._choices or self._field.restricted_picklist):
            return Value(self._choices.get(text.casefold(), text))
        if self._field.restricted_picklist:
            raise InvalidValueError("is not in the restricted picklist")
        return Value(self._as_text(text).text, "is not in the picklist, and is stored anyway")

    def _as_multipicklist(self, text: str) -> Value:
        values = [self._as_picklist(part) for part in self._parts(text) if part.strip(SPACE)]
        if len(chosen := dict.fromkeys(value.text for value in values)) > _MAX_CHOICES:
            raise InvalidValueError(f"has more than {_MAX_CHOICES} choices")
        return Value(self._as_text(";".join(chosen)).text, max((value.remark for value in values), default=""))
