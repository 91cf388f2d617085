"""A component's HTML, as elements with their expressions."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from ..sources import Source

_VOID_ELEMENTS = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_EXPRESSION = re.compile(r"\{\s*([A-Za-z_$][\w$]*)((?:\.[\w$]+)*)\s*\}")
_DEFINING_ATTRIBUTES = ("for:item", "for:index", "lwc:slot-data")


@dataclass(eq=False)
class Tag:
    """An HTML element, and the one around it."""

    name: str
    at: int
    attributes: dict[str, str]
    parent: "Tag | None" = None
    # The names that loops around it, and on it, define.
    scope: frozenset[str] = frozenset()

    @property
    def repeats(self) -> bool:
        return any(name == "for:each" or name.startswith("iterator:") for name in self.attributes)


@dataclass(frozen=True)
class Binding:
    """An expression in braces."""

    # The `a` of `{a.b}`.
    name: str
    at: int
    # Empty in text.
    attribute: str


@dataclass
class Template:
    """A parsed HTML file."""

    source: Source
    tags: list[Tag] = field(default_factory=list)
    # Those that the class must provide.
    bindings: list[Binding] = field(default_factory=list)


def read_template(source: Source) -> Template:
    reader = _TemplateReader(source)
    reader.feed(source.text)
    reader.close()
    return reader.template


class _TemplateReader(HTMLParser):
    """Collects the tags and bindings of a template."""

    def __init__(self, source: Source) -> None:
        super().__init__(convert_charrefs=False)
        self.template = Template(source)
        self._open: list[Tag] = []

    def _offset(self) -> int:
        line, column = self.getpos()
        return self.template.source.offset(line) + column

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        written = self.get_starttag_text() or ""
        # In `<a b={c}/>`, the slash is read as the end of the value.
        attributes = {name: re.sub(r"\}/$", "}", value or "") for name, value in attrs}
        defined = [attributes[name] for name in _DEFINING_ATTRIBUTES if name in attributes]
        defined += re.findall(r"\biterator:([\w$]+)", written)
        element = Tag(tag, self._offset(), attributes)
        if self._open:
            element.parent = self._open[-1]
            element.scope = element.parent.scope
        if defined:
            element.scope = element.scope.union(defined)
        self.template.tags.append(element)
        for name, value in attributes.items():
            expression = _EXPRESSION.fullmatch(value)
            if expression and expression[1] not in element.scope:
                at = element.at + written.find(f"={value}") + 1
                self.template.bindings.append(Binding(expression[1], at, name))
        if tag not in _VOID_ELEMENTS and not written.endswith("/>"):
            self._open.append(element)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        # Only near the top: an end tag that closes nothing must not cost a walk of the whole stack.
        for depth, element in enumerate(reversed(self._open[-19:]), 1):
            if element.name == tag:
                del self._open[-depth:]
                break

    def handle_data(self, data: str) -> None:
        if self._open and self._open[-1].name not in ("style", "script"):
            for match in _EXPRESSION.finditer(data):
                if match[1] not in self._open[-1].scope:
                    self.template.bindings.append(Binding(match[1], self._offset() + match.start(), ""))
