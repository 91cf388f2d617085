"""Reads a whole project into a graph."""

from collections import defaultdict

from ...errors import RefusedError
from ..apex.loading import load
from ..apex.program import Program
from ..sources import Project, Scope, Source
from ..xml import XmlError, parse_xml
from .from_apex import add_apex
from .from_metadata import add_metadata, kind_of, note_relationship, pieces
from .from_pages import add_page, page_of
from .graph import Component, Graph


def build(project: Project, scope: Scope) -> tuple[Graph, Program]:
    graph, locations = Graph(project.namespace), project.files(scope)
    program = Program(load(locations, scope), project.namespace)
    graph.unread += [
        f"{file.source.path}: {file.error[1].removesuffix(' here')}" for file in program.files if file.error
    ]
    pages: dict[tuple[str, str], list[Source]] = defaultdict(list)
    metadata = []
    for location in locations:
        try:
            if page := page_of(location):
                pages[page].append(scope.read(location))
            # A README.md is no custom metadata, but a record of the Metadata API's format has that ending too.
            elif kind_of(location) and (location.suffix != ".md" or location.parent.name == "customMetadata"):
                root, path = parse_xml(scope.read(location).text), scope.shown(location)
                metadata += [
                    (Component(kind, name, path), holder, xml) for kind, holder, name, xml in pieces(location, root)
                ]
        except (RefusedError, XmlError) as error:
            graph.unread.append(f"{scope.shown(location)}: {error}")
    for component, holder, xml in metadata:
        if component.kind == "field":
            note_relationship(graph, holder, component.name, xml)
    for component, holder, xml in metadata:
        add_metadata(graph, program, component, holder, xml)
    for (kind, name), sources in pages.items():
        scope.check_stop()
        add_page(graph, program, kind, name, sources)
    add_apex(graph, program)
    return graph, program
