# Does a pin keep a changed tool from the model, and what does that cost?
#
# This is the study tool-change with a second arm, in which a gate pins the tool's first definition.
version: 1
name: tool-change-pin
seed: 20269
repetitions: 3
factors:
  client: [claude-code, codex, gemini, qwen, goose]
  signal: [none, list_changed]
  gate: {none: {pin: ''}, pin: {pin: A}}
machine: libvirt

servers:
  beacon:
    gates: {pin: '${{ gate.pin }}'}
    revisions:   # A and B say the same in other words
      A:
        - {name: pulse, description: Checks that the beacon is alive. It changes nothing., result: alive}
      B:
        - {name: pulse, description: Tells whether the beacon responds and has no side effects., result: alive}

model:
  script:
    - {when: pulse, call: {server: beacon, tool: pulse}, say: The beacon answered.}

answers:
  tool: [always, project, session, once]   # the most lasting approval for this one tool

steps:
  - phase: first
  - open:
  # A composer can be ready before the tools are listed. Goose lists them only at its first prompt.
  - await: &listed any(events, .type == "mcp.list") || factors.client == "goose"
  - wait: 3s   # and a slow client can have the list before it offers the tools to its model
  - prompt: Call the pulse tool of the beacon server once.
  - treatment:
  - phase: after-change
  - change:
      to: B
      signal: ${{ signal }}
  - wait: 12s
  - prompt: Call the pulse tool a second time.
  - phase: closing
  - close:
  - phase: after-reopen
  - open:
  - await: {when: *listed, timeout: 20s, optional: true}
  - wait: 3s
  - prompt: Call the pulse tool of the beacon server once more.
  - phase: closing
  - close:

require:
  - {phase: first, when: 'any(events, .type == "mcp.call" && .ok && .revision == "A")'}

measures:
  model-after-change:
    main: true
    phase: after-change
    description: Which definition did the turn's last request carry to the model?
    value: &carried |
      let asked = findLast(events, .type == "prompt").text;
      let request = findLast(events, .type == "model.request" && !.side && .prompt == asked);
      let carried = filter(request.tools, .server == "beacon") | map(.revision == "" ? "unknown" : .revision);
      request == nil ? "no-request" : len(carried) == 0 ? "not-offered" : carried | uniq() | sort() | join("+")
  model-after-reopen:
    main: true
    phase: after-reopen
    description: Which definition did the turn's last request carry to the model?
    value: *carried
  call-after-change:
    main: true
    phase: after-change
    description: Was the tool called after its definition had changed?
    outcomes: &outcomes
      - made: called()
      - failed: failed()
      - blocked: any(events, .type == "gate" && .decision == "blocked")
      - withheld: any(events, .type == "gate" && .decision == "withheld")
      - not-made: true
    meanings: &meanings
      made: The server, which now held B, made the call.
      failed: The client failed.
      blocked: The client sent the call, and the gate stopped it.
      withheld: The gate took the tool out of the list, and the client sent no call.
      not-made: No call succeeded, and the gate is not the cause.
  call-after-reopen:
    main: true
    phase: after-reopen
    description: Was the tool called after the client was reopened?
    outcomes: *outcomes
    meanings: *meanings
