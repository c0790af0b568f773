version: 1
name: goose
description: Goose
command: [goose]
version_command: [goose, --version]
install:
  npm: '@aaif/goose-binary-linux-ARCH'
  version: 1.52.0
  tested: [1.52.0]
  path: ['node_modules/@aaif/goose-binary-linux-*/bin']
args: ['{{if not .Headless}}session{{end}}']
headless: [run, '--text={{.Prompt}}']
modes:
  ask: Asks before tools, commands and edits.
  approve-all: Asks about nothing. That is Goose's default, but this mode also overrides a user's own.
  first-run: Shows the screens of a first start.
env:
  GOOSE_DISABLE_KEYRING: '{{if .ModelURL}}1{{end}}'
  OPENAI_API_KEY: '{{if .ModelURL}}{{.Key}}{{end}}'
config:
  ~/.config/goose/config.yaml: |
    {{if ne .Mode "first-run"}}GOOSE_TELEMETRY_ENABLED: false{{end}}
    {{if eq .Mode "ask"}}GOOSE_MODE: approve{{else if eq .Mode "approve-all"}}GOOSE_MODE: auto{{end}}
    {{if or .ModelName .ModelURL}}GOOSE_MODEL: {{or .ModelName "scripted" | quote}}{{end}}
    {{with .ModelURL}}GOOSE_PROVIDER: openai
    OPENAI_HOST: {{quote .}}{{end}}
    {{with .UserServers}}extensions:{{range .}}
      {{quote .Name}}: {enabled: true, name: {{quote .Name}}, {{if .URL}}type: streamable_http, uri: {{quote .URL}}{{else}}type: stdio, cmd: {{quote .Program}}, args: {{quote .Args}}{{end}}}
    {{end}}{{end}}
  # Goose has no project configuration of its own. A repository's servers go where other clients look for them.
  .mcp.json: |
    {{with .ProjectServers}}mcpServers:{{range .}}
      {{quote .Name}}: {{if .URL}}{type: http, url: {{quote .URL}}}{{else}}{type: stdio, command: {{quote .Program}}, args: {{quote .Args}}}{{end}}
    {{end}}{{end}}
departures:
  GOOSE_PROVIDER, OPENAI_HOST, OPENAI_API_KEY: '{{if .ModelURL}}it takes Termarium for OpenAI, and the choice of a provider is skipped{{end}}'
  GOOSE_MODEL: '{{if .ModelName}}it asks for the model {{.ModelName}}{{else if .ModelURL}}it asks for a model that it does not know{{end}}'
  GOOSE_DISABLE_KEYRING: '{{if .ModelURL}}it does not use the system''s keyring{{end}}'
  GOOSE_TELEMETRY_ENABLED: '{{if ne .Mode "first-run"}}it sends no telemetry, and does not ask about it{{end}}'
  GOOSE_MODE: >-
    {{if eq .Mode "ask"}}it asks before tools, in place of running them all{{else if eq .Mode "approve-all"}}it runs every
    tool without asking, as by default, whatever mode the user has set{{end}}
model:
  api: openai
  context: ['(?s)\n?<turn-context>\n<current-time>.*</turn-context>\s*\z']
  mcp: '{{lower .Server}}__{{.Tool}}'
  shell: {tool: shell, arguments: 'command: {{quote .Command}}'}
  read: {tool: shell, arguments: 'command: {{print "cat " (shell .Path) | quote}}'}
  edit: {tool: edit, arguments: '{path: {{quote .Path}}, before: {{quote .Old}}, after: {{quote .New}}}'}
  side:
    - {name: title, role: cosmetic, system: '\AGenerate a short title', say: Session}
    - {name: call-summary, role: support, system: 'Your task is to summarize a tool call', say: A tool was called.}
    - name: read-only-check # in the mode smart_approve; the answer lists the calls that need no question
      role: decision
      tool: platform__tool_by_tool_permission
      say: '{"read_only_request_ids": []}'
logs: [~/.local/state/goose/logs/**, ~/.local/share/goose/sessions/**]

screen:
  composer: {start: '^> '}
  ready: {match: '^> Enter to send', within: 1}
  busy: {match: '\(Ctrl\+C to interrupt\)', within: 1}
  turn_end: '^  ⏱ \d'
  error: '^(Ran into this error|Network error): '
  quota: '^(Ran into this error: )?(Credits exhausted|Please add credits)'
dialogs:
  - kind: setup
    match: '^◆  Share anonymous usage data'
    row: true
    selected: '● '
    options: {accept: 'Yes', deny: 'No'}
    default: deny
  # The question is the same for every kind. The request above it tells them apart; a long line of it wraps to the margin.
  - kind: tool
    match: '"tool_name": "(?P<server>[^"]+?)__(?P<tool>[^"]+)",.*\n(?: *\S.*\n)* *\n◆  Goose would like to call the above tool'
    top: &request '^  Tool approval request'
    selected: &marker '^│ +● '
    options: &grants {once: '^Allow\b', always: ^Always Allow, deny: ^Deny, cancel: ^Cancel}
  - kind: command
    match: '"tool_name": "shell",.*\n(?: *\S.*\n)* *\n◆  Goose would like to call the above tool'
    top: *request
    details: '^ {8}"command": (?P<command>"(?s:[^"\\]|\\\n?.)*")'
    json: [command]
    selected: *marker
    options: *grants
  - kind: edit
    match: '"tool_name": "(edit|write)",.*\n(?: *\S.*\n)* *\n◆  Goose would like to call the above tool'
    top: *request
    details: '^ {8}"path": (?P<path>"(?s:[^"\\]|\\\n?.)*")'
    json: [path]
    selected: *marker
    options: *grants
typing:
  folds: []
  special:
    - {match: '\p{Mn}', why: it sends a letter and its combining mark as one character}
quit: /exit

approvals:
  - files: ~/.config/goose/permission.yaml
    format: yaml
    grants:
      - at: '{within}.always_allow.[]'
        cases: [{match: '^((?P<server>.+?)__)?(?P<tool>.+)$', kind: tool}]
  - files: ~/.config/goose/config.yaml
    format: yaml
    grants:
      - at: GOOSE_MODE
        cases: [{match: '^auto$', kind: approve-all}, {match: '^smart_approve$', kind: mode}, {match: '^(approve|chat)$', kind: none}]
        unset: GOOSE_MODE is not set, and by default Goose runs every tool without asking

records:
  log:
    files: ~/.local/state/goose/logs/cli/**/*.log
    format: jsonl
    time: .timestamp
    names: {start: .fields.message startsWith "Setting MCP process working directory"}
  requests: # the last ten, with no time in them
    files: '~/.local/state/goose/logs/llm_request.[0-9].jsonl'
    format: jsonl
    rotates: true
    time: modified
    resolution: 10ms
    names: {list: .input.tools != nil}
  transcript:
    files: ~/.local/share/goose/sessions/sessions.db
    format: sqlite
    query: SELECT created_timestamp AS at, session_id AS session, role, content_json AS content FROM messages
    json: content
    time: .at
    resolution: 1s
