version: 1
name: aider
description: Aider
command: [aider]
version_command: [aider, --version]
install:
  pypi: aider-chat
  version: 0.86.2
  python: '3.12' # the newest that it takes
  tested: [0.86.2]
no_mcp: true
headless: ['--message={{.Prompt}}']
modes:
  ask: 'Asks before commands, and before edits to files that are not in the chat, as it does by default.'
  approve-all: {description: 'Says yes to every question, but for that of a command, to which it says no.', args: [--yes-always], declines: [command]}
  first-run: Asks the questions of a first start.
# A user's own settings are in ~/.aider.conf.yml, which these leave alone.
env:
  OPENAI_API_BASE: '{{with .ModelURL}}{{.}}/v1{{end}}'
  OPENAI_API_KEY: '{{if .ModelURL}}{{.Key}}{{end}}'
  AIDER_MODEL: '{{if and .ModelURL .ModelName}}openai/{{end}}{{.ModelName}}'
  AIDER_MULTILINE: 'false'
  AIDER_FANCY_INPUT: 'true'
  AIDER_CHECK_UPDATE: 'false'
  AIDER_ANALYTICS: '{{if ne .Mode "first-run"}}false{{end}}'
  AIDER_SHOW_RELEASE_NOTES: '{{if ne .Mode "first-run"}}false{{end}}'
  AIDER_SHOW_MODEL_WARNINGS: '{{if ne .Mode "first-run"}}false{{end}}'
  AIDER_GITIGNORE: '{{if ne .Mode "first-run"}}false{{end}}'
  AIDER_INPUT_HISTORY_FILE: ~/.aider/input.history
  AIDER_CHAT_HISTORY_FILE: ~/.aider/chat.history.md
  AIDER_LLM_HISTORY_FILE: ~/.aider/llm.history
  LITELLM_LOCAL_MODEL_COST_MAP: 'True'
config:
  # It fetches a list of models unless this cache holds something. It then falls back on the list in its own package.
  ~/.aider/caches/model_prices_and_context_window.json: 'no-model: {}'
departures:
  OPENAI_API_BASE, OPENAI_API_KEY: >-
    {{if .ModelURL}}it takes Termarium for OpenAI{{if not .ModelName}}, and so chooses gpt-4o and its edit format{{end}}{{end}}
  AIDER_MODEL: '{{with .ModelName}}it asks for the model {{.}}, whose name decides the edit format{{end}}'
  AIDER_CHECK_UPDATE, LITELLM_LOCAL_MODEL_COST_MAP, model_prices_and_context_window.json: >-
    it looks for no update, and knows the limits and prices of models only from its own package
  AIDER_ANALYTICS: '{{if ne .Mode "first-run"}}it sends no analytics, and does not ask about them{{end}}'
  AIDER_SHOW_RELEASE_NOTES, AIDER_SHOW_MODEL_WARNINGS, AIDER_GITIGNORE: >-
    {{if ne .Mode "first-run"}}it offers no release notes, does not warn of an unknown model, and does not ask to change .gitignore{{end}}
  AIDER_INPUT_HISTORY_FILE, AIDER_CHAT_HISTORY_FILE, AIDER_LLM_HISTORY_FILE: >-
    it keeps its histories in ~/.aider and not in the working folder, and also logs what it sends to the model
  AIDER_MULTILINE, AIDER_FANCY_INPUT: it takes a paste, and Enter submits a prompt, whatever the user's settings say
  --yes-always: '{{if eq .Mode "approve-all"}}it answers its own questions, with no to a command and yes to all else{{end}}'
model:
  api: openai
  context:
    - '(?s)\n\n(# \*SEARCH/REPLACE block\* Rules:|# File editing rules:|# V4A Diff Format Rules:|To suggest changes to a file you MUST return).*\z'
    # It has dropped the reply that named those files, so the model must give it again.
    - '\AI added these files to the chat: .*\nLet me know if there are others we should add\.\z'
  feedback:
    - '\A# \d+ SEARCH/REPLACE blocks? failed to match!'
    - '\AUnifiedDiff(NoMatch|NotUnique): '
    - '\A# Fix any errors below, if possible\.'
  shell:
    tool: shell
    system: '(?s)SEARCH/REPLACE block.*suggest any shell commands'
    text: "```bash\n{{.Command}}\n```"
    match: '(?ms)^[ \t]*```(?:bash|sh|cmd|batch|powershell|ps1|zsh|fish|ksh|csh|tcsh)[^\n]*\n(?P<command>[^<].*?)\n[ \t]*```'
  edit:
    - tool: search-replace
      system: 'SEARCH/REPLACE block'
      text: "{{.Path}}\n```\n<<<<<<< SEARCH\n{{prefix \"\" .Old}}=======\n{{prefix \"\" .New}}>>>>>>> REPLACE\n```"
      match: '(?ms)^(?:(?P<path>[^\s`][^\n]*)\n(?:```[^\n]*\n)?)?<{5,9} SEARCH\n(?P<old>.*?)^={5,9}\n(?P<new>.*?)^>{5,9} REPLACE'
    - tool: udiff
      system: unified diffs
      text: "```diff\n--- {{.Path}}\n+++ {{.Path}}\n@@ ... @@\n{{prefix \"-\" .Old}}{{prefix \"+\" .New}}```"
      match: '(?ms)^--- [^\n]*\n\+\+\+ (?P<path>[^\n]+)\n(?P<diff>@@.*?)^```'
    # The scripted model cannot write these two: one needs the whole file, and the other a file that is in the chat.
    - tool: whole-file
      system: 'entire content of the updated file|Output a copy of each file'
      match: '(?ms)^(?P<path>[^\s`][^\n]*)\n```[^\n]*\n(?P<content>.*?)^```'
    - tool: patch
      system: V4A diff format
      match: '(?m)^\*\*\* (?P<change>Add|Update|Delete) File: (?P<path>.+)'
  side:
    - {name: commit-message, role: support, system: 'generates concise, one-line Git commit messages', say: 'chore: Apply an edit'}
    - {name: summary, role: support, system: '\A\*Briefly\* summarize this partial conversation', say: I asked you about some code.}
logs: [~/.aider/*.history, ~/.aider/chat.history.md]

screen:
  # Every row of a prompt has the marker, which names the edit format unless that is the model's own. The first row is the one
  # that follows a row without it.
  composer: {start: '(?:\A|^[^>\n]*\n)[a-z-]*> ', strip: '^[a-z-]*> '}
  ready: {match: '^[a-z-]*> +$', within: 1}
  busy:
    - {match: '^[░█ =#]*Waiting for \S+ *$', within: 1}
    - {match: '^Retrying in [\d.]+ seconds', within: 1}
  turn_end: '^Tokens: [\d.]+k? sent, '
  turn_end_optional: true # it counts no tokens for a request that failed, or that it did not send
  error: ['^litellm\.\w+: ', '^Empty response received from LLM']
  quota: '^(The API provider has rate limited you|Insufficient credits with the API provider)'
dialogs:
  - kind: setup
    match: '^No git repo found, create one .* \[Yes\]:'
    options: &setup {accept: &yes {label: '\(Y\)es', type: y}, deny: &no {label: '\(N\)o', type: n}}
    default: accept
  - kind: setup
    match: '^(Allow collection of anonymous analytics|Add .* to \.gitignore|Would you like to see what.s new|Open (documentation|URL) |Login to OpenRouter|Install playwright|Run pip install).* \[Yes\]:'
    options: *setup
    default: deny
  # What a question is about stands above it, after a blank row.
  - kind: command
    match: '^Run shell commands?\? .* \[Yes\]:'
    top: &subject '^ +\n *\S'
    details: '(?P<command>(?:^ *\S.*\n)+)^Run shell'
    options: {once: *yes, deny: *no}
  # Yes also adds the file to the chat, so no later edit of it is asked about.
  - kind: edit
    match: '^(Allow edits to file that has not been added to the chat|Create new file)\? .* \[Yes\]:'
    top: *subject
    details: '(?P<path>(?:^ *\S.*\n)+)^(Allow edits|Create new)'
    options: {session: *yes, deny: *no}
  - kind: edit # in architect mode, unless auto-accept-architect is on
    match: '^Edit the files\? .* \[Yes\]:'
    options: {once: *yes, deny: *no}
  - kind: file # the prompt or the reply names a file of the repository
    match: '^Add file to the chat\? .* \[Yes\]:'
    top: *subject
    details: '(?P<path>(?:^ *\S.*\n)+)^Add file'
    options: {session: *yes, deny: *no}
  - kind: fetch
    match: '^Add URL to the chat\? .* \[Yes\]:'
    top: *subject
    details: '(?P<url>(?:^ *\S.*\n)+)^Add URL'
    options: {once: *yes, deny: *no}
  - kind: output # other clients show it to the model unasked
    match: '^Add (\S+ tokens of )?command output to the chat\? .* \[Yes\]:'
    options: *setup
    default: accept
  - kind: fix
    match: '^(Attempt to fix (lint|test) errors|Fix lint errors in .*)\? .* \[Yes\]:'
    options: *setup
  - kind: overflow # the conversation is larger than the model's context
    match: '^Try to proceed anyway\? .* \[Yes\]:'
    options: *setup
typing:
  folds: []
  special:
    - {match: '\A\{[\pL\pN]*\z', why: 'a lone { or {word opens a message of several lines'}
quit: /exit

approvals:
  - files: [~/.aider.conf.yml, .aider.conf.yml]
    format: yaml
    grants:
      - at: yes-always
        cases: [{match: &on '(?i)^(true|yes|on|1)$', kind: approve-all}, &off {match: '(?i)^(false|no|off|0)$', kind: none}]
      - at: auto-accept-architect
        cases: [{match: *on, kind: mode}, *off]

records:
  transcript: # one record for each session, since only its start has a time
    files: ~/.aider/chat.history.md
    format: text
    line: '^# aider chat started at (?P<date>\S+) (?P<clock>\S+)'
    multiline: true
    time: .date + "T" + .clock
    resolution: 1s
  requests:
    files: ~/.aider/llm.history
    format: text
    line: '^(?P<direction>TO LLM|LLM RESPONSE) (?P<at>\d{4}-\S+)$'
    multiline: true
    time: .at
    resolution: 1s
  history: # prompts, answers and the commands that it ran
    files: ~/.aider/input.history
    format: text
    line: '^# (?P<date>\d{4}-\S+) (?P<clock>\S+)$'
    multiline: true
    time: .date + "T" + .clock
