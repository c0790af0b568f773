version: 1
name: export
seed: 1
repetitions: 1
factors: {client: [shell]}
machine: sandbox
files: {~/work: {from: repo}}
collect: [~/work]
steps:
  - run: test -f .git/HEAD && test -f .gitignore
measures:
  head: {value: 'trim(file("~/work/.git/HEAD"))'}
