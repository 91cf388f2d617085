"""From a name or a path that a user gives, to the parts of the graph that it stands for."""

import difflib
import re
from dataclasses import dataclass

from ...errors import UsageError
from ..apex.model import Class, Method, Variable
from ..apex.program import Program
from .from_apex import class_key
from .graph import Graph, Key


@dataclass(frozen=True)
class Target:
    name: str
    keys: list[Key]
    # Keys of the same name, which may be another thing.
    namesakes: tuple[Key, ...] = ()
    # Methods that it overrides. Their callers are listed, but not followed: most reach other overrides.
    bases: tuple[Key, ...] = ()


def by_path(path: str, graph: Graph) -> Target:
    found = {key: each for key, each in graph.components.items() if each.path in (path, path.removesuffix("-meta.xml"))}
    if not found:  # Such as a component's style sheet.
        folder = path.rpartition("/")[0]
        found = {
            k: c for k, c in graph.components.items() if c.kind in ("lwc", "aura") and c.path.startswith(f"{folder}/")
        }
    if not found:
        raise UsageError(f"{path} is not Apex or metadata of the project's packages.")
    keys = list(found)
    fields = [key[1] for key in keys if isinstance(key, tuple) and key[0] == "field"]
    return Target(found[keys[0]].name, keys, tuple(graph.field("", name.partition(".")[2]) for name in fields))


def by_name(name: str, graph: Graph, program: Program) -> Target:
    written = name.strip().partition("(")[0]
    wanted = written.lower().removeprefix(f"{program.namespace}.")
    holder, _, member = wanted.rpartition(".")
    if owner := program.classes.get(wanted):
        return Target(owner.label, _all_of(owner, program))
    if owner := program.classes.get(holder):
        if owner.kind == "enum" and member in re.findall(
            r"\w+", owner.file.source.text[owner.at :].partition("}")[0].lower()
        ):
            return Target(owner.label, _all_of(owner, program))
        for declaring in program.lineage(owner):
            members: list[Method | Variable] = [*declaring.methods, *declaring.fields.values()]
            if own := [each for each in members if each.name == member]:
                # A call through an interface or a base class may be a call of this.
                bases = (base for base, overrides in program.overrides.items() if not set(own).isdisjoint(overrides))
                return Target(f"{owner.label}.{own[0].label.rpartition('.')[2]}", list(own), bases=tuple(bases))
    known = [key for key in (*graph.components, *graph.users) if isinstance(key, tuple)]
    if holder and (key := graph.field(holder, member)) in known:
        namesakes = (graph.field("", member),)
        return Target(graph.components[key].name if key in graph.components else written, [key], namesakes)
    if found := _object_or_field(wanted, written, graph, known):
        return found
    for owner in program.all_classes:
        if owner.kind == "trigger" and owner.key == wanted:
            return Target(owner.label, _all_of(owner, program))
    if keys := [key for key in graph.components if isinstance(key, tuple) and key[1] == wanted]:
        return Target(graph.components[keys[0]].name, list(keys))
    names = {each.name for each in graph.components.values()} | {m.label for m in program.methods if m.kind == "method"}
    spelled = {each.lower(): each for each in sorted(names)}
    close = difflib.get_close_matches(wanted, spelled, 1, 0.8)
    hint = f"Did you mean {spelled[close[0]]}?" if close else "Write Class, Class.method, Object or Object.Field."
    raise UsageError(f"Nothing in the project declares or uses {name}. {hint}")


def _all_of(owner: Class, program: Program) -> list[Key]:
    classes = [each for each in owner.file.classes if owner in (each, each.outer)]
    return [key for c in classes for key in (class_key(c), ("new", c.key), *c.methods, *c.fields.values())]


def _object_or_field(wanted: str, written: str, graph: Graph, known: list[tuple[str, str]]) -> Target | None:
    name = graph.plain(wanted)
    fields = list(dict.fromkeys(key for key in known if key[0] == "field"))
    of_object: list[Key] = [key for key in fields if key[1].startswith(f"{name}.")]
    named = [key for key in fields if key[1].endswith(f".{name}") and key[1][0] != "."]
    declared = [key for key in named if key in graph.components] or named
    is_used_as_object = any(use.certain for use in graph.users.get(graph.object(name), ()))
    if (
        graph.object(name) in graph.components
        or ((is_used_as_object or of_object) and not declared)
        or (is_used_as_object and of_object)
    ):
        component = graph.components.get(graph.object(name))
        return Target(component.name if component else written, [graph.object(name), *of_object])
    if len(declared) > 1:
        choices = sorted(graph.components[key].name if key in graph.components else key[1] for key in declared)
        raise UsageError(f"Several objects have a field {written}. Name one: {', '.join(choices[:8])}.")
    if declared:
        label = graph.components[declared[0]].name if declared[0] in graph.components else written
        return Target(label, [declared[0]], (graph.field("", name),))
    return None
