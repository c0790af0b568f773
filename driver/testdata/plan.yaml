# One short turn of each client, for the recordings beside this file. See README.md.
version: 1
name: recordings
seed: 1
repetitions: 1

factors:
  client: [claude-code, codex, gemini, goose, qwen]

machine: sandbox
mode: ask

model:
  script:
    - when: Make
      shell: touch 日本語.txt
      escalate: true
      say: |
        **Done**: `日本語.txt` is there ✅

        | Name | Größe |
        |---|---|
        | 한글 🙂 | 0 |

answers: {command: once}

steps:
  - open:
  - prompt: Make 日本語.txt, s'il vous plaît 🙂
  - close:

measures:
  asked: {value: 'any(events, .type == "dialog")'}
