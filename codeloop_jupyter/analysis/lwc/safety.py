"""Writes to @api properties, raw HTML, and server errors that nobody sees."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from ..findings import Finding, Severity
from ..trees import parts
from .apex_calls import APEX_MODULES
from .bundle import Bundle
from .script import Member, Script

_RECORD_WRITES = {"createRecord", "updateRecord", "deleteRecord"}
_FUNCTIONS = {"method_definition", "arrow_function", "function_expression", "function_declaration"}
_SHOW_IT = "Catch the error, and show it to the user."


def check(bundle: Bundle) -> Iterator[Finding]:
    for script in bundle.scripts:
        yield from _api_writes(script, bundle)
        yield from _raw_html(script)
        yield from _unhandled_calls(script)
        for member in script.members:
            yield from _unhandled_wire(script, member, bundle)


def _api_writes(script: Script, bundle: Bundle) -> Iterator[Finding]:
    public = {m.name for m in script.members if "api" in m.decorators and m.node.type == "field_definition"}
    # A flow reads a screen's outputs from its @api properties.
    is_in_flow = bundle.metadata is not None and "lightning__FlowScreen" in bundle.metadata.text
    for node, target in script.writes:
        if (name := script.own_property(target)) in public and not is_in_flow:
            reason = f"{name} belongs to the parent, which will not see this change and may overwrite it."
            fix = "Keep a private copy, or send an event to the parent."
            yield script.finding("LwcApiReassignment", "low", node, reason, fix)


def _raw_html(script: Script) -> Iterator[Finding]:
    uses = [
        (n, parts(n)[-1])
        for n, target in script.writes
        if script.field(target, "property") in ("innerHTML", "outerHTML")
    ]
    for call in script.nodes["call_expression"]:
        if script.field(call, "function").endswith(".insertAdjacentHTML"):
            uses += [(call, value) for value in parts(parts(call)[-1])[1:2]]
    for node, value in uses:
        if len(script.text(value)) > 2 or value.type == "identifier":
            is_constant = value.type in ("string", "template_string") and "${" not in script.text(value)
            reason = "Text that is set as HTML can carry script, and the template does not manage it."
            fix = "Bind it in the template, set textContent, or use lightning-formatted-rich-text."
            yield script.finding("LwcInnerHtml", "low" if is_constant else "high", node, reason, fix)


def _unhandled_calls(script: Script) -> Iterator[Finding]:
    remote = {
        name
        for name, imported in script.imports.items()
        if imported.module.startswith(APEX_MODULES)
        or (imported.module == "lightning/uiRecordApi" and imported.exported in _RECORD_WRITES)
    }
    for call in script.nodes["call_expression"]:
        if (name := script.field(call, "function")) in remote and _is_dropped(call, script, frozenset()):
            reason = f"If {name} fails, nothing handles the error."
            yield script.finding("LwcUnhandledError", "medium", call, reason, _SHOW_IT)


def _is_dropped(promise: Node, script: Script, seen: frozenset[str]) -> bool:
    """Whether a promise's failure certainly reaches no handler. One that is stored or handed on may."""
    while parent := promise.parent:
        link = script.field(parent, "property") if parent.type == "member_expression" else ""
        if link in ("then", "finally") and parent.parent:
            promise = parent.parent
            if link == "then" and len(parts(parts(promise)[-1])) > 1:
                return False
        elif (
            parent.type == "array" and parent.parent and script.field(parent.parent.parent, "function") == "Promise.all"
        ):
            promise = parent.parent.parent or parent
        elif parent.type == "parenthesized_expression":
            promise = parent
        elif parent.type in ("await_expression", "return_statement"):
            return _escapes(parent, script, seen)
        else:
            return parent.type == "expression_statement"
    return False


def _escapes(node: Node, script: Script, seen: frozenset[str]) -> bool:
    """Whether an error leaves a method, and then all that call it."""
    can_be_caught = node.type == "await_expression"
    while (parent := node.parent) and parent.type not in _FUNCTIONS:
        is_tried = parent.type == "try_statement" and node == parent.child_by_field_name("body")
        if can_be_caught and is_tried and parent.child_by_field_name("handler"):
            return False
        node = parent
    member = next((m for m in script.members if parent in (m.node, m.node.child_by_field_name("value"))), None)
    # The callers of a plain class, or of an @api method, are in other files.
    if member is None or not script.ancestors or "api" in member.decorators or member.name in seen:
        return False
    calls = [
        call for call in script.nodes["call_expression"] if script.field(call, "function") == f"this.{member.name}"
    ]
    return not calls or any(_is_dropped(call, script, seen | {member.name}) for call in calls)


def _unhandled_wire(script: Script, member: Member, bundle: Bundle) -> Iterator[Finding]:
    wired = member.decorators.get("wire")
    adapter = script.imports.get(script.text(wired[0])) if wired else None
    if adapter is None or not adapter.module.startswith((*APEX_MODULES, "lightning/ui")):
        return
    if parameters := member.node.child_by_field_name("parameters"):
        first = next(iter(parts(parameters)), None)
        holder = script.text(first) if first and first.type == "identifier" else ""
        is_handed_on = holder and re.search(
            rf"[=(,]\s*{re.escape(holder)}\s*[;,)\n]", script.field(member.node, "body")
        )
        is_seen = bool(is_handed_on) or "error" in script.text(member.node)
    else:
        texts = (script.source.text, *(template.source.text for template in bundle.templates))
        use = re.compile(rf"{re.escape(member.name)}\??\.error|[{{=(,]\s*(?:this\.)?{re.escape(member.name)}\s*[}};,)]")
        is_seen = any(use.search(text) for text in texts)
    if not is_seen:
        reason = f"The wire to {member.name} can fail, and its `error` is never read."
        severity: Severity = "medium" if parameters and adapter.module.startswith(APEX_MODULES) else "low"
        yield script.finding("LwcUnhandledError", severity, member.node, reason, "Read it, and show it to the user.")
