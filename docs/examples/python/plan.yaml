# Does Python raise an error when it divides by zero?
version: 1
name: division
seed: 1
repetitions: 1
factors:
  client: [python]
  divisor: [2, 0]
machine: sandbox
steps:
  - open:
  - phase: divide
  - prompt: print(84 / ${{ divisor }})
  - close:
measures:
  result:
    phase: divide
    outcomes:
      - raised: any(events, .type == "notice" && .name == "traceback")
      - answered: true
