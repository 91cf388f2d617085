"""A component's imports of Apex, against the Apex itself."""

from collections.abc import Iterator

from tree_sitter import Node

from ..apex.model import Class, Method
from ..apex.program import Program
from ..findings import Finding
from ..spelling import closest
from ..trees import parts
from .bundle import Bundle
from .script import Import, Script

APEX_MODULES = ("@salesforce/apex/", "@salesforce/apexContinuation/")


def check(bundle: Bundle, program: Program) -> Iterator[Finding]:
    for script in bundle.scripts:
        for name, imported in script.imports.items():
            if imported.module.startswith(APEX_MODULES):
                yield from _check_import(script, name, imported, program)


def _check_import(script: Script, name: str, imported: Import, program: Program) -> Iterator[Finding]:
    written = imported.module.rpartition("/")[2]
    class_name, _, method_name = written.lower().removeprefix(f"{program.namespace}.").rpartition(".")
    owner = program.classes.get(class_name)
    if owner is None:
        if _is_certainly_missing(class_name, program):
            reason = f"The project has no class {written.rpartition('.')[0]}."
            fix = "Mend the name, or retrieve the class if it is only in the org."
            yield script.finding("LwcApexMethodMissing", "medium", imported.node, reason, fix)
        return
    methods = _methods_of(owner, program)
    overloads = [method for method in methods if method.name == method_name]
    importable = [method for method in overloads if _is_importable(method)]
    if importable:
        yield from _check_wires(script, name, importable[0])
        yield from _check_parameters(script, name, importable[0])
    elif overloads:
        reason = f"{overloads[0].label} is not a public static @AuraEnabled method."
        yield script.finding("LwcApexNotAuraEnabled", "high", imported.node, reason, "Make it one.")
    elif not owner.file.error:
        suggestion = closest(written, [method.label for method in methods], 0.85)
        fix = f"Did you mean {suggestion}?" if suggestion else "Add the method, or remove the import."
        yield script.finding("LwcApexMethodMissing", "high", imported.node, f"There is no method {written}.", fix)


def _is_certainly_missing(class_name: str, program: Program) -> bool:
    """A name with a namespace is another package's, and a file that does not parse may hold the class."""
    has_a_file = any(file.source.location.stem.lower() == class_name for file in program.files)
    return bool(program.files) and "." not in class_name and not has_a_file


def _methods_of(owner: Class, program: Program) -> list[Method]:
    return [method for each in program.lineage(owner) for method in each.methods if method.kind == "method"]


def _is_importable(method: Method) -> bool:
    is_visible = method.is_public or "webservice" in method.modifiers
    return "auraenabled" in method.annotations and method.is_static and is_visible


def _check_wires(script: Script, name: str, method: Method) -> Iterator[Finding]:
    if "cacheable=true" in method.annotations["auraenabled"].replace("'", ""):
        return
    for member in script.members:
        if member.wire_adapter and script.text(member.wire_adapter) == name:
            reason = f"{method.label} is wired, but is not cacheable, so the wire fails."
            fix = "Write @AuraEnabled(cacheable=true) if it only reads. Else call it from a method."
            yield script.finding("LwcWireNotCacheable", "high", member.wire_adapter, reason, fix)


def _check_parameters(script: Script, name: str, method: Method) -> Iterator[Finding]:
    known = [parameter.label for parameter in method.parameters]
    fix = f"Its parameters are {', '.join(known)}." if known else "It takes no parameters."
    for argument in _arguments_given(script, name):
        if argument.type != "object":
            continue
        for entry in parts(argument):
            key = (script.field(entry, "key") or script.text(entry)).strip("'\"")
            if key.isidentifier() and key not in known:
                reason = f"{method.label} has no parameter {key}, so the value is dropped. Letter case counts."
                yield script.finding("LwcApexParameterUnknown", "medium", entry, reason, fix)


def _arguments_given(script: Script, name: str) -> Iterator[Node]:
    """What each wire and each call passes to an imported method."""
    for member in script.members:
        if member.wire_options and script.text(member.wire_adapter) == name:
            yield member.wire_options
    for call in script.calls_of(name):
        yield from parts(call.child_by_field_name("arguments"))[:1]
