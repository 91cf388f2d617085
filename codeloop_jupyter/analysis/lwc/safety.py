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


def check(bundle: Bundle) -> Iterator[Finding]:
    for script in bundle.scripts:
        yield from _api_writes(script, bundle)
        yield from _raw_html(script)
        yield from _unhandled_calls(script)
        for member in script.members:
            yield from _unhandled_wire(script, member, bundle)


def _api_writes(script: Script, bundle: Bundle) -> Iterator[Finding]:
    if bundle.metadata and "lightning__FlowScreen" in bundle.metadata.text:
        return  # A flow reads a screen's outputs from its @api properties.
    fields = [member for member in script.members if member.node.type == "field_definition"]
    api_fields = {member.name for member in fields if "api" in member.decorators}
    for node, target in script.writes:
        name = script.own_property(target)
        if name in api_fields:
            reason = f"{name} belongs to the parent, which will not see this change and may overwrite it."
            fix = "Keep a private copy, or send an event to the parent."
            yield script.finding("LwcApiReassignment", "low", node, reason, fix)


def _raw_html(script: Script) -> Iterator[Finding]:
    for node, value in _html_insertions(script):
        written = script.text(value)
        if len(written) <= 2 and value.type != "identifier":  # '' only clears the element.
            continue
        is_constant = value.type in ("string", "template_string") and "${" not in written
        reason = "Text that is set as HTML can carry script, and the template does not manage it."
        fix = "Bind it in the template, set textContent, or use lightning-formatted-rich-text."
        yield script.finding("LwcInnerHtml", "low" if is_constant else "high", node, reason, fix)


def _html_insertions(script: Script) -> Iterator[tuple[Node, Node]]:
    """Each place that puts HTML into the page, and that HTML."""
    for node, target in script.writes:
        if script.field(target, "property") in ("innerHTML", "outerHTML"):
            yield node, parts(node)[-1]
    for call in script.nodes["call_expression"]:
        if script.field(call, "function").endswith(".insertAdjacentHTML") and len(_arguments(call)) > 1:
            yield call, _arguments(call)[1]


def _arguments(call: Node) -> list[Node]:
    return parts(parts(call)[-1])


def _unhandled_calls(script: Script) -> Iterator[Finding]:
    for name, imported in script.imports.items():
        is_record_write = imported.module == "lightning/uiRecordApi" and imported.exported in _RECORD_WRITES
        if not is_record_write and not imported.module.startswith(APEX_MODULES):
            continue
        for call in script.calls_of(name):
            if _is_dropped(call, script, frozenset()):
                reason = f"If {name} fails, nothing handles the error."
                fix = "Catch the error, and show it to the user."
                yield script.finding("LwcUnhandledError", "medium", call, reason, fix)


def _is_dropped(promise: Node, script: Script, seen: frozenset[str]) -> bool:
    """Whether a promise's failure certainly reaches no handler. One that is stored or handed on may."""
    outer = _failing_with(promise, script)
    while outer:
        promise = outer
        outer = _failing_with(promise, script)
    if promise.parent is None:
        return False
    if promise.parent.type in ("await_expression", "return_statement"):
        return _escapes(promise.parent, script, seen)
    return promise.parent.type == "expression_statement"


def _failing_with(promise: Node, script: Script) -> Node | None:
    """What is around a promise and fails when it does: `(p)`, `p.then(a)`, `p.finally(a)`, `Promise.all([p])`."""
    parent = promise.parent
    if parent is None or parent.parent is None:
        return None
    if parent.type == "parenthesized_expression":
        return parent
    if parent.type == "array" and script.field(parent.parent.parent, "function") == "Promise.all":
        return parent.parent.parent
    if parent.type == "member_expression":
        method = script.field(parent, "property")
        # A second argument of `then` handles the failure.
        if method == "finally" or (method == "then" and len(_arguments(parent.parent)) < 2):
            return parent.parent
    return None


def _escapes(node: Node, script: Script, seen: frozenset[str]) -> bool:
    """Whether an error leaves a method, and then all that call it."""
    can_be_caught = node.type == "await_expression"
    while node.parent and node.parent.type not in _FUNCTIONS:
        if can_be_caught and _is_try_block_with_catch(node, node.parent):
            return False
        node = node.parent
    member = _member_of(node.parent, script)
    # The callers of a plain class, or of an @api method, are in other files.
    if member is None or not script.ancestors or "api" in member.decorators or member.name in seen:
        return False
    calls = script.calls_of(f"this.{member.name}")
    return not calls or any(_is_dropped(call, script, seen | {member.name}) for call in calls)


def _is_try_block_with_catch(node: Node, parent: Node) -> bool:
    is_try_block = parent.type == "try_statement" and node == parent.child_by_field_name("body")
    return is_try_block and parent.child_by_field_name("handler") is not None


def _member_of(function: Node | None, script: Script) -> Member | None:
    """The method that a function is, or the field that holds it."""
    for member in script.members:
        if function in (member.node, member.node.child_by_field_name("value")):
            return member
    return None


def _unhandled_wire(script: Script, member: Member, bundle: Bundle) -> Iterator[Finding]:
    adapter = script.imports.get(script.text(member.wire_adapter))
    if adapter is None or not adapter.module.startswith((*APEX_MODULES, "lightning/ui")):
        return
    severity: Severity = "low"
    if member.node.child_by_field_name("parameters"):
        is_handled = _wired_method_reads_error(member, script)
        if adapter.module.startswith(APEX_MODULES):
            severity = "medium"
    else:
        is_handled = _wired_property_error_is_read(member, script, bundle)
    if not is_handled:
        reason = f"The wire to {member.name} can fail, and its `error` is never read."
        yield script.finding("LwcUnhandledError", severity, member.node, reason, "Read it, and show it to the user.")


def _wired_method_reads_error(member: Member, script: Script) -> bool:
    """Handing on the whole result counts too."""
    if "error" in script.text(member.node):
        return True
    parameters = parts(member.node.child_by_field_name("parameters"))
    if not parameters or parameters[0].type != "identifier":
        return False
    result = re.escape(script.text(parameters[0]))
    return re.search(rf"[=(,]\s*{result}\s*[;,)\n]", script.field(member.node, "body")) is not None


def _wired_property_error_is_read(member: Member, script: Script, bundle: Bundle) -> bool:
    """Handing on the whole result counts too."""
    name = re.escape(member.name)
    use = re.compile(rf"{name}\??\.error|[{{=(,]\s*(?:this\.)?{name}\s*[}};,)]")
    sources = (script.source, *(template.source for template in bundle.templates))
    return any(use.search(source.text) for source in sources)
