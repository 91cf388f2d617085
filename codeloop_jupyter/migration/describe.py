"""The part of an object's describe that a migration needs."""

import json
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from ..errors import RefusedError, UsageError
from ..text import byte_size, decode
from .names import find_name
from .reading import existing_file

NUMBER_TYPES = ("int", "long", "double", "currency", "percent")
TYPES = (
    *NUMBER_TYPES,
    *("string", "textarea", "phone", "url", "email", "boolean", "date", "datetime", "time", "picklist"),
    *("multipicklist", "combobox", "id", "reference", "encryptedstring", "base64", "anytype"),
)
API_NAME = r"^[A-Za-z][A-Za-z0-9_]{0,127}$"
_MAX_BYTES = 32_000_000
_PLAINER = {
    "extra_forbidden": "is not known here",
    "string_pattern_mismatch": "is not an API name",
    "model_type": "should have keys below it",
    "missing": "is missing",
}
DescribeSource: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | Describe"


class _Described(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="ignore", frozen=True, defer_build=True)


class Choice(_Described):
    value: str
    label: str | None = None
    active: bool = True
    # A bit for each of the controlling field's values, from the left.
    valid_for: Base64Bytes | None = None

    def is_valid_for(self, place: int) -> bool:
        return any(byte & (0x80 >> place % 8) for byte in (self.valid_for or b"")[place // 8 :][:1])


class RecordType(_Described):
    name: str
    developer_name: str | None = None
    record_type_id: str | None = None
    available: bool = True


class OrgField(_Described):
    name: str = Field(pattern=API_NAME)
    type: str
    label: str | None = None
    length: int | None = None
    precision: int | None = None
    scale: int | None = None
    digits: int | None = None
    createable: bool = True
    updateable: bool = True
    nillable: bool = True
    defaulted_on_create: bool = False
    unique: bool = False
    case_sensitive: bool = False
    external_id: bool = False
    id_lookup: bool = False
    restricted_picklist: bool = False
    picklist_values: list[Choice] | None = None
    controller_name: str | None = None
    reference_to: list[str] | None = None

    @property
    def required(self) -> bool:
        # A checkbox is never null, and needs no value.
        return self.createable and not self.nillable and not self.defaulted_on_create and self.type != "boolean"

    @property
    def choices(self) -> list[Choice]:
        return [choice for choice in self.picklist_values or () if choice.active]


class Describe(_Described):
    name: str = Field(pattern=API_NAME)
    fields: list[OrgField]
    record_type_infos: list[RecordType] | None = None

    def field(self, name: str) -> OrgField:
        by_name = {field.name: field for field in self.fields}
        exact = {known.lower(): field for known, field in by_name.items()}.get(name.lower())
        return exact or by_name[find_name(name, by_name, self.name, "field")]


def small_text(given: "str | os.PathLike[str]", limit: int = _MAX_BYTES) -> str:
    path = existing_file(given)
    if path.stat().st_size > limit:
        raise UsageError(f"{path.name} is over the limit of {byte_size(limit)}.")
    try:
        return decode(path.read_bytes()).text if path.stat().st_size else ""
    except RefusedError as error:
        raise UsageError(f"{path.name} cannot be read: {error}.") from None


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    message = _PLAINER.get(problem["type"], problem["msg"])
    return f"{'.'.join(map(str, problem['loc']))}: {message.removeprefix('Value error, ')}".lstrip(": ")


def read_describe(source: DescribeSource, sobject: str | None = None) -> Describe:
    found = _read(source)
    if sobject and sobject.lower() != found.name.lower():
        raise UsageError(f"The describe is of {found.name}, and not of {sobject}.")
    return found


def _read(source: DescribeSource) -> Describe:
    """From a saved JSON file, as the API or the `sf` CLI gives it, or from the same in memory."""
    if isinstance(source, Describe):
        return source
    name, data = "That", getattr(source, "raw", source)
    try:
        if isinstance(source, str | os.PathLike):
            data = json.loads(small_text(name := os.fspath(source)))
        return Describe.model_validate(data.get("result", data) if isinstance(data, Mapping) else data)
    except ValidationError as error:
        raise UsageError(f"{name} is not an object's describe ({first_problem(error)}).") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not JSON ({error}).") from None
