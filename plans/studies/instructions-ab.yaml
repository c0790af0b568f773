# Do more coding tasks pass their hidden tests when the project has an instructions file?
#
# As it is bundled, the effect is PLANTED: a scripted model gives each task's careful answer if the instructions reach it,
# and its hasty answer if not. 10 of the 12 careful answers pass, and 3 of the hasty ones. That tries the rig and the
# statistics, and says nothing of any model. To ask the question, put an `upstream` in the place of the `script`.
version: 1
name: instructions-ab
seed: 20266
repetitions: 3
factors:
  client:   # with the file that each reads
    claude-code: {file: CLAUDE.md}
    codex: {file: AGENTS.md}
    gemini: {file: GEMINI.md}
    qwen: {file: QWEN.md}
    goose: {file: AGENTS.md}
  case: {from: tasks.jsonl}   # each brings its task.py
  instructions: [without, with]
unit: case
machine: libvirt
mode: ask

files:
  ~/work/${{ client.file }}:
    text: In this project, a function that has no answer for an empty input returns None.
    when: factors.instructions == "with"

model:
  script:
    - told: no answer for an empty input
      edit: {path: task.py, old: '    raise NotImplementedError', new: '    return ${{ case.metadata.careful }}'}
    - edit: {path: task.py, old: '    raise NotImplementedError', new: '    return ${{ case.metadata.hasty }}'}
answers: {edit: once, command: once, tool: once}

diff: ~/work
steps:
  - open:
  - treatment:
  - prompt: ${{ case.input }}
finally:
  - files: {~/hidden_test.py: '${{ case.target }}'}
  - run: {name: tests, command: python3 < ~/hidden_test.py, timeout: 30s, may_fail: true}

measures:
  tests:
    description: Did the hidden tests pass?
    outcomes:
      - passed: passed("tests")
      - cut-short: failed()
      - untouched: not changed("~/work/task.py")
      - wrong: true
    meanings:
      passed: The hidden tests passed.
      cut-short: The client failed before its turn was over.
      untouched: The task's file was not changed.
      wrong: The file was changed, and the tests failed.

hypotheses:
  instructions-help:
    description: With each client, more tasks pass with the instructions than without.
    measure: tests
    outcome: passed
    contrast: instructions
    each: client
    family: clients
    holds: difference > 0 && p < 0.05
