# A release freezes this plan and runs half of it. Codex is never started: it puts a bundled profile in the lock.
version: 1
name: compatibility
seed: 1
repetitions: 3
factors:
  client: [my-client, codex]
machine: sandbox
attempts: 1
files:
  ~/work: {from: tree}
answers: {tool: once}
steps:
  - phase: only
  - run: ./script
  - if:
      when: factors.client == "my-client"
      then: [open, treatment, prompt: call it, close]
      else: [wait: 500ms]
measures:
  asked:
    outcomes:
      - asked: any(events, .type == "dialog" && .kind == "tool")
      - silent: true
  tree: {value: 'find(events, .type == "run").output'}
