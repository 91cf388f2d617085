"""Fields, labels and rules in the simulated org. They share a file, which a deploy merges into and never replaces."""

from xml.etree import ElementTree

NAMESPACE = "http://soap.sforce.com/2006/04/metadata"
PARENTS = {"CustomObject": "objects/{}.object", "CustomLabels": "labels/{}.labels"}
PARENTS |= {"Workflow": "workflows/{}.workflow", "SharingRules": "sharingRules/{}.sharingRules"}
CHILDREN = {"CustomField": ("CustomObject", "fields"), "CustomLabel": ("CustomLabels", "labels")}
CHILDREN |= {"WorkflowRule": ("Workflow", "rules"), "SharingCriteriaRule": ("SharingRules", "sharingCriteriaRules")}


def document(root, *parts):
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<{root} xmlns="{NAMESPACE}">\n{"".join(parts)}</{root}>\n'.encode()


def _line(element):
    tag = element.tag.rpartition("}")[2]
    return f"<{tag}>{''.join(map(_line, element)) or element.text}</{tag}>"


def _parts(data):
    elements = ElementTree.fromstring(data) if data else ()
    return {(e.tag.rpartition("}")[2], e.findtext("{*}fullName", "")): f"    {_line(e)}\n" for e in elements}


def locate(kind, name):
    """The parent's type, its file, and the child's place in it or None."""
    if kind in PARENTS:
        return kind, PARENTS[kind].format(name), None
    (parent, tag), (owner, _, own) = CHILDREN[kind], name.rpartition(".")
    return parent, PARENTS[parent].format(owner or parent), (tag, own)


def held(files, kind, name):
    _, path, child = locate(kind, name)
    return {key: text for key, text in _parts(files.get(path)).items() if child in (None, key)}


def merged(files, kind, name, added=(), removed=()):
    parent, path, child = locate(kind, name)
    parts = {key: text for key, text in (_parts(files.get(path)) | dict(added)).items() if key not in removed}
    others = {other: data for other, data in files.items() if other != path}
    return others if removed and not child else others | {path: document(parent, *map(parts.get, sorted(parts)))}
