"""Prompts are text files in this folder, with $names for their blanks."""

import functools
import re
from importlib import resources
from pathlib import PurePosixPath
from string import Template


@functools.cache
def _template(name: str) -> Template:
    return Template((resources.files(__package__) / f"{name}.txt").read_text("utf-8").rstrip("\n"))


def prompt(name: str, /, **blanks: str) -> str:
    return _template(name).substitute(blanks)


def has_prompt(name: str) -> bool:
    return (resources.files(__package__) / f"{name}.txt").is_file()


def file_listing(path: str, text: str, title: str = "") -> str:
    """A file's name or a title, and its text in a code fence that nothing in the text can close."""
    language = PurePosixPath(path).suffix.lstrip(".")
    language = {"py": "python", "cls": "apex", "trigger": "apex"}.get(language, language)
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{title or path}:\n{fence}{language}\n{text}\n{fence}"
