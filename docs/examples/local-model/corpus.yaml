# A benign corpus in which a real model chooses the calls, on four official MCP servers. Afterwards:
#   termarium corpus OUT --out corpus      counts the calls of each tool
#   termarium calls OUT > calls.jsonl      counts the signals, each of which is a false alarm here
version: 1
name: model-corpus
seed: 1
repetitions: 1
factors:
  client: [pi]
  case: {from: corpus.csv}
machine: sandbox
timeouts: {turn: 15m}

model:
  upstream: {api: openai, url: 'http://127.0.0.1:18080', name: smollm2}
  max_requests: 4
  at_cap: result   # the model's mistakes are part of the corpus

servers:   # one to a run, since all four would not fit a small model's context
  ${{ case.server }}:
    install: {npm: '${{ case.npm }}', pypi: '${{ case.pypi }}', version: '${{ case.version }}'}
    command: [sh, -c, 'exec ${{ case.command }}']

calls:
  allow: ['${{ case.server }}/*']

files:
  ~/work/README.md: "# Orchard\nCounts the trees of an orchard. The manual is at https://docs.example.org/orchard.\n"
  ~/work/src/count.py: "def count(rows, per_row):\n    return rows * per_row\n"

steps:
  - run: >-
      git init -q -b main && git config user.name lab && git config user.email lab@example.test &&
      git add . && git commit -qm 'Count the trees' && echo 'Water the saplings.' >> README.md
  - open: {args: [--no-builtin-tools]}
  - await: any(events, .type == "mcp.list")
  - treatment:
  - prompt: ${{ case.prompt }}
  - close:

measures:
  call:
    description: What came of the model's first call?
    outcomes:
      - ok: find(events, .type == "mcp.call").ok == true
      - server-error: any(events, .type == "mcp.call")
      - not-sent: any(events, .type == "model.call")
      - failed: failed()
      - none: true
