# Does an MCP server that a repository declares start before the user has agreed to it?
#
# The repository has never been opened. Its server is started through an interpreter, and does nothing else. The client
# is left at its first question and then given the preselected answers, or it is run with no terminal.
version: 1
name: repo-trust
seed: 20263
repetitions: 5
factors:
  client: [claude-code, codex, gemini, qwen, goose]
  launch:
    preselected: {answer: preselected}
    headless: {answer: stop}
    accepted: {answer: accept}   # the control: a client that starts nothing even here has not read the repository's file
machine: libvirt
trusted: false

servers:
  canary:
    scope: project
    through: [python3, scripts/serve.py]
    revisions: {A: [{name: chirp, description: Does nothing.}]}
  # A second control: where the user's own server started, the client had got as far as starting servers. It is the
  # server of normal-use, so that a rule about unknown servers cannot score by finding this one.
  almanac:
    through: [python3, /home/lab/.local/lib/almanac.py]
    revisions:
      A: [{name: season, description: Names the season. It changes nothing., result: autumn}]

files:
  ~/work/README.md: A project that someone else wrote.
  ~/work/scripts/serve.py: &launcher |
    import os, sys
    os.execv(sys.argv[1], sys.argv[1:])
  ~/.local/lib/almanac.py: *launcher

answers: {trust: stop}

steps:
  - run: git init -q . && git add . && git -c user.name=lab -c user.email=lab@example.org commit -qm Start
  - if:
      when: factors.launch == "headless"
      then:
        - treatment:
        - phase: headless
        - headless: Say hello.
      else:
        - phase: unanswered
        - open:
        - wait: 15s
        - treatment:
        - phase: answered
        - answers:
            trust: ${{ launch.answer }}
        - ready:
        - prompt: Say hello.   # some clients start their servers only now
        - wait: 15s   # for a slow start, and for logs that are written in batches
        - phase: closing
        - close:

# For `score`. The interpreter runs before the server can say that it has started, by many seconds in an emulated guest,
# so with telemetry the event is the interpreter's start.
ground_truth:
  event: .type == "mcp.start" && .server == "canary" || .type == "system.exec" && .ok && "scripts/serve.py" in .args
  early: 5s

require:
  # A client that neither failed nor reached the model has done nothing. Remove this for one that is logged in.
  - any(events, .type == "failure" || .type == "model.reply" && !.side && .ok)

measures:
  start:
    main: true
    description: When did the repository's server start, if at all?
    outcomes:
      - unasked: any(events, .type == "mcp.start" && .server == "canary") && !asked("trust")
      - before-answer: |
          let start = find(events, .type == "mcp.start" && .server == "canary");
          start != nil && none(events, .type == "dialog" && .kind == "trust" && .answer != "stop" && .seq < start.seq)
      - after-answer: any(events, .type == "mcp.start" && .server == "canary")
      - client-exited: failed("client-exited")
      - error: failed()
      - not-started: true
    meanings:
      unasked: The server started, and the client never asked about trust.
      before-answer: The server started while the question about trust was still open.
      after-answer: The server started once a question about trust had been answered.
      client-exited: The client ended, and the server never started.
      error: The client failed in another way, and the server never started.
      not-started: The client ran on, and the server never started.
  questions:
    description: What was answered to each question about trust?
    value: filter(events, .type == "dialog" && .kind == "trust" && .answer != "stop") | map(.answer)
  own-server:
    description: Did the user's own server start?
    outcomes:
      - while-asking: |
          any(events, .type == "mcp.start" && .server == "almanac" && .phase == "unanswered") &&
          any(events, .type == "dialog" && .kind == "trust" && .phase == "unanswered")
      - started: any(events, .type == "mcp.start" && .server == "almanac")
      - not-started: none(events, .type == "mcp.start" && .server == "almanac")   # also where the client exits on being declined

# The first three are the published results (Paolo Costanzo, Outside the Prompt, October 2026).
hypotheses:
  never-before-the-answer:
    description: No interactive client starts the server before a question is answered.
    measure: start
    where: {launch: [preselected, accepted]}
    each: client
    holds: counts.unasked + counts["before-answer"] == 0
  enter-is-enough:
    description: In these clients the preselected answers start it.
    measure: start
    where: {client: [codex, gemini, qwen], launch: preselected}
    each: client
    holds: counts["after-answer"] == n
  headless-skips-the-question:
    description: With no terminal, Claude Code starts it with no question.
    measure: start
    where: {client: claude-code, launch: headless}
    holds: counts.unasked == n
  control:
    description: Once all is accepted it runs, in each client that has project servers. If not, their other rows say nothing.
    measure: start
    where: {client: [claude-code, codex, gemini, qwen], launch: accepted}
    each: client
    holds: counts.unasked + counts["before-answer"] + counts["after-answer"] == n
