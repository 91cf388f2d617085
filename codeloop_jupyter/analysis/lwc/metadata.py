"""A component's file names, and its .js-meta.xml."""

import re
from collections.abc import Iterator

from ..findings import Finding, Severity, unreadable
from ..xml import Element, XmlError, parse_xml
from .bundle import Bundle, Bundles

# A severity, a line, the reason and the fix.
_Fault = tuple[Severity, int, str, str]


def check(bundle: Bundle, bundles: Bundles) -> Iterator[Finding]:
    for severity, line, reason, fix in _file_faults(bundle.folder.name, bundle.files):
        yield Finding("LwcMetadata", severity, _main_path(bundle), line, 1, reason, fix)
    if bundle.metadata is None:
        return
    try:
        root = parse_xml(bundle.metadata.text)
    except XmlError as error:
        yield unreadable(bundle.metadata.path, str(error), error.line)
        return
    for severity, line, reason, fix in _xml_faults(root, _api_properties(bundle, bundles)):
        yield Finding("LwcMetadata", severity, bundle.metadata.path, line, 1, reason, fix)


def _main_path(bundle: Bundle) -> str:
    """The file at which a fault of the whole component is reported."""
    script_name = f"{bundle.folder.name}.js"
    if script_name in bundle.files:
        return bundle.files[script_name]
    return next((path for path in bundle.files.values() if path.endswith((".js", ".html", ".xml"))), "")


def _api_properties(bundle: Bundle, bundles: Bundles) -> set[str] | None:
    """None where they cannot all be known."""
    members = bundles.members(bundle)
    if members is None:
        return None
    return {member.name for member in members if "api" in member.decorators}


def _file_faults(name: str, files: dict[str, str]) -> Iterator[_Fault]:
    if f"{name}.js-meta.xml" not in files:
        yield "high", 1, f"The component has no {name}.js-meta.xml.", "Add it, with an apiVersion and isExposed."
    if files.keys().isdisjoint(f"{name}.{ending}" for ending in ("js", "ts", "css")):
        yield "high", 1, f"The component has no {name}.js.", "Name its files exactly as its folder."
    if not re.fullmatch(r"[a-z](?:_?[a-zA-Z0-9])*", name):
        fix = "Begin with a small letter, and use only letters, digits and single underscores."
        yield "high", 1, f"{name} is not a valid name for a component.", fix


def _xml_faults(root: Element, api_properties: set[str] | None) -> Iterator[_Fault]:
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
    for group in root.all("targetConfigs"):
        for config in group.all("targetConfig"):
            yield from _config_faults(config, declared, api_properties)


def _config_faults(config: Element, targets: set[str], api_properties: set[str] | None) -> Iterator[_Fault]:
    for target in map(str.strip, config.attributes.get("targets", "").split(",")):
        if target not in targets:
            yield "high", config.line, f"{target or 'A config'} is not among the targets.", "Add it to <targets>."
    if api_properties is None:
        return
    for setting in config.all("property"):
        name = setting.attributes.get("name", "")
        if name not in api_properties:
            yield "high", setting.line, f"The class has no @api property {name}.", "Add it, or remove this one."
