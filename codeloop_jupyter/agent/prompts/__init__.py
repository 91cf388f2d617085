"""Prompts are text files in this folder, with $names for their blanks."""

import functools
from importlib import resources
from string import Template


@functools.cache
def _template(name: str) -> Template:
    return Template((resources.files(__package__) / f"{name}.txt").read_text("utf-8").rstrip("\n"))


def prompt(name: str, /, **blanks: str) -> str:
    return _template(name).substitute(blanks)


def has_prompt(name: str) -> bool:
    return (resources.files(__package__) / f"{name}.txt").is_file()
