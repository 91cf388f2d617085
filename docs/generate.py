"""Writes the generated parts of docs/reference/ from the code: python -m docs.generate"""

import argparse
import json
import os
import re
import tempfile
from pathlib import Path
from unittest import mock

from codeloop_jupyter.agent.session import Session
from codeloop_jupyter.analysis.findings import RULES
from codeloop_jupyter.commands import execute
from codeloop_jupyter.commands.parsing import parser_for
from codeloop_jupyter.commands.table import COMMANDS, FLAGS
from codeloop_jupyter.host import Host
from codeloop_jupyter.settings import Settings
from tests.support.user import User

REFERENCE = Path(__file__).parent / "reference"
MARKER = "<!-- python -m docs.generate writes the rest. -->\n"


def spelling(action):
    """An argument as a user types it."""
    value = action.metavar or action.dest.upper()
    if action.choices and action.option_strings:
        value = "|".join(action.choices)
    if action.nargs in ("*", "+"):
        value += "…"
    if action.nargs in ("*", "?"):
        value = f"[{value}]"
    if not action.option_strings:
        return value
    names = "`, `".join(action.option_strings)
    return names if action.nargs == 0 else f"{names} {value}"


def commands():
    yield f"\nThese flags set the [settings](settings.md) of the same names: `{'`, `'.join(FLAGS)}`."
    for name, command in COMMANDS.items():
        parser = parser_for(command)
        actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
        positionals = [spelling(action) for action in actions if not action.option_strings]
        yield f"\n## `{' '.join([name, *positionals])}`\n\n{command.summary}."
        if parser.epilog:
            yield f"\n```text\n{parser.epilog}\n```"
        items = [item(action) for action in actions if needs_an_item(action)]
        if items:
            yield "\n" + "\n".join(items)


def needs_an_item(action):
    if action.option_strings:
        # Every command that takes a task has these two, so the page's own text explains them.
        return action.option_strings[0] not in ("--once", "--continue")
    return action.help not in (None, "see below")


def item(action):
    if action.help:
        return f"- `{spelling(action)}`: {action.help}"
    return f"- `{spelling(action)}`"


def settings():
    yield "\n| Setting | Default | Meaning |\n|---|---|---|"
    schemas = Settings.model_json_schema()["properties"]
    for name, field in Settings.model_fields.items():
        default = "" if field.default in (None, (), {}) else f"`{json.dumps(field.default)}`"
        meaning = field.description
        for schema in schemas[name].get("anyOf", [schemas[name]]):
            if "enum" in schema:
                meaning += f". One of `{'`, `'.join(schema['enum'])}`"
        yield f"| `{name}` | {default} | {meaning} |"


class KernelLikeHost(Host):
    """Has variables, so that the tools which need a kernel are listed too."""

    def namespace(self):
        return {}


def tools():
    outside = {name: value for name, value in os.environ.items() if not name.startswith("CODELOOP_")}
    with (
        tempfile.TemporaryDirectory() as home,
        tempfile.TemporaryDirectory() as workspace,
        mock.patch.dict(os.environ, outside | {"CODELOOP_HOME": home}, clear=True),
    ):
        listed = execute(["tools", "--workspace", workspace], Session(KernelLikeHost()), User()).data["tools"]
    group = None
    for tool in listed:
        if tool["group"] == "custom":
            continue
        if tool["group"] != group:
            group = tool["group"]
            yield f"\n## `{group}`\n"
        arguments = ", ".join(tool["parameters"].get("properties", ()))
        first_sentence = re.split(r"(?<=\.) (?=[A-Z`])", tool["description"])[0]
        yield f"- `{tool['name']}({arguments})`, {tool['risk']}. {first_sentence}"


def rules():
    yield ""
    for name, finding in RULES.items():
        yield f"- `{name}`: {finding}."


PAGES = {"commands.md": commands, "settings.md": settings, "tools.md": tools, "rules.md": rules}


def fresh(name):
    """A page as it should be: its own text down to the marker, then what the code says."""
    written, _ = (REFERENCE / name).read_text("utf-8").split(MARKER)
    return written + MARKER + "\n".join(PAGES[name]()) + "\n"


if __name__ == "__main__":
    for name in PAGES:
        (REFERENCE / name).write_text(fresh(name), "utf-8")
