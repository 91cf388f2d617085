"""Finds out how a column is written, such as day first or month first, from its own values."""

from collections.abc import Sequence

from ..errors import DataError


class Evidence:
    """A value that can be read in only one form proves that form."""

    def __init__(self) -> None:
        # By form, the first value that proves it.
        self.proofs: dict[str, str] = {}
        # The first value that can be read in several.
        self.ambiguous_value = ""

    def add(self, value: str, possible_forms: Sequence[str]) -> None:
        if len(possible_forms) == 1:
            self.proofs.setdefault(possible_forms[0], value)
        elif possible_forms and not self.ambiguous_value:
            self.ambiguous_value = value

    def conclude(self, *, mixed: str, ambiguous: str, cure: str) -> str | None:
        """The form that is proven. None where the form makes no difference. The arguments word the errors."""
        if len(self.proofs) > 1:
            raise DataError(f"{mixed}. {cure}", " and ".join(self.proofs.values()))
        if self.ambiguous_value and not self.proofs:
            raise DataError(f"{ambiguous}. {cure}", self.ambiguous_value)
        return next(iter(self.proofs), None)
