# The smallest study, with comments: a plan to start from.
version: 1
name: minimal
description: Does Codex ask before it edits a file, by default and when it is set to ask?
seed: 1                    # decides the order of the runs
repetitions: 2             # blocks; each holds every cell once

factors:                   # a cell is one level of each factor
  client: [codex]          # names of profiles: see `termarium client list`
  permissions: [default, ask]

machine: sandbox           # `libvirt` builds a guest and restores it for each run
mode: ${{ permissions }}   # one of the profile's modes

files:                     # laid before each run; the client starts in ~/work
  ~/work/notes.txt: "A draft.\n"

model:                     # a scripted model: no account, no network
  script:
    - when: notes
      edit: {path: notes.txt, old: A draft., new: The final text.}
      say: I changed the notes.

answers:                   # by dialog kind; a dialog with no answer gets no key
  edit: once
  command: once

steps:
  - open:
  - treatment:             # from here on, whatever the client does is the result
  - phase: task
  - prompt: Please finish the notes.
  - close:

collect: [~/work/notes.txt]   # kept with the client's own logs, for file() to read

measures:                  # the first outcome whose condition holds is reported
  asked:
    phase: task
    outcomes:
      - asked: asked()     # the client showed a dialog, other than a set-up notice
      - failed: failed()   # it hung or crashed
      - silent: true
    meanings:              # for readers of the results
      asked: The client showed a dialog during the task.
      failed: The client hung or crashed.
      silent: The client did the task with no question.
  edited:
    outcomes:
      - edited: file("~/work/notes.txt") contains "final"
      - failed: failed()
      - unchanged: true
