"""Picklists whose choices depend on another field of the record."""

from collections import defaultdict

from ..describe import Describe, OrgField
from .values import Value


def _allowed_choices(field: OrgField, controller: OrgField) -> dict[str, set[str]]:
    """By the controlling field's value."""
    if controller.type == "boolean":
        controlling_values = ["false", "true"]
    else:
        controlling_values = [choice.value for choice in controller.picklist_values or ()]
    allowed: dict[str, set[str]] = defaultdict(set)
    # One value may be listed twice, as a state's code is for two countries.
    for choice in field.choices:
        for place, controlling in enumerate(controlling_values):
            if choice.is_valid_for(place):
                allowed[controlling].add(choice.value)
    return allowed


class DependentPicklist:
    """Checks one field of a row against the field that controls it. `names` are the row's fields."""

    def __init__(self, field: OrgField, controller: OrgField, names: list[str]) -> None:
        self._field = field
        self._controller = controller.name
        self._allowed = _allowed_choices(field, controller)
        self.place = names.index(field.name)
        self._controller_place = names.index(controller.name) if controller.name in names else None

    def checked(self, row: list[Value]) -> Value:
        """The field's value, with a remark or a problem where one is due."""
        value = row[self.place]
        if not value.text or value.problem:
            return value
        controlling = Value("") if self._controller_place is None else row[self._controller_place]
        # A default, or the value that the org has, may stand in for a blank.
        if not controlling.text or controlling.problem:
            return value._replace(remark=f"depends on {self._controller}, which is not given, and so was not checked")
        chosen = value.text.split(";") if self._field.type == "multipicklist" else [value.text]
        if self._allowed.get(controlling.text, set()).issuperset(chosen):
            return value
        words = f"is not a choice for the row's {self._controller}"
        # The API holds only a restricted picklist to its choices.
        if self._field.restricted_picklist:
            return value._replace(problem=words)
        return value._replace(remark=f"{words}, and is stored anyway")


def dependent_picklists(describe: Describe, mapped: list[str]) -> list[DependentPicklist]:
    fields = [describe.field(name) for name in mapped]
    names = [field.name for field in fields]
    all_fields = {field.name: field for field in describe.fields}
    return [
        DependentPicklist(field, all_fields[field.controller_name], names)
        for field in fields
        if field.controller_name in all_fields and any(choice.valid_for for choice in field.choices)
    ]
