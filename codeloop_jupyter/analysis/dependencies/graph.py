"""What uses what in a project, down to methods and fields."""

from collections import defaultdict
from dataclasses import dataclass

from ..apex.model import Method, Variable

# Apex members stand for themselves. All else is a kind and a name in lower case, such as ("field", "account.name").
Key = Method | Variable | tuple[str, str]


@dataclass(frozen=True)
class Component:
    kind: str
    name: str
    path: str


@dataclass(frozen=True, slots=True)
class Use:
    user: Key
    line: int
    # False where only a name matches: in a string, or on a record whose type is not known.
    certain: bool


class Graph:
    def __init__(self, namespace: str) -> None:
        self._prefix = f"{namespace}__" if namespace else "\0"
        self.users: dict[Key, list[Use]] = defaultdict(list)
        self.components: dict[Key, Component] = {}
        # By object and relationship name, the object that it leads to.
        self.relationships: dict[tuple[str, str], str] = {}
        self.unread: list[str] = []

    def use(self, user: Key, used: Key, line: int, *, certain: bool = True) -> None:
        if user != used:
            self.users[used].append(Use(user, line, certain))

    def plain(self, name: str) -> str:
        """In lower case, and without the project's own namespace."""
        name = name.lower()
        return name.removeprefix(self._prefix) if name.count("__") > 1 else name

    def object(self, name: str) -> Key:
        return "object", self.plain(name)

    def field(self, holder: str, name: str) -> tuple[str, str]:
        """With an empty holder, a field of that name on an object that is not known."""
        return "field", f"{self.plain(holder)}.{self.plain(name)}"

    def saving(self, name: str, verb: str) -> Key:
        """What happens when a record is written: triggers, flows and validation rules."""
        return verb, self.plain(name)

    def related(self, holder: str, name: str) -> str:
        """The object at the other end of a relationship. Empty where it is not known."""
        holder, name = self.plain(holder), self.plain(name)
        return self.relationships.get((holder, name)) or (holder if name == "parent" else _STANDARD.get(name, ""))

    def use_path(self, user: Key, holder: str, path: str, line: int, *, certain: bool = True) -> None:
        """Notes each field on a path such as `Account.Region__r.Name`."""
        *links, last = path.lower().split(".")
        if links and self.plain(links[0]) == self.plain(holder):
            links = links[1:]
        for name in (*links, last):
            field = name if name is last else name[:-1] + "c" if name.endswith("__r") else f"{name}id"
            if holder or field.endswith("__c"):
                self.use(user, self.field(holder, field), line, certain=certain and bool(holder))
            holder = self.related(holder, name)


_STANDARD = {
    **{name: name for name in ("account", "contact", "opportunity", "case", "lead", "campaign", "user", "order")},
    **{name: name for name in ("asset", "contract", "product2", "recordtype", "profile", "quote")},
    **dict.fromkeys(("owner", "createdby", "lastmodifiedby", "manager"), "user"),
    **{f"{name}s": name for name in ("contact", "case", "task", "event", "order", "asset", "opportunitylineitem")},
    "opportunities": "opportunity",
    "opportunitycontactroles": "opportunitycontactrole",
}
