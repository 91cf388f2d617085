"""What a template or a wire asks of its class, and the keys of what a template repeats."""

import re
from collections.abc import Iterator

from ..findings import Finding, finding_at
from ..spelling import closest
from ..trees import parts
from .bundle import Bundle, Bundles
from .script import Script
from .template import Tag, Template

_REACTIVE = re.compile(r"""['"]\$([A-Za-z_]\w*)[\w.]*['"]""")


def check(bundle: Bundle, bundles: Bundles) -> Iterator[Finding]:
    for template in bundle.templates:
        yield from _missing_keys(template)
    members = bundles.members(bundle)
    if members is None or bundle.main is None:
        return
    names = {member.name for member in members}
    for template in bundle.templates:
        # Other templates may be for a datatable's cells, whose data does not come from the class.
        if template.source.location.stem == bundle.folder.name or "render" in names:
            yield from _unknown_in_template(template, names)
    yield from _unknown_in_wires(bundle.main, names)


def _unknown_in_wires(script: Script, names: set[str]) -> Iterator[Finding]:
    for member in script.members:
        for option in parts(member.wire_options):
            value = option.child_by_field_name("value")
            reactive = _REACTIVE.fullmatch(script.text(value))
            if value and reactive and reactive[1] not in names:
                suggestion = closest(reactive[1], names)
                fix = (
                    f"Did you mean ${suggestion}?"
                    if suggestion
                    else "Add it to the class, with @api if a page sets it."
                )
                reason = f"The class has no property {reactive[1]}, so the wire never gets that value."
                yield script.finding("LwcUnknownBinding", "medium", value, reason, fix)


def _unknown_in_template(template: Template, names: set[str]) -> Iterator[Finding]:
    for binding in template.bindings:
        if binding.name in names:
            continue
        suggestion = closest(binding.name, names)
        fix = f"Did you mean {suggestion}?" if suggestion else "Add it to the class, or take it out of the template."
        if binding.attribute.startswith("on") and "-" not in binding.attribute:
            reason = f"The class has no method {binding.name} to handle {binding.attribute}."
            yield finding_at(template.source, binding.at, "LwcUnknownHandler", "high", reason, fix)
        else:
            reason = f"The class has no property {binding.name}, so it is always undefined."
            yield finding_at(template.source, binding.at, "LwcUnknownBinding", "medium", reason, fix)


def _repeater(tag: Tag) -> Tag | None:
    """The loop that repeats an element directly, with only templates between them."""
    while not tag.repeats:
        if tag.parent is None or tag.parent.name != "template":
            return None
        tag = tag.parent
    return tag


def _missing_keys(template: Template) -> Iterator[Finding]:
    fix = "Give it a key that is unique to the item, such as key={item.Id}."
    for tag in template.tags:
        if tag.name == "template":
            continue
        loop = _repeater(tag)
        if loop is None:
            continue
        key = tag.attributes.get("key")
        if key is None:
            reason = f"<{tag.name}> is repeated, and has no key."
            yield finding_at(template.source, tag.at, "LwcMissingKey", "high", reason, fix)
        elif not key.startswith("{") or key.strip("{} ") == loop.attributes.get("for:index"):
            reason = f"The key of <{tag.name}> is a constant or the index, which the compiler refuses."
            yield finding_at(template.source, tag.at, "LwcMissingKey", "high", reason, fix)
