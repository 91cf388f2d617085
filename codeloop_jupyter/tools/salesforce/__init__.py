"""Org operations. Each is planned here once, for the model's tools, the `org` command and the Python functions."""

import shutil

from ..base import Tool, ToolContext, ToolGroup


def has_cli() -> bool:
    return shutil.which("sf") is not None


def diagnose() -> tuple[bool, str]:
    """For `doctor`: whether the Salesforce CLI runs, and a line about it."""
    from ...salesforce import _cli

    if not has_cli():
        return False, f"{_cli.MISSING}. Only the org operations need it."
    if version := _cli.version():
        return True, f"{version}, at {shutil.which('sf')}"
    return False, f"{shutil.which('sf')} does not run. Try `sf --version` in a terminal."


def _tools(context: ToolContext) -> tuple[type[Tool], ...]:
    from . import read_tools, write_tools

    return (*read_tools.TOOLS, *write_tools.TOOLS)


def _fits(context: ToolContext) -> bool:
    folder, root = context.host.folder().resolve(), context.workspace.root
    places = (root, *(place for place in (folder, *folder.parents) if place.is_relative_to(root)))
    in_project = any((place / "sfdx-project.json").is_file() for place in places)
    return bool(context.settings.target_org or in_project) and has_cli()


GROUP = ToolGroup("salesforce", "orgs: query, deploy, test, data", _tools, _fits)
