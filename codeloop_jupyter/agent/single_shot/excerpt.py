"""The part of a Python file that a task is about. A small model that only copies a whole file may still change this."""

import ast
from collections import Counter

from ..context.words import key_words
from .python_merge import DEFINITIONS, UNPARSABLE, parsed

_NAME_WEIGHT = 3


def excerpt(text: str, task: str) -> str | None:
    """The imports, the constants, and the definitions that best match the task. None where none stands out."""
    try:
        body = parsed(text).body
    except UNPARSABLE:
        return None
    lines, wanted = text.split("\n"), set(key_words(task))

    def source(node: ast.stmt) -> str:
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        return "\n".join(lines[first - 1 : node.end_lineno])

    matches = {node: wanted.intersection(key_words(source(node))) for node in body if isinstance(node, DEFINITIONS)}
    spread = Counter(word for words in matches.values() for word in words)
    scores = {
        node: sum((_NAME_WEIGHT if word in key_words(node.name) else 1) / spread[word] for word in words)
        for node, words in matches.items()
    }
    chosen = [node for node, score in scores.items() if 2 * score > max(scores.values())]
    if not 0 < len(chosen) < len(scores):
        return None
    context = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom | ast.Assign | ast.AnnAssign)]
    return "\n\n\n".join(["\n".join(map(source, context)), *map(source, chosen)]).lstrip("\n") + "\n"
