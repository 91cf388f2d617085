"""Errors about data."""

from pydantic import ValidationError

from ..errors import UsageError
from ..text import one_line

_PLAINER_MESSAGES = {
    "extra_forbidden": "is not known here",
    "string_pattern_mismatch": "is not an API name",
    "model_type": "should have keys below it",
    "missing": "is missing",
}


class DataError(UsageError):
    """A message that quotes data. `without_values` says the same to a model that may see none."""

    def __init__(self, message: str, quoted: str) -> None:
        super().__init__(f"{message} ({one_line(quoted, 300)})")
        self.without_values = message
        self.quoted = quoted


class InvalidValueError(Exception):
    """Why one value cannot go into its field. The words follow the field's name, and never quote the value."""


def first_problem(error: ValidationError) -> str:
    """As in "fields.Name.colum: is not known here"."""
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    message = _PLAINER_MESSAGES.get(problem["type"], problem["msg"]).removeprefix("Value error, ")
    return f"{where}: {message}".lstrip(": ")
