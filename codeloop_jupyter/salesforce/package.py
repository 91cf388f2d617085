"""A Metadata API package in memory: its files, what it deploys and what it deletes."""

import io
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple
from xml.etree import ElementTree

_MANIFEST = "package.xml"
_DELETIONS = "destructiveChangesPost.xml"


class Component(NamedTuple):
    """One entry of a manifest, such as ApexClass:Invoice."""

    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type}:{self.name}"


def _listed(manifest: bytes) -> tuple[Component, ...]:
    return tuple(
        Component(kind.findtext("{*}name", ""), member.text or "")
        for kind in ElementTree.fromstring(manifest).iterfind("{*}types")
        for member in kind.iterfind("{*}members")
    )


def manifest(components: Iterable[Component], version: str) -> bytes:
    root = ElementTree.Element("Package", xmlns="http://soap.sforce.com/2006/04/metadata")
    for kind, members in groupby(sorted(components), lambda component: component.type):
        entry = ElementTree.SubElement(root, "types")
        for member in members:
            ElementTree.SubElement(entry, "members").text = member.name
        ElementTree.SubElement(entry, "name").text = kind
    ElementTree.SubElement(root, "version").text = version
    return bytes(ElementTree.tostring(root, "UTF-8", xml_declaration=True))


def unzip(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


@dataclass(frozen=True)
class Package:
    """What one deploy sends."""

    # By path, without the manifests.
    files: dict[str, bytes]
    components: tuple[Component, ...]
    version: str
    deletions: tuple[Component, ...] = ()

    @classmethod
    def of(cls, files: dict[str, bytes]) -> "Package":
        return cls(
            {path: data for path, data in files.items() if path not in (_MANIFEST, _DELETIONS)},
            _listed(files[_MANIFEST]),
            ElementTree.fromstring(files[_MANIFEST]).findtext("{*}version", ""),
            _listed(files[_DELETIONS]) if _DELETIONS in files else (),
        )

    def zipped(self) -> bytes:
        files = self.files | {_MANIFEST: manifest(self.components, self.version)}
        if self.deletions:
            files[_DELETIONS] = manifest(self.deletions, self.version)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, data in files.items():
                archive.writestr(path, data)
        return buffer.getvalue()
