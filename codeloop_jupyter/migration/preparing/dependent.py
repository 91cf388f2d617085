"""Picklists whose choices depend on another field of the record."""

from collections import defaultdict

from ..describe import Describe, OrgField
from .values import Value


class Dependency:
    def __init__(self, field: OrgField, controller: OrgField) -> None:
        self._restricted, self._multiple = field.restricted_picklist, field.type == "multipicklist"
        self.controller = controller.name
        listed = [choice.value for choice in controller.picklist_values or ()]
        # One value may be listed twice, as a state's code is for two countries.
        self._allowed: dict[str, set[str]] = defaultdict(set)
        for choice in field.choices:
            for place, controlling in enumerate(["false", "true"] if controller.type == "boolean" else listed):
                if choice.is_valid_for(place):
                    self._allowed[controlling].add(choice.value)

    def checked(self, value: Value, controlling: Value | None) -> Value:
        if not value.text or value.problem:
            return value
        # A default, or the value that the org has, may stand in for a blank.
        if not controlling or not controlling.text or controlling.problem:
            return value._replace(remark=f"depends on {self.controller}, which is not given, and so was not checked")
        if self._allowed.get(controlling.text, set()).issuperset(
            value.text.split(";") if self._multiple else [value.text]
        ):
            return value
        words = f"is not a choice for the row's {self.controller}"
        # The API holds only a restricted picklist to its choices.
        return (
            value._replace(problem=words)
            if self._restricted
            else value._replace(remark=f"{words}, and is stored anyway")
        )


def dependencies(describe: Describe, names: list[str]) -> list[tuple[int, int | None, Dependency]]:
    """Each with its place among `names`, and that of its controlling field."""
    fields = [describe.field(name) for name in names]
    places = {field.name: place for place, field in enumerate(fields)}
    known = {field.name: field for field in describe.fields}
    return [
        (place, places.get(controller.name), Dependency(field, controller))
        for place, field in enumerate(fields)
        if (controller := known.get(field.controller_name or "")) and any(c.valid_for for c in field.choices)
    ]
