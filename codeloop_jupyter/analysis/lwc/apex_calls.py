"""A component's imports of Apex, against the Apex itself."""

import difflib
from collections.abc import Iterator

from tree_sitter import Node

from ..apex.model import Method
from ..apex.program import Program
from ..findings import Finding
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
        # A name with a namespace is another package's, and a file that does not parse may hold the class.
        is_unread = any(file.source.location.stem.lower() == class_name for file in program.files)
        if program.files and "." not in class_name and not is_unread:
            reason = f"The project has no class {written.rpartition('.')[0]}."
            fix = "Mend the name, or retrieve the class if it is only in the org."
            yield script.finding("LwcApexMethodMissing", "medium", imported.node, reason, fix)
        return
    candidates = [m for holder in program.lineage(owner) for m in holder.methods if m.kind == "method"]
    named = [method for method in candidates if method.name == method_name]
    method = next((m for m in named if "auraenabled" in m.annotations and _is_callable(m)), None)
    if method:
        yield from _check_uses(script, name, method)
    elif named:
        reason = f"{named[0].label} is not a public static @AuraEnabled method."
        yield script.finding("LwcApexNotAuraEnabled", "high", imported.node, reason, "Make it one.")
    elif not owner.file.error:
        close = difflib.get_close_matches(written, [method.label for method in candidates], 1, 0.85)
        fix = f"Did you mean {close[0]}?" if close else "Add the method, or remove the import."
        yield script.finding("LwcApexMethodMissing", "high", imported.node, f"There is no method {written}.", fix)


def _is_callable(method: Method) -> bool:
    return "static" in method.modifiers and not {"public", "global", "webservice"}.isdisjoint(method.modifiers)


def _check_uses(script: Script, name: str, method: Method) -> Iterator[Finding]:
    given: list[Node] = []
    for wired in (member.decorators.get("wire", []) for member in script.members):
        if wired and script.text(wired[0]) == name:
            given += wired[1:2]
            if "cacheable=true" not in method.annotations["auraenabled"].replace("'", ""):
                reason = f"{method.label} is wired, but is not cacheable, so the wire fails."
                fix = "Write @AuraEnabled(cacheable=true) if it only reads. Else call it from a method."
                yield script.finding("LwcWireNotCacheable", "high", wired[0], reason, fix)
    for call in script.nodes["call_expression"]:
        if script.field(call, "function") == name and (arguments := call.child_by_field_name("arguments")):
            given += parts(arguments)[:1]
    known = [parameter.label for parameter in method.parameters]
    for entry in (entry for node in given if node.type == "object" for entry in parts(node)):
        key = (script.field(entry, "key") or script.text(entry)).strip("'\"")
        if key.isidentifier() and key not in known:
            reason = f"{method.label} has no parameter {key}, so the value is dropped. Letter case counts."
            fix = f"Its parameters are {', '.join(known)}." if known else "It takes no parameters."
            yield script.finding("LwcApexParameterUnknown", "medium", entry, reason, fix)
