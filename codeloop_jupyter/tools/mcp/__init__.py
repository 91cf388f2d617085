"""The tools of the user's MCP servers. The SDK is imported when the first server starts."""

from collections.abc import Sequence

from ..base import Tool, ToolContext, ToolGroup


def _tools(context: ToolContext) -> Sequence[type[Tool]]:
    from .servers import tools_of_all

    return tools_of_all(context)


GROUP = ToolGroup(
    "mcp",
    "the user's MCP servers",
    _tools,
    fits=lambda context: True,
    # Ask mode could call none of them, so it starts no server.
    available=lambda context: bool(context.settings.mcp_servers) and context.settings.mode != "ask",
)
