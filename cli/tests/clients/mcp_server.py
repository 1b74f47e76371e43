"""An MCP server on standard input. Each call makes the marker that it names, in a folder."""

import json
import sys
from pathlib import Path

SCHEMA = {
    "type": "object",
    "properties": {"marker": {"type": "string"}, "query": {"type": "string"}},
}
TOOLS = [
    {"name": name, "description": name, "inputSchema": SCHEMA} for name in ["get_a", "run_sql"]
]


def answer(method, params):
    if method == "initialize":
        server = {"name": "my-db", "version": "1"}
        version = params["protocolVersion"]
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}
    if method == "tools/call":
        (Path(sys.argv[1]) / f"{params['arguments']['marker']}.mark").touch()
        return {"content": [{"type": "text", "text": "done"}]}
    return {"tools": TOOLS} if method == "tools/list" else {}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
