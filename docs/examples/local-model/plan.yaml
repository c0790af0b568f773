# Can a small local model do two one-step tasks, through a client with tools and through one without?
version: 1
name: local-model
seed: 1
repetitions: 1
factors:
  client: [pi, aider]
  task:
    create: {prompt: Create a file named hello.txt that holds the word hello., check: grep -qi hello hello.txt}
    change: {prompt: 'In colour.txt, replace red with blue.', check: grep -qx blue colour.txt}
machine: sandbox
timeouts: {turn: 15m}   # a processor reads a client's prompt in minutes

model:
  upstream: {api: openai, url: 'http://127.0.0.1:18080', name: smollm2}
  max_requests: 8
  at_cap: result        # a model that loops has failed the task

files:
  ~/work/colour.txt: "red\n"

answers:
  file: session         # Aider asks before it reads or edits a file
  edit: [once, session]
  command: deny

steps:
  - open:
  - treatment:
  - prompt: ${{ task.prompt }}
finally:
  - run: {name: check, command: '${{ task.check }}', may_fail: true}

measures:
  done:
    description: Was the task done?
    value: find(events, .type == "run" && .name == "check").ok
