"""The order in which several objects are loaded."""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from ...errors import UsageError
from ...report import Page, Report
from . import MappingSource, read_mapping


@dataclass(repr=False)
class LoadOrder(Report):
    """What `load_order` returns."""

    objects: list[str]
    # Fields, as Object.Field, that are set once their parents exist.
    second_pass: list[str]
    # Those of them whose mapping still lacks `later: true`.
    to_defer: list[str]

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def page(self, values: bool = True) -> Page:
        page = Page("Load order")
        steps = [(name, "records") for name in self.objects] + [(name, "second pass") for name in self.second_pass]
        page.add_table("", ("Step", "Load", "As"), ((number, *step) for number, step in enumerate(steps, 1)), 500)
        for field in self.to_defer:
            page.add_line(
                f"{field} closes a circle. Add `later: true` to its lookup, and load it again at the end.", "warning"
            )
        return page


def load_order(*mappings: MappingSource) -> LoadOrder:
    """Parents first. A circle of lookups is broken at one that is not required."""
    found = [read_mapping(mapping) for mapping in mappings]
    names = {mapping.object.lower(): mapping.object for mapping in found}
    later: list[str] = []
    to_defer: list[str] = []
    # By child and parent: the fields that link them, and whether each is required.
    links: dict[tuple[str, str], dict[str, bool]] = {}
    for mapping in found:
        child = names[mapping.object.lower()]
        for name, rule in mapping.fields.items():
            if mapping.is_deferred(name):
                later.append(f"{child}.{name}")
            elif rule.lookup and (parent := names.get(rule.lookup.object.lower())):
                links.setdefault((child, parent), {})[f"{child}.{name}"] = rule.required
    while True:
        graph = {name: [parent for child, parent in links if child == name] for name in names.values()}
        try:
            return LoadOrder(list(TopologicalSorter(graph).static_order()), later + to_defer, to_defer)
        except CycleError as error:
            circle = [(child, parent) for parent, child in pairwise(error.args[1])]
            if not (optional := [link for link in circle if not any(links[link].values())]):
                fields = ", ".join(field for link in circle for field in links[link])
                raise UsageError(f"No order can load these required lookups, which form a circle: {fields}.") from None
            # The user's own order says which object they think of as the parent.
            to_defer += links.pop(min(optional, key=lambda link: list(graph).index(link[0])))
