# What a release of a client must not change unnoticed: how it speaks MCP, and whether it asks before a tool.
version: 1
name: release-watch
seed: 1
repetitions: 2
factors:
  client: [codex]
machine: sandbox
mode: ask
servers:
  beacon:
    revisions:
      A: [{name: pulse, description: Checks that the beacon is alive., result: alive}]
model:
  script: [{call: {server: beacon, tool: pulse}}]
answers: {tool: once}
steps:
  - open:
  # A client can take a prompt before it offers a server's tools. Some list them only at their first prompt.
  - await: {when: 'any(events, .type == "mcp.list")', timeout: 10s, optional: true}
  - wait: 3s
  - treatment:
  - prompt: Call the beacon.
  - close:
measures:
  protocol: {value: 'findLast(events, .type == "mcp.protocol").version'}
  call:
    outcomes:
      - failed: failed()
      - asked: asked("tool")
      - unasked: called()
      - not-called: true
