"""An MCP server of the 2024 protocol, written with no SDK, with the faults of real ones."""

import json
import sys

EITHER = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "slug")]
TOOLS = [
    {"name": "find", "inputSchema": {"type": "object", "oneOf": EITHER}},
    {"name": "refuse", "inputSchema": {"type": "object"}},
    {"name": "garble", "inputSchema": {"type": "object"}},
]
GREETING = {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}}
ANSWERS = {
    "initialize": {"result": GREETING},
    "tools/list": {"result": {"tools": TOOLS}},
    "find": {"result": {"content": [{"type": "text", "text": "found"}]}},
    "refuse": {"error": {"code": -32602, "message": "Invalid arguments:\n  team is missing"}},
    "garble": {"result": {"content": "no list"}},
}
UNKNOWN = {"error": {"code": -32601, "message": "Method not found"}}

if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            name = request["params"]["name"] if request["method"] == "tools/call" else request["method"]
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **ANSWERS.get(name, UNKNOWN)}), flush=True)
