"""Reads metadata XML into elements that know their line."""

from dataclasses import dataclass, field
from xml.parsers import expat

MAX_DEPTH = 200


class XmlError(ValueError):
    """XML that cannot be read, and the line at which that showed."""

    def __init__(self, reason: str, line: int) -> None:
        super().__init__(reason)
        self.line = line


@dataclass(slots=True)
class Element:
    """An XML element and its line, which ElementTree does not keep."""

    tag: str
    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    text: str = ""
    children: "list[Element]" = field(default_factory=list)

    def all(self, tag: str) -> "list[Element]":
        return [child for child in self.children if child.tag == tag]

    def value(self, tag: str) -> str:
        return next((child.text for child in self.children if child.tag == tag), "")


def parse_xml(text: str) -> Element:
    parser = expat.ParserCreate()
    # The open elements, and the pieces of text so far in each.
    stack = [Element("", 0)]
    texts: list[list[str]] = [[]]

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(stack) > MAX_DEPTH:
            raise XmlError(f"it is nested over {MAX_DEPTH} deep", parser.CurrentLineNumber)
        element = Element(tag, parser.CurrentLineNumber, attributes)
        stack[-1].children.append(element)
        stack.append(element)
        texts.append([])

    def end(tag: str) -> None:
        stack.pop().text = "".join(texts.pop()).strip()

    def refuse_entity(*declaration: object) -> None:
        raise XmlError("it declares an entity, which metadata never does", parser.CurrentLineNumber)

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = lambda data: texts[-1].append(data)
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise XmlError(expat.ErrorString(error.code), error.lineno) from None
    return stack[0].children[0]
