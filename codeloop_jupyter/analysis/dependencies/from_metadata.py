"""What flows, layouts, rules, permissions and other XML metadata use."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..apex.program import Program
from ..xml import Element
from .from_apex import use_names_in
from .graph import Component, Graph, Key

# By a file's ending, without `-meta.xml`.
KINDS = {
    "field": "field",
    "object": "object",
    "flow": "flow",
    "layout": "layout",
    "validationrule": "validation rule",
    "permissionset": "permission set",
    "profile": "profile",
    "flexipage": "lightning page",
    "listview": "list view",
    "fieldset": "field set",
    "compactlayout": "compact layout",
    "recordtype": "record type",
    "quickaction": "quick action",
    "workflow": "workflow",
    "md": "custom metadata",
}
_PARTS_OF_AN_OBJECT = {
    "fields": "field",
    "validationRules": "validation rule",
    "listViews": "list view",
    "fieldSets": "field set",
    "compactLayouts": "compact layout",
    "recordTypes": "record type",
}
_FIELD_TAGS = {"field", "fields", "columns", "picklist", "queriedFields", "sortField", "displayField"}
_WHOLE_PATH_TAGS = {"summarizedField", "summaryForeignKey"}
_FORMULA_TAGS = {"formula", "errorConditionFormula", "errorDisplayField"}
_OBJECT_TAGS = ("object", "objectType", "sobjectType", "targetObject", "referenceTo", "relatedList")
_FLOW_EVENTS = {
    "Create": ("insert",),
    "Update": ("update",),
    "CreateAndUpdate": ("insert", "update"),
    "Delete": ("delete",),
}
_FLOW_WRITES = {"recordCreates": "insert", "recordUpdates": "update", "recordDeletes": "delete"}
_PATH = re.compile(r"(?<![\w$.])\$?[A-Za-z]\w*(?:\.[A-Za-z]\w*)*(?![\w.]|\s*\()")
_QUOTED = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'")


def kind_of(location: Path) -> str:
    return KINDS.get(location.name.removesuffix("-meta.xml").rpartition(".")[2].lower(), "")


def pieces(location: Path, root: Element) -> Iterator[tuple[str, str, str, Element]]:
    """Each component in a file: its kind, the object that it is of, its name and its XML."""
    kind, name = kind_of(location), location.name.removesuffix("-meta.xml").rpartition(".")[0]
    if kind in _PARTS_OF_AN_OBJECT.values():
        yield kind, location.parent.parent.name, f"{location.parent.parent.name}.{name}", root
    elif kind == "object":  # In the Metadata API's format, one file holds all of an object.
        yield (
            kind,
            name,
            name,
            Element("", root.line, children=[c for c in root.children if c.tag not in _PARTS_OF_AN_OBJECT]),
        )
        for child in (child for child in root.children if child.tag in _PARTS_OF_AN_OBJECT):
            yield _PARTS_OF_AN_OBJECT[child.tag], name, f"{name}.{child.value('fullName')}", child
    elif kind in ("layout", "workflow") or (kind == "quick action" and "." in name):
        yield kind, re.split(r"[-.]", name)[0], name, root
    else:
        yield kind, root.value("sobjectType"), name, root


def note_relationship(graph: Graph, holder: str, name: str, field: Element) -> None:
    if parent := graph.plain(field.value("referenceTo")):
        graph.relationships[graph.plain(holder), graph.plain(name.rpartition(".")[2])[:-1] + "r"] = parent
        graph.relationships[parent, f"{field.value('relationshipName').lower()}__r"] = graph.plain(holder)


def add_metadata(graph: Graph, program: Program, component: Component, holder: str, root: Element) -> None:
    kind, name = component.kind, component.name
    key = graph.field(holder, name.rpartition(".")[2]) if kind == "field" else (kind, graph.plain(name))
    graph.components.setdefault(key, component)
    if holder and kind not in ("object", "field"):
        graph.use(key, graph.object(holder), root.line)
    if kind == "validation rule" and root.value("active").lower() != "false":
        for verb in ("insert", "update"):
            graph.use(graph.saving(holder, verb), key, root.line)
    reader = _Reader(graph, program, key, _flow_records(root) if kind == "flow" else {})
    reader.read(root, holder or reader.records.get("$record", ""))


def _flow_records(flow: Element) -> dict[str, str]:
    """The object of each of a flow's record variables and elements."""
    records = {c.value("name").lower(): c.value("objectType") or c.value("object") for c in flow.children}
    for start in flow.all("start"):
        records["$record"] = records["$record__prior"] = start.value("object")
    for loop in flow.all("loops"):
        records[loop.value("name").lower()] = records.get(loop.value("collectionReference").lower(), "")
    return records | {"$user": "User"}


class _Reader:
    def __init__(self, graph: Graph, program: Program, key: Key, records: dict[str, str]) -> None:
        self.graph, self.program, self.key, self.records = graph, program, key, records

    def read(self, element: Element, holder: str) -> None:
        graph = self.graph
        if related := element.value("relatedList"):
            listed, dot, _ = related.partition(".")
            holder = listed if dot else re.sub(r"^Related(\w+)List$", r"\1", related)
        written = self.records.get(element.value("inputReference").lower(), "")
        holder = element.value("object") or element.value("targetObject") or written or holder
        if element.tag == "start":
            for verb in _FLOW_EVENTS.get(element.value("recordTriggerType"), ()):
                graph.use(graph.saving(holder, verb), self.key, element.line)
        elif element.tag in _FLOW_WRITES:
            graph.use(self.key, graph.saving(holder, _FLOW_WRITES[element.tag]), element.line)
        elif element.tag == "actionCalls" and element.value("actionType") == "apex":
            self._use_class(element.value("actionName"), element.all("actionType")[0].line, invoked=True)
        for child in element.children:
            if child.children:
                self.read(child, holder)
            elif child.text:
                self._leaf(child.tag, child.text, child.line, holder)

    def _leaf(self, tag: str, text: str, line: int, holder: str) -> None:
        graph, key = self.graph, self.key
        if tag in _OBJECT_TAGS:
            name, dot, lookup = text.partition(".")
            graph.use(key, graph.object(name), line)
            if dot:
                graph.use_path(key, name, lookup, line)
        elif tag in _FIELD_TAGS or tag in _WHOLE_PATH_TAGS:
            first, dot, rest = text.partition(".")
            is_whole = dot and not first.lower().endswith("__r") and (not holder or not graph.related(holder, first))
            graph.use_path(key, *((first, rest) if is_whole or tag in _WHOLE_PATH_TAGS else (holder, text)), line)
        elif tag in _FORMULA_TAGS:
            for path in _PATH.findall(_QUOTED.sub(" ", text)):
                scope, _, rest = path.partition(".")
                if scope in ("$Setup", "$User"):
                    owner, field = rest.partition(".")[::2] if scope == "$Setup" else ("User", rest)
                    graph.use_path(key, owner, field, line)
                elif scope[0] != "$":
                    graph.use_path(key, holder, path, line)
        elif tag == "apexClass":
            self._use_class(text, line)
        elif tag in ("flowName", "flow", "apexPage", "page"):
            graph.use(key, ("flow" if tag.startswith("flow") else "page", text.lower()), line)
        elif tag in ("componentName", "extensionName", "lightningComponent", "lightningWebComponent"):
            for kind in ("lwc", "aura"):
                graph.use(key, (kind, text.rpartition(":")[2].lower()), line)
        elif tag == "fieldItem" or (tag == "leftValue" and text.startswith("{!Record.")):
            graph.use_path(key, holder, text.strip("{!}").removeprefix("Record."), line)
        elif self.records:
            self._flow_text(tag, text, line)
        elif tag == "value":  # Frameworks name their classes and fields in custom metadata.
            self._use_class(text, line, certain=False)
            use_names_in(text, key, line, graph)

    def _flow_text(self, tag: str, text: str, line: int) -> None:
        for path in [text] if tag.endswith("Reference") else re.findall(r"\{!([\w$.]+)\}", text):
            record, dot, rest = path.partition(".")
            if dot:
                self.graph.use_path(self.key, self.records.get(record.lower(), ""), rest, line)

    def _use_class(self, name: str, line: int, *, invoked: bool = False, certain: bool = True) -> None:
        if owner := self.program.classes.get(name.lower().removeprefix(f"{self.program.namespace}__")):
            self.graph.use(self.key, ("class", owner.key), line, certain=certain)
            for method in (method for method in owner.methods if invoked and "invocablemethod" in method.annotations):
                self.graph.use(self.key, method, line)
