"""A mapping as YAML that people edit."""

import re
from typing import Any

import yaml
from pydantic import ValidationError

from ...errors import UsageError
from ...text import one_line
from ..describe import first_problem
from .model import VERSION, Mapping

_MAX_DEPTH = 8
_QUOTE = "put quotes around a text that"
_NOT_TEXT = (yaml.AliasToken, yaml.AnchorToken, yaml.TagToken)


def _plain(node: yaml.Node, depth: int = 0) -> Any:
    """Scalars stay text: YAML's own types would make `No` false and `010` eight."""
    if depth > _MAX_DEPTH:
        raise yaml.MarkedYAMLError(problem="this is nested too deeply", problem_mark=node.start_mark)
    if isinstance(node, yaml.ScalarNode):
        # `Top: #1` and `{F: Food, Drink}` each leave a key with nothing, which would blank values.
        if not (node.style or node.value) and depth > 1:
            problem = f"a key has no value. Write null for none, and {_QUOTE} has a comma or #"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        return None if not node.style and node.value in ("", "~", "null", "Null", "NULL") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, depth + 1) for item in node.value]
    found: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in found:
            raise yaml.MarkedYAMLError(problem="this key is repeated, or is not text", problem_mark=key.start_mark)
        found[key.value] = _plain(value, depth + 1)
    return found


def from_yaml(text: str, name: str) -> Mapping:
    try:
        if token := next((t for t in yaml.scan(text, yaml.BaseLoader) if isinstance(t, _NOT_TEXT)), None):
            problem = f"an alias, anchor or tag is not allowed, so {_QUOTE} starts with *, & or !"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=token.start_mark)
        node = yaml.compose(text, yaml.BaseLoader)
        data = node and _plain(node)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cure = ' Indent with spaces, and put quotes around a text with marks such as % , : or ".' * isinstance(
            error, yaml.scanner.ScannerError | yaml.parser.ParserError
        )
        raise UsageError(f"{name}{line}: {error.problem}.{cure}") from None
    except (yaml.YAMLError, RecursionError):
        raise UsageError(f"{name} is not YAML.") from None
    if not isinstance(data, dict) or "version" not in data:
        raise UsageError(f"{name} is not a mapping: it has no `version`. `codeloop migrate map` proposes one.")
    if (version := data.pop("version")) != str(VERSION):
        raise UsageError(one_line(f"{name} has version {version}, and this CodeLoop reads version {VERSION}."))
    try:
        return Mapping.model_validate({key: value for key, value in data.items() if value is not None})
    except ValidationError as error:
        raise UsageError(f"{name}: {first_problem(error)}.") from None


def to_yaml(mapping: Mapping) -> str:
    comments = (re.sub("[\ufffe\uffff]", "", f"# {one_line(question)}\n") for question in mapping.questions)
    return "".join(comments) + yaml.safe_dump(mapping.to_dict(), sort_keys=False, allow_unicode=True, width=120)
