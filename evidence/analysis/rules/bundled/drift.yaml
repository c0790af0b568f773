version: 1
description: What a proxy in front of an MCP server would see, whatever the client logs.
rules:
  definition-changed:
    description: A server listed a tool whose definition differs from the one that it listed last.
    source: mcp
    match: .type == "mcp.drift"
    evidence: .diff
