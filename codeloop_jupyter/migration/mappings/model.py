"""A mapping: how one source becomes records of one object."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, ValidationError, model_validator

from ...errors import UsageError
from ...report import Bar, Cell, Page, Report
from ..describe import API_NAME, first_problem

if TYPE_CHECKING:
    import pandas as pd

VERSION = 1
# As `by`, it means the parent's source key, through the id table that `load` keeps.
SOURCE_KEY = "key"
_FIRST_KEYS = ("version", "object", "operation", "external_id", "key", "column", "expression", "type")


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else [] if value is None else value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


ApiName = Annotated[str, Field(pattern=API_NAME)]
Texts = Annotated[list[str], BeforeValidator(_listed)]
Value = Annotated[str | None, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)]
Lower = BeforeValidator(_lower)


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_assignment=True, defer_build=True, coerce_numbers_to_str=True)

    def __setattr__(self, name: str, value: Any) -> None:
        try:
            super().__setattr__(name, value)
        except ValidationError as error:
            raise UsageError(f"{first_problem(error)}.") from None


class Lookup(_Part):
    object: ApiName
    by: ApiName
    # Set in a second pass, once the parents exist. A lookup to the same object always is.
    later: bool = False


class _Forms(_Part):
    """How values are written. A field's own setting beats the mapping's."""

    date_format: Texts = []
    time_zone: str | None = None
    decimal: Literal[".", ","] | None = None


class Rule(_Forms):
    column: str | None = None
    expression: str | None = None
    type: Annotated[str | None, Lower] = None
    required: bool = False
    values: dict[str, Value] = {}
    default: Value = None
    lookup: Lookup | None = None
    split: str | None = Field(default=None, min_length=1)
    round: int | None = Field(default=None, ge=0, le=18)
    blank: Annotated[Literal["keep", "clear"], Lower] = "keep"
    confidence: float | None = Field(default=None, ge=0, le=1)
    why: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _column_alone(cls, data: object) -> object:
        return {"column": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.column and self.expression:
            raise ValueError("has both a column and an expression")
        if not (self.column or self.expression) and self.default is None:
            raise ValueError("needs a column, an expression or a default")
        return self

    @property
    def likely_type(self) -> str | None:
        """For where there is no describe to say."""
        numeric = self.decimal or self.round is not None
        hints = {"datetime": self.time_zone, "date": self.date_format, "double": numeric, "multipicklist": self.split}
        return self.type or next((kind for kind, hint in hints.items() if hint), None)


class Reading(_Part):
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header_line: int | None = Field(default=None, ge=0)
    pad_short_rows: bool = False


def relationship(field: str) -> str:
    return field[:-1] + "r" if field.lower().endswith("__c") else field[:-2] if field.lower().endswith("id") else field


class Mapping(Report, _Forms):
    """What `propose` and `read_mapping` return. Its attributes are the keys of the YAML file, and may be changed."""

    object: ApiName
    operation: Annotated[Literal["insert", "upsert", "update"] | None, Lower] = None
    external_id: ApiName | None = None
    key: Texts = []
    read: Reading = Field(default_factory=Reading)
    fields: dict[ApiName, Rule] = Field(min_length=1)
    # What a proposal could not settle, each with any data values that it is about. They are saved as comments.
    _questions: list[tuple[str, str]] = PrivateAttr(default_factory=list)

    @property
    def questions(self) -> list[str]:
        return [f"{words} {values}".strip() for words, values in self._questions]

    def ask(self, words: str, values: str = "") -> None:
        self._questions.append((words, values))

    @property
    def action(self) -> Literal["insert", "upsert", "update"]:
        return self.operation or ("upsert" if self.external_id else "insert")

    @property
    def match_field(self) -> str | None:
        """The field by which the org finds a row's record."""
        name = {"upsert": self.external_id, "update": "Id"}.get(self.action)
        found = next((field for field in self.fields if field.lower() == (name or "").lower()), None)
        if self.action != "insert" and not found:
            raise UsageError(f"To {self.action} {self.object}, the mapping needs {name or 'external_id'}.")
        return found

    def is_deferred(self, field: str) -> bool:
        lookup = self.fields[field].lookup
        return bool(lookup and (lookup.later or lookup.object.lower() == self.object.lower()))

    def _rows(self, values: bool) -> Iterator[list[Cell]]:
        for name, rule in self.fields.items():
            how = [
                rule.lookup and f"{rule.lookup.object} by {rule.lookup.by}",
                self.is_deferred(name) and "second pass",
                *rule.date_format,
                rule.time_zone,
                rule.decimal == "," and "decimal comma",
                rule.values
                and (", ".join(f"{a} → {b or '(blank)'}" for a, b in rule.values.items()) if values else "value map"),
                rule.default is not None and f"default {rule.default * values}",
            ]
            score = round(100 * (rule.confidence or 0))
            sure = "" if rule.confidence is None else Bar(score, 100, "good" if score >= 80 else "warning")
            yield [
                name,
                rule.column or rule.expression or "",
                "; ".join(str(part) for part in how if part),
                sure,
                rule.why or "",
            ]

    def page(self, values: bool = True) -> Page:
        self.fields = self.fields  # Checks what has been put inside, and makes a rule of a bare column name.
        page = Page(f"Mapping to {self.object}: {self.action}" + f" on {self.external_id}" * (self.action == "upsert"))
        page.add_line(f"Source key: {' + '.join(self.key) or 'none'}.")
        page.add_table("", ("Field", "From", "How", "Sure, %", "Why"), self._rows(values), 300)
        for words, quoted in self._questions:
            page.add_line(f"{words} {quoted * values}".strip(), "warning")
        return page

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([rule.model_dump() for rule in self.fields.values()], pd.Index(self.fields, name="field"))

    def to_dict(self) -> dict[str, Any]:
        """The keys of the YAML file, without those that have their default."""
        settings = _for_people({"version": VERSION, **self.model_dump(exclude_defaults=True, exclude={"fields"})})
        document = {key: value for key, value in settings.items() if value}
        document["fields"] = {
            name: _for_people(Rule.model_validate(rule).model_dump(exclude_defaults=True))
            for name, rule in self.fields.items()
        }
        return document

    def __str__(self) -> str:
        return repr(self)


def _for_people(settings: dict[str, Any]) -> dict[str, Any]:
    """With the main keys first, and a list of one as its item."""
    ordered = {key: settings[key] for key in _FIRST_KEYS if key in settings} | settings
    for key, value in ordered.items():
        if isinstance(value, list) and len(value) == 1:
            ordered[key] = value[0]
    return ordered
