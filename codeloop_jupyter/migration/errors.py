"""Errors about data."""

from ..errors import UsageError
from ..text import one_line


class DataError(UsageError):
    """A message that quotes data. `without_values` says the same to a model that may see none."""

    def __init__(self, message: str, quoted: str) -> None:
        super().__init__(f"{message} ({one_line(quoted, 300)})")
        self.without_values, self.quoted = message, quoted


class InvalidValueError(Exception):
    """Why one value cannot go into its field. The words follow the field's name, and never quote the value."""
