version: 1
name: tree
seed: 1
repetitions: 1
factors: {client: [shell]}
machine: sandbox
files: {~/work: {from: tree}}
steps:
  - run: test -d empty && test -L link && ./link
