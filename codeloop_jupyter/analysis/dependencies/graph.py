"""What uses what in a project, down to methods and fields."""

from collections import defaultdict
from dataclasses import dataclass

from ..apex.model import Class, Method, Variable

# Apex members stand for themselves. All else is a kind and a name in lower case, such as ("field", "account.name").
Key = Method | Variable | tuple[str, str]


def class_key(owner: Class) -> Key:
    if owner.kind == "trigger":
        return "trigger", owner.key
    return "class", owner.key


def instance_key(owner: Class) -> Key:
    """The making of an instance of a class."""
    return "new", owner.key


def keys_of(owner: Class) -> list[Key]:
    """Of a class and all its members, without its inner classes."""
    return [class_key(owner), instance_key(owner), *owner.methods, *owner.fields.values()]


@dataclass(frozen=True)
class Component:
    """What a user thinks of as one thing, such as a class, a field or a flow. It may have many keys."""

    kind: str
    name: str
    path: str


@dataclass(frozen=True, slots=True)
class Use:
    """An edge of the graph: what uses something, and on which line."""

    user: Key
    line: int
    # False where only a name matches: in a string, or on a record whose type is not known.
    certain: bool


class Graph:
    """The users of each key, and the component that each key is part of."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self.users: dict[Key, list[Use]] = defaultdict(list)
        self.components: dict[Key, Component] = {}
        # By object and relationship name, the object that it leads to.
        self.relationships: dict[tuple[str, str], str] = {}
        self.unread: list[str] = []

    def name_of(self, key: Key, default: str) -> str:
        """A component's own spelling, where the project declares it."""
        if key in self.components:
            return self.components[key].name
        return default

    def use(self, user: Key, used: Key, line: int, *, certain: bool = True) -> None:
        if user != used:
            self.users[used].append(Use(user, line, certain))

    def normalised(self, name: str) -> str:
        """In lower case, and without the project's own namespace."""
        name = name.lower()
        if self._namespace and name.count("__") > 1:
            return name.removeprefix(f"{self._namespace}__")
        return name

    def object(self, name: str) -> Key:
        return "object", self.normalised(name)

    def field(self, sobject: str, name: str) -> tuple[str, str]:
        """With no object, a field of that name on an object that is not known."""
        return "field", f"{self.normalised(sobject)}.{self.normalised(name)}"

    def save(self, name: str, verb: str) -> Key:
        """What happens when a record is written: triggers, flows and validation rules."""
        return verb, self.normalised(name)

    def related(self, sobject: str, relationship: str) -> str:
        """The object at the other end of a relationship. Empty where it is not known."""
        sobject = self.normalised(sobject)
        relationship = self.normalised(relationship)
        if (sobject, relationship) in self.relationships:
            return self.relationships[sobject, relationship]
        if relationship == "parent":
            return sobject
        return _STANDARD_RELATIONSHIPS.get(relationship, "")

    def use_path(self, user: Key, sobject: str, path: str, line: int, *, certain: bool = True) -> None:
        """Note each field on a path such as `Account.Region__r.Name`."""
        *relationships, field = path.lower().split(".")
        if relationships and self.normalised(relationships[0]) == self.normalised(sobject):
            del relationships[0]
        for relationship in relationships:
            self._use_field(user, sobject, lookup_field(relationship), line, certain)
            sobject = self.related(sobject, relationship)
        self._use_field(user, sobject, field, line, certain)

    def _use_field(self, user: Key, sobject: str, field: str, line: int, certain: bool) -> None:
        if sobject:
            self.use(user, self.field(sobject, field), line, certain=certain)
        elif field.endswith("__c"):  # A standard name, on an object that is not known, says too little.
            self.use(user, self.field("", field), line, certain=False)


def lookup_field(relationship: str) -> str:
    """`region__c` for `region__r`, and `accountid` for `account`."""
    if relationship.endswith("__r"):
        return relationship.removesuffix("__r") + "__c"
    return f"{relationship}id"


_STANDARD_RELATIONSHIPS = {
    **{name: name for name in ("account", "contact", "opportunity", "case", "lead", "campaign", "user", "order")},
    **{name: name for name in ("asset", "contract", "product2", "recordtype", "profile", "quote")},
    **dict.fromkeys(("owner", "createdby", "lastmodifiedby", "manager"), "user"),
    **{f"{name}s": name for name in ("contact", "case", "task", "event", "order", "asset", "opportunitylineitem")},
    "opportunities": "opportunity",
    "opportunitycontactroles": "opportunitycontactrole",
}
