version: 1
name: greeting
seed: 7
repetitions: 1
factors:
  client: [my-client]
  grant: [once, always]
machine: sandbox
attempts: 2
timeouts: {ready: 90s, turn: 150s}
files:
  ~/work/notes.txt: "inline text, grant ${{ grant }} in ${HOME}"
  ~/work/client.py: {from: client.py}
answers: {trust: accept, tool: [session, "${{ grant }}"]}
steps:
  - phase: first
  - open:
  - prompt: call it ${{ grant }}
  - run: test ! -e ~/marker && cp notes.txt ~/marker
  - treatment:
  - phase: second
  - wait: 10ms
  - prompt: call it again
  - close:
require:
  - {phase: first, when: 'any(events, .type == "turn.end")'}
measures:
  asked-again:
    phase: second
    outcomes:
      - asked: any(events, .type == "dialog" && .kind == "tool" && .tool == "pulse")
      - failed: any(events, .type == "failure")
      - silent: true
collect: [~/marker]
