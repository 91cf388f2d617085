"""The model's tools for Salesforce orgs."""

import shutil

from ..base import Tool, ToolContext, ToolGroup


def _tools(context: ToolContext) -> tuple[type[Tool], ...]:
    from . import read_tools, write_tools

    return (*read_tools.TOOLS, *write_tools.TOOLS)


def _fits(context: ToolContext) -> bool:
    """Where an org is set or the user works in a Salesforce project, and the CLI is installed."""
    folder = context.host.folder().resolve()
    root = context.workspace.root
    places = (root, *(place for place in (folder, *folder.parents) if place.is_relative_to(root)))
    in_project = any((place / "sfdx-project.json").is_file() for place in places)
    return bool(context.settings.target_org or in_project) and shutil.which("sf") is not None


GROUP = ToolGroup("salesforce", "orgs: query, deploy, test, data", _tools, _fits)
