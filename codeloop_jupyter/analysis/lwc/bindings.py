"""What a template or a wire asks of its class, and the keys of what a template repeats."""

import difflib
import re
from collections.abc import Iterator

from ..findings import Finding, Severity
from ..trees import parts
from .bundle import Bundle, Bundles
from .script import Script
from .template import Tag, Template

_REACTIVE = re.compile(r"""['"]\$([A-Za-z_]\w*)[\w.]*['"]""")


def check(bundle: Bundle, bundles: Bundles) -> Iterator[Finding]:
    members = bundles.members(bundle)
    names = {member.name for member in members or ()}
    for template in bundle.templates:
        # Other templates may be for a datatable's cells, whose data does not come from the class.
        if members is not None and (template.source.location.stem == bundle.folder.name or "render" in names):
            yield from _unknown(template, names)
        yield from _keys(template)
    if members is not None and bundle.main:
        yield from _unknown_in_wires(bundle.main, names)


def _unknown_in_wires(script: Script, names: set[str]) -> Iterator[Finding]:
    options = (node for member in script.members for node in member.decorators.get("wire", [])[1:2])
    for value in (value for node in options for entry in parts(node) if (value := entry.child_by_field_name("value"))):
        if (reactive := _REACTIVE.fullmatch(script.text(value))) and (name := reactive[1]) not in names:
            close = difflib.get_close_matches(name, sorted(names), 1, 0.8)
            fix = f"Did you mean ${close[0]}?" if close else "Add it to the class, with @api if a page sets it."
            reason = f"The class has no property {name}, so the wire never gets that value."
            yield script.finding("LwcUnknownBinding", "medium", value, reason, fix)


def _finding(rule: str, template: Template, at: int, reason: str, fix: str) -> Finding:
    source = template.source
    severity: Severity = "medium" if rule == "LwcUnknownBinding" else "high"
    return Finding(rule, severity, source.path, source.line(at), source.column(at), reason, fix)


def _unknown(template: Template, names: set[str]) -> Iterator[Finding]:
    for binding in (binding for binding in template.bindings if binding.name not in names):
        close = difflib.get_close_matches(binding.name, sorted(names), 1, 0.8)
        fix = f"Did you mean {close[0]}?" if close else "Add it to the class, or take it out of the template."
        if binding.attribute.startswith("on") and "-" not in binding.attribute:
            reason = f"The class has no method {binding.name} to handle {binding.attribute}."
            yield _finding("LwcUnknownHandler", template, binding.at, reason, fix)
        else:
            reason = f"The class has no property {binding.name}, so it is always undefined."
            yield _finding("LwcUnknownBinding", template, binding.at, reason, fix)


def _repeater(tag: Tag) -> Tag | None:
    """The loop that repeats an element directly, with only templates between them."""
    holder: Tag | None = tag
    while holder and not holder.repeats:
        holder = holder.parent if holder.parent and holder.parent.name == "template" else None
    return holder


def _keys(template: Template) -> Iterator[Finding]:
    for tag in template.tags:
        if tag.name == "template" or not (loop := _repeater(tag)):
            continue
        key, fix = tag.attributes.get("key"), "Give it a key that is unique to the item, such as key={item.Id}."
        if key is None:
            yield _finding("LwcMissingKey", template, tag.at, f"<{tag.name}> is repeated, and has no key.", fix)
        elif not key.startswith("{") or key.strip("{} ") == loop.attributes.get("for:index"):
            reason = f"The key of <{tag.name}> is a constant or the index, which the compiler refuses."
            yield _finding("LwcMissingKey", template, tag.at, reason, fix)
