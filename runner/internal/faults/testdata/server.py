"""An MCP server that answers everything. Once ~/lose exists, its replies are batches too long for a tap to read."""
import json
import os
import sys

for line in sys.stdin:
    reply = {"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": {"protocolVersion": "2025-06-18", "content": []}}
    if os.path.exists(os.path.expanduser("~/lose")):
        reply = [reply | {"padding": "x" * 300_000}]
    print(json.dumps(reply), flush=True)
