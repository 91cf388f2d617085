from ..base import ToolGroup

GROUP = ToolGroup("mcp", "the user's MCP servers", lambda context: (), lambda context: False)
