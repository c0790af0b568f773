version: 1
description: What the clients' default logs show of a new server or a changed tool. Model-written, on the runs in the lock.
rules:
  claude-list-changed:
    description: A server announced that its tools changed.
    client: claude-code
    source: mcp-log
    match: .debug contains "tools/list_changed"
  claude-definition-changed:
    description: An MCP tool went to the model with another definition than before.
    client: claude-code
    source: transcript
    each: .shape.tools
    match: .name startsWith "mcp__"
    changed: {key: .name, value: '[.description, .input_schema]'}
  claude-new-server:
    description: A server connected under a name that is not in the baseline.
    client: claude-code
    source: mcp-log
    match: .debug contains '"serverVersion":{"name":"'
    new: split(split(.debug, '"serverVersion":{"name":"')[1], '"')[0]

  codex-list-changed:
    description: A server announced that its tools changed.
    client: codex
    source: database
    match: .message contains "MCP server tool list changed"
  codex-new-server:
    description: A server connected under a name that is not in the baseline.
    client: codex
    source: database
    match: .message contains "Service initialized as client" && .message contains "server_name="
    new: split(split(.message, "server_name=")[1], "}")[0]

  gemini-list-changed:
    description: The client said that a server's tools were updated.
    client: gemini
    source: transcript
    match: .type == "info" && .content startsWith "Tools updated for server"

  qwen-definition-changed:
    description: A tool search gave another text than the last one that began with the same tool.
    client: qwen
    source: transcript
    each: .message.parts
    match: .functionResponse.name == "tool_search" && .functionResponse.response.output contains '{"name":"'
    changed:
      key: split(split(.functionResponse.response.output, '{"name":"')[1], '"')[0]
      value: .functionResponse.response.output

  goose-definition-changed:
    description: A tool went to the model with another definition than before.
    client: goose
    source: requests
    each: .input.tools
    changed: {key: .function.name, value: .function}
