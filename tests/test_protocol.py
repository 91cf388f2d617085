"""The browser's types are written by hand. They must say what the kernel's say."""

import dataclasses
import re
import types
import typing
from pathlib import Path

import pytest

from codeloop_jupyter import events

SOURCE = (Path(__file__).parents[1] / "labextension/src/protocol.ts").read_text("utf-8")
PROTOCOL = re.sub(r"/\*.*?\*/", "", SOURCE, flags=re.DOTALL)
SCALARS = {str: "string", int: "number", float: "number", bool: "boolean", types.NoneType: "null"}


def as_typescript(kind):
    origin = typing.get_origin(kind)
    arguments = typing.get_args(kind)
    if origin is typing.Literal:
        return " | ".join(map(repr, arguments))
    if origin in (types.UnionType, typing.Union):
        return " | ".join(map(as_typescript, arguments))
    if origin is dict:
        return f"Record<string, {as_typescript(arguments[1])}>"
    if origin is tuple:
        item = as_typescript(arguments[0])
        return f"({item})[]" if " | " in item else f"{item}[]"
    return SCALARS.get(kind, kind.__name__)


def kernel_fields(cls):
    return {field.name: as_typescript(field.type) for field in dataclasses.fields(cls)}


def browser_fields(body):
    return {name: " ".join(kind.split()).removeprefix("| ") for name, kind in re.findall(r"(\w+)\??:([^;]+)", body)}


def test_the_events():
    union = re.search(r"export type RunEvent =(.*?)\n\n", PROTOCOL, re.DOTALL)[1]
    browser = {fields["type"]: fields for fields in map(browser_fields, re.findall(r"\{(.*?)}", union, re.DOTALL))}
    assert browser == {fields["type"]: fields for fields in map(kernel_fields, typing.get_args(events.Event))}


@pytest.mark.parametrize("name", ["FileDiff", "TodoItem", "PlanStep", "Question", "Answer"])
def test_the_other_types(name):
    browser = browser_fields(re.search(rf"export interface {name} \{{(.*?)}}", PROTOCOL, re.DOTALL)[1])
    kernel = kernel_fields(getattr(events, name))
    if name == "Question":
        kernel["id"] = "string"  # Added on the way, so that an answer finds its question.
    if name == "Answer":
        del kernel["by_user"]  # Only the kernel may say that.
    assert browser == kernel
