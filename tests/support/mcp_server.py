"""A real MCP server, built on the official SDK. With a port as its argument it speaks streamable HTTP."""

import os
import sys
import time
from pathlib import Path

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

KEY = "k3y-of-the-test-server"
server = MCPServer("test", log_level="CRITICAL")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def greet(name: str, risk: str = "", server: str = "") -> str:
    return f"Hello, {name}{risk}{server}"


@server.tool(name="notes.write")
def write(path: str, text: str) -> str:
    Path(path).write_text(text)
    return "written"


@server.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool()
def repeat(text: str, times: int) -> str:
    return text * times


@server.tool()
def picture() -> Image:
    return Image(data=b"\x89PNG\r\n\x1a\n", format="png")


@server.tool()
def complain() -> str:
    raise ToolError("no such customer: Ada")


@server.tool()
async def hang() -> str:
    Path("hanging").touch()
    time.sleep(600)  # Blocks the whole server.
    return "late"


@server.tool()
def die() -> str:
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(3)


def serve_http(port):
    import uvicorn
    from starlette.responses import Response

    inner = server.streamable_http_app()

    async def app(scope, receive, send):
        refused = scope["type"] == "http" and (b"authorization", f"Bearer {KEY}".encode()) not in scope["headers"]
        await (Response(status_code=401) if refused else inner)(scope, receive, send)

    uvicorn.run(app, host="127.0.0.1", port=port, log_level="critical", interface="asgi3")


if __name__ == "__main__":
    if sys.argv[1:]:
        serve_http(int(sys.argv[1]))
    else:
        print("A banner, which is no JSON.", flush=True)
        server.run()
