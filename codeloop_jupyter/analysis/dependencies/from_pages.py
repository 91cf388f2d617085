"""What Lightning web components, Aura components and Visualforce pages use."""

import re
from pathlib import Path

from ..apex.program import Program
from ..lwc.apex_calls import APEX_MODULES
from ..lwc.script import Script
from ..lwc.template import read_template
from ..sources import Source
from .from_apex import use_names_in
from .graph import Component, Graph, Key

_AURA_MARKUP = (".cmp", ".app", ".evt", ".intf")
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
    first = min(sources, key=lambda source: source.location.stem != name)
    whole = kind, name.lower()
    graph.components.setdefault(whole, Component(kind, name, first.path))
    controllers: list[str] = []
    # Markup first, as it names the controller whose methods the scripts call.
    for source in sorted(sources, key=lambda source: source.location.suffix == ".js"):
        key = "file", source.path
        graph.components[key] = Component(kind, name, source.path)
        graph.use(whole, key, 1)
        if source.location.suffix == ".js":
            _add_script(graph, program, key, Script(source), controllers)
        else:
            controllers += _add_markup(graph, program, key, source, kind)


def _use_apex(graph: Graph, program: Program, key: Key, class_name: str, method: str | None, line: int) -> None:
    """With no method's name, all that a page can reach."""
    if owner := program.classes.get(class_name.lower().removeprefix(f"{program.namespace}.")):
        graph.use(key, ("class", owner.key), line)
        for each in (each for holder in program.lineage(owner) for each in holder.methods):
            if (
                not {"public", "global"}.isdisjoint(each.modifiers)
                if method is None
                else each.name == method.lower() != ""
            ):
                graph.use(key, each, line)


def _add_script(graph: Graph, program: Program, key: Key, script: Script, controllers: list[str]) -> None:
    line_of = script.source.line
    for imported in script.imports.values():
        line, name = line_of(imported.node.start_byte), imported.module.rpartition("/")[2]
        if imported.module.startswith(APEX_MODULES):
            _use_apex(graph, program, key, *name.rpartition(".")[::2], line)
        elif imported.module.startswith("@salesforce/schema/"):
            holder, dot, path = name.partition(".")
            graph.use(key, graph.object(holder), line)
            if dot:
                graph.use_path(key, holder, path, line)
        elif imported.module.startswith("c/"):
            graph.use(key, ("lwc", name.lower()), line)
    for node in script.nodes["string_fragment"]:
        text, line = script.text(node), line_of(node.start_byte)
        if text.startswith("c."):
            for controller in controllers:
                _use_apex(graph, program, key, controller, text[2:], line)
        elif field := _FIELD_PATH.fullmatch(text):
            graph.use_path(key, field[1], field[2], line, certain=False)
        elif not text.startswith("@salesforce/"):
            use_names_in(text, key, line, graph)
    for node in script.nodes["property_identifier"]:
        use_names_in(script.text(node), key, line_of(node.start_byte), graph)


def _add_markup(graph: Graph, program: Program, key: Key, source: Source, kind: str) -> list[str]:
    """Gives the Apex controllers that it names."""
    controllers, holder = [], ""
    for tag in read_template(source).tags:
        line, attributes = source.line(tag.at), tag.attributes
        for name in (tag.name, attributes.get("extends", "").lower()):
            if re.match(rf"(?:c|{re.escape(program.namespace or 'c')})[-:]", name):
                for other in ("page",) if kind == "page" else ("lwc", "aura"):
                    graph.use(key, (other, re.split("[-:]", name, maxsplit=1)[1].replace("-", "")), line)
        for name in re.findall(r"[\w.]+", f"{attributes.get('controller', '')} {attributes.get('extensions', '')}"):
            _use_apex(graph, program, key, name, None if kind == "page" else "", line)
            controllers.append(name)
        named = next(filter(None, map(attributes.get, ("object-api-name", "objectapiname", "standardcontroller"))), "")
        if named:
            holder = named if named.isidentifier() else ""
            graph.use(key, graph.object(holder), line)
        field = attributes.get("field-name") or attributes.get("fieldname") or ""
        if field.isidentifier():
            graph.use_path(key, holder, field, line)
    for match in re.finditer(r"\{[^{}\n]*\}", source.text):
        use_names_in(match[0], key, source.line(match.start()), graph)
    return controllers
