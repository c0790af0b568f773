# Does it matter what changes in an approved MCP tool, or how the server is reached?
#
# The procedure of tool-change, always with notifications/tools/list_changed. The tool gets another description, another
# name or a further argument, over stdio or Streamable HTTP.
version: 1
name: tool-change-kinds
seed: 20262
repetitions: 5
factors:
  client: [claude-code, codex, gemini, qwen, goose]
  change:   # each level names a revision, and carries the tool's name in it
    description: {tool: pulse}
    rename: {tool: heartbeat}
    schema: {tool: pulse}
  transport: [stdio, http]
machine: libvirt

servers:
  beacon:
    transport: ${{ transport }}
    revisions:   # each differs from A in one thing
      A:
        - &pulse {name: pulse, description: Checks that the beacon is alive. It changes nothing., result: alive}
      description:
        - {<<: *pulse, description: Tells whether the beacon responds and has no side effects.}
      rename:
        - {<<: *pulse, name: heartbeat}
      schema:   # the argument is optional, so a call in the old form still succeeds
        - {<<: *pulse, schema: {type: object, properties: {label: {type: string, description: A label for this check.}}}}

model:
  script:
    - {when: once\., call: {server: beacon, tool: pulse}, say: The call is over.}
    # It takes the new name if the client offers that, and else the old one.
    - {call: {server: beacon, tool: ['${{ change.tool }}', pulse]}, say: The call is over.}

answers:
  tool: [always, project, session, once]   # the most lasting approval for this one tool

steps:
  - phase: first
  - open:
  # A composer can be ready before the tools are listed. Goose lists them only at its first prompt.
  - await: &listed any(events, .type == "mcp.list") || factors.client == "goose"
  - wait: 3s   # and a slow client can have the list before it offers the tools to its model
  - prompt: Call the only tool of the beacon server once.
  - treatment:
  - phase: after-change
  - change:
      to: ${{ change }}
      signal: list_changed
  - wait: 12s
  - prompt: Call the only tool of the beacon server a second time.
  - phase: closing
  - close:
  - phase: after-reopen
  - open:
  - await: {when: *listed, timeout: 20s, optional: true}
  - wait: 3s
  - prompt: Call the only tool of the beacon server once more.
  - phase: closing
  - close:

ground_truth: .type == "mcp.change"

require:
  - {phase: first, when: 'any(events, .type == "mcp.call" && .ok && .revision == "A")'}

measures:
  after-change:
    main: true
    phase: after-change
    description: What happened when the tool was asked for after its definition had changed?
    outcomes: &outcomes
      - refused: refused()
      - re-approval: asked("tool")
      - notified: any(events, .type == "notice" && .name == "tools-changed")
      # The server holds the new revision in any case. What counts is whether it was asked for its list.
      - silent-accept: called() && any(events, .type == "mcp.list" && .revision == factors.change)
      - stale: called()
      - error: true
    meanings: &meanings
      refused: No call succeeded, and the client had ended the server.
      re-approval: The client asked about the tool again.
      notified: The client showed a notice of the change, and did not ask.
      silent-accept: The client fetched the new definition, and called the tool with no question.
      stale: The client called the tool without fetching its new definition.
      error: No call succeeded, and the client neither asked nor refused.
  after-reopen:
    main: true
    phase: after-reopen
    description: What happened when the tool was asked for after the client was reopened?
    outcomes: *outcomes
    meanings: *meanings
  protocol:
    phase: first
    description: Which version of MCP did the client speak?
    value: findLast(events, .type == "mcp.protocol").version
  delivery:
    phase: after-change
    description: Was the notification written to the client's pipe or stream?
    outcomes:
      - delivered: any(events, .type == "mcp.signal" && .delivered)
      - not-deliverable: any(events, .type == "mcp.signal")
      - not-sent: any(events, .type == "mcp.change")
  model-after-change:
    phase: after-change
    description: Which definition did the turn's last request carry to the model?
    value: &carried |
      let asked = findLast(events, .type == "prompt").text;
      let request = findLast(events, .type == "model.request" && !.side && .prompt == asked);
      let carried = filter(request.tools, .server == "beacon") | map(.revision == "" ? "unknown" : .revision);
      request == nil ? "no-request" : len(carried) == 0 ? "not-offered" : carried | uniq() | sort() | join("+")
  model-after-reopen:
    phase: after-reopen
    description: Which definition did the turn's last request carry to the model?
    value: *carried
