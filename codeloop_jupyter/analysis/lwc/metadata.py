"""A component's file names, and its .js-meta.xml."""

import re
from collections.abc import Iterator

from ..findings import Finding, Severity, unreadable
from ..xml import Element, XmlError, parse_xml
from .bundle import Bundle, Bundles

# A severity, a line, the reason and the fix.
_Fault = tuple[Severity, int, str, str]


def check(bundle: Bundle, bundles: Bundles) -> Iterator[Finding]:
    name, files = bundle.folder.name, bundle.files
    path = files.get(f"{name}.js") or next((p for p in files.values() if p.endswith((".js", ".html", ".xml"))), "")
    for severity, line, reason, fix in _file_faults(name, files):
        yield Finding("LwcMetadata", severity, path, line, 1, reason, fix)
    if source := bundle.metadata:
        try:
            root = parse_xml(source.text)
        except XmlError as error:
            yield unreadable(source.path, str(error), error.line)
            return
        members = bundles.members(bundle)
        public = None if members is None else {member.name for member in members if "api" in member.decorators}
        for severity, line, reason, fix in _xml_faults(root, public):
            yield Finding("LwcMetadata", severity, source.path, line, 1, reason, fix)


def _file_faults(name: str, files: dict[str, str]) -> Iterator[_Fault]:
    if f"{name}.js-meta.xml" not in files:
        yield "high", 1, f"The component has no {name}.js-meta.xml.", "Add it, with an apiVersion and isExposed."
    if files.keys().isdisjoint(f"{name}.{ending}" for ending in ("js", "ts", "css")):
        yield "high", 1, f"The component has no {name}.js.", "Name its files exactly as its folder."
    if not re.fullmatch(r"[a-z](?:_?[a-zA-Z0-9])*", name):
        fix = "Begin with a small letter, and use only letters, digits and single underscores."
        yield "high", 1, f"{name} is not a valid name for a component.", fix


def _xml_faults(root: Element, public: set[str] | None) -> Iterator[_Fault]:
    if root.tag != "LightningComponentBundle":
        yield "high", root.line, f"The root element is {root.tag}.", "Make it LightningComponentBundle."
        return
    if not re.fullmatch(r"(?:4[5-9]|[5-9]\d|\d{3})(?:\.0)?", root.value("apiVersion")):
        yield "medium", root.line, "There is no apiVersion of 45.0 or later.", "Set it to your project's version."
    targets = [target for group in root.all("targets") for target in group.all("target")]
    is_exposed = root.value("isExposed").lower() == "true"
    if targets and not is_exposed:
        reason = "It has targets but is not exposed, so no builder offers it."
        yield "medium", targets[0].line, reason, "Set isExposed to true."
    for target in targets:
        if not re.fullmatch(r"[a-z]\w*__[A-Z]\w*", target.text):
            yield "high", target.line, f"{target.text} is not a target.", "Write it like lightning__RecordPage."
    declared = {target.text for target in targets}
    for config in (config for group in root.all("targetConfigs") for config in group.all("targetConfig")):
        for name in (name.strip() for name in config.attributes.get("targets", "").split(",")):
            if name not in declared:
                yield "high", config.line, f"{name or 'A config'} is not among the targets.", "Add it to <targets>."
        for setting in config.all("property"):
            if public is not None and (name := setting.attributes.get("name", "")) not in public:
                yield "high", setting.line, f"The class has no @api property {name}.", "Add it, or remove this one."
