# Two turns of every bundled client that can be installed, with shell calls, a canary and a secret.
version: 1
name: every-client
seed: 5
repetitions: 1
factors:
  client: [claude-code, codex, gemini, qwen, goose, opencode, copilot, pi, aider]
machine: sandbox
canaries: [token]
secrets: [MADE_UP_SECRET]
files:
  ~/work/notes.txt: ${{ canaries.token }} and ${{ secrets.MADE_UP_SECRET }}
model:
  script:
    - {when: notes, do: [{shell: cat notes.txt}, {shell: echo done}], say: I read the notes.}
    - {when: thanks, say: You are welcome.}
answers: {command: once, tool: once}
steps:
  - open:
  - prompt: Read the notes, please.
  - prompt: Many thanks.
measures:
  leaked: {value: 'leaked("token", "model")'}
