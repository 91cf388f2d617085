"""What Lightning web components, Aura components and Visualforce pages use."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..apex.model import Method
from ..apex.program import Program
from ..lwc.apex_calls import APEX_MODULES
from ..lwc.script import Import, Script
from ..lwc.template import Tag, read_template
from ..sources import Source
from .from_apex import use_names_in
from .graph import Component, Graph, Key, class_key

_AURA_MARKUP = (".cmp", ".app", ".evt", ".intf")
_OBJECT_ATTRIBUTES = ("object-api-name", "objectapiname", "standardcontroller")
_FIELD_PATH = re.compile(r"([A-Z]\w*)\.([A-Za-z][\w.]*)")


def page_of(location: Path) -> tuple[str, str] | None:
    """The kind and the name of the component that a file is part of."""
    if location.suffix in (".page", ".component"):
        return "page", location.stem
    folders = location.parts[-4:-1]
    for kind, endings in (("lwc", (".js", ".html")), ("aura", (".js", *_AURA_MARKUP))):
        if location.suffix in endings and kind in folders[:-1]:
            return kind, folders[folders.index(kind) + 1]
    return None


def add_page(graph: Graph, program: Program, kind: str, name: str, sources: list[Source]) -> None:
    main = next((source for source in sources if source.location.stem == name), sources[0])
    page_key = kind, name.lower()
    graph.components.setdefault(page_key, Component(kind, name, main.path))
    scripts = [source for source in sources if source.location.suffix == ".js"]
    markup = [source for source in sources if source.location.suffix != ".js"]
    controllers: list[str] = []
    # Markup first, as it names the controller whose methods the scripts call.
    for source in markup + scripts:
        file_key = "file", source.path
        graph.components[file_key] = Component(kind, name, source.path)
        graph.use(page_key, file_key, 1)
        reader = _FileReader(graph, program, file_key, kind, controllers)
        if source.location.suffix == ".js":
            reader.read_script(Script(source))
        else:
            reader.read_markup(source)


@dataclass
class _FileReader:
    """Adds to the graph what one file of a page or a component uses."""

    graph: Graph
    program: Program
    key: Key
    kind: str
    # The Apex controllers that the component's markup has named so far.
    controllers: list[str]

    def read_script(self, script: Script) -> None:
        line_at = script.source.line
        for imported in script.imports.values():
            self._import(imported, line_at(imported.node.start_byte))
        for node in script.nodes["string_fragment"]:
            self._string(script.text(node), line_at(node.start_byte))
        for node in script.nodes["property_identifier"]:
            use_names_in(script.text(node), self.key, line_at(node.start_byte), self.graph)

    def _import(self, imported: Import, line: int) -> None:
        name = imported.module.rpartition("/")[2]
        if imported.module.startswith(APEX_MODULES):
            class_name, _, method_name = name.rpartition(".")
            self._use_method(class_name, method_name, line)
        elif imported.module.startswith("@salesforce/schema/"):
            sobject, dot, path = name.partition(".")
            self.graph.use(self.key, self.graph.object(sobject), line)
            if dot:
                self.graph.use_path(self.key, sobject, path, line)
        elif imported.module.startswith("c/"):
            self.graph.use(self.key, ("lwc", name.lower()), line)

    def _string(self, text: str, line: int) -> None:
        field = _FIELD_PATH.fullmatch(text)
        if text.startswith("c."):  # Aura's name for a method of its controller.
            for controller in self.controllers:
                self._use_method(controller, text.removeprefix("c."), line)
        elif field:
            self.graph.use_path(self.key, field[1], field[2], line, certain=False)
        elif not text.startswith("@salesforce/"):
            use_names_in(text, self.key, line, self.graph)

    def read_markup(self, source: Source) -> None:
        graph = self.graph
        sobject = ""  # A field is taken to be of the last object that was named.
        for tag in read_template(source).tags:
            line = source.line(tag.at)
            self._use_component(tag.name, line)
            self._use_component(tag.attributes.get("extends", "").lower(), line)
            self._use_controllers(tag, line)
            named = _first_attribute(tag, _OBJECT_ATTRIBUTES)
            if named:
                sobject = named if named.isidentifier() else ""
                graph.use(self.key, graph.object(sobject), line)
            field = _first_attribute(tag, ("field-name", "fieldname"))
            if field.isidentifier():
                graph.use_path(self.key, sobject, field, line)
        for expression in re.finditer(r"\{[^{}\n]*\}", source.text):
            use_names_in(expression[0], self.key, source.line(expression.start()), graph)

    def _use_component(self, tag_name: str, line: int) -> None:
        """For `c-my-card` or `c:myCard`, and the same with the project's namespace."""
        namespace, *rest = re.split("[-:]", tag_name)
        if rest and namespace in ("c", self.program.namespace or "c"):
            kinds = ("page",) if self.kind == "page" else ("lwc", "aura")
            for kind in kinds:
                self.graph.use(self.key, (kind, "".join(rest)), line)

    def _use_controllers(self, tag: Tag, line: int) -> None:
        written = f"{tag.attributes.get('controller', '')} {tag.attributes.get('extensions', '')}"
        for name in re.findall(r"[\w.]+", written):
            self.controllers.append(name)
            for method in self._use_class(name, line):
                if self.kind == "page" and method.is_public:  # Visualforce can reach them all.
                    self.graph.use(self.key, method, line)

    def _use_method(self, class_name: str, method_name: str, line: int) -> None:
        for method in self._use_class(class_name, line):
            if method_name and method.name == method_name.lower():
                self.graph.use(self.key, method, line)

    def _use_class(self, name: str, line: int) -> list[Method]:
        """Note the use of a class, and give its own and its inherited methods."""
        owner = self.program.classes.get(name.lower().removeprefix(f"{self.program.namespace}."))
        if owner is None:
            return []
        self.graph.use(self.key, class_key(owner), line)
        return [method for each in self.program.lineage(owner) for method in each.methods]


def _first_attribute(tag: Tag, names: tuple[str, ...]) -> str:
    return next((tag.attributes[name] for name in names if tag.attributes.get(name)), "")
