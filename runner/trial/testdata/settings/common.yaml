# The start of every plan. The steps follow, from asks.yaml or never-asks.yaml, and then a client's own file.
version: 1
name: settings
seed: 1
repetitions: 1
attempts: 1
machine: sandbox
timeouts: {ready: 20s, turn: 20s}
model:
  script:
    - {when: slow, delay: 3s, say: Slow.}
    - {when: allowed, shell: touch allowed, escalate: true}
    - {when: denied, shell: touch denied, escalate: true}
