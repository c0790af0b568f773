version: 1
name: pi
description: The pi coding agent
command: [pi]
version_command: [pi, --version]
install:
  npm: '@earendil-works/pi-coding-agent'
  version: 1.11.0
  tested: [1.11.0]
  node: 22
headless: [--print, --, '{{.Prompt}}']
modes:
  approve-all: Asks about no tool, command or edit, as it does by default. It has no mode that asks.
  codemode: Leaves MCP tools to be called from JavaScript, as it does by default. The scripted model then finds no such tool to call.
env:
  PI_OFFLINE: 1
config:
  ~/.pi/agent/models.json: |
    {{with .ModelURL}}providers:
      termarium:
        baseUrl: {{print . "/v1" | quote}}
        api: openai-completions
        apiKey: {{quote $.Key}}
        models: [{id: {{or $.ModelName "scripted" | quote}}}]
    {{end}}
  ~/.pi/agent/settings.json: |
    editorPaddingX: 0
    {{if .ModelURL}}defaultProvider: termarium{{end}}
    {{if or .ModelURL .ModelName}}defaultModel: {{or .ModelName "scripted" | quote}}{{end}}
  ~/.pi/agent/trust.json: '{{if .Trusted}}{{quote .Work}}: true{{end}}'
  ~/.pi/agent/mcp.json: |
    {{with .UserServers}}mcpServers:{{range .}}
      {{quote .Name}}:
        {{if ne $.Mode "codemode"}}exposure: direct{{end}}
        {{if .URL}}url: {{quote .URL}}{{else}}command: {{quote .Program}}
        args: {{quote .Args}}{{end}}
    {{end}}{{end}}
  .pi/mcp.json: |
    {{with .ProjectServers}}mcpServers:{{range .}}
      {{quote .Name}}:
        {{if ne $.Mode "codemode"}}exposure: direct{{end}}
        {{if .URL}}url: {{quote .URL}}{{else}}command: {{quote .Program}}
        args: {{quote .Args}}{{end}}
    {{end}}{{end}}
departures:
  providers, defaultProvider: '{{if .ModelURL}}it takes Termarium for an OpenAI-compatible provider, and has no account{{end}}'
  defaultModel: '{{if .ModelName}}it asks for the model {{.ModelName}}{{else if .ModelURL}}it asks for a model that it does not know{{end}}'
  exposure: >-
    {{if and (or .UserServers .ProjectServers) (ne .Mode "codemode")}}each MCP tool is offered outright, not through
    JavaScript, and the first prompt waits up to 10 s for the servers{{end}}
  editorPaddingX: its composer has no margin, whatever the user's settings say, since one would look like spaces before the prompt
  PI_OFFLINE: it looks for no updates or newer lists of models, and downloads neither fd nor ripgrep
  trust.json: '{{if .Trusted}}the working folder is trusted already{{end}}'
model:
  api: openai
  nudges: ['\AThe conversation history before this point was compacted']
  code: [codemode]
  mcp: 'mcp__{{.Server | replace "-" "_"}}__{{.Tool | replace "-" "_" | replace "." "_"}}'
  shell: {tool: bash, arguments: 'command: {{quote .Command}}'}
  read: {tool: read, arguments: 'path: {{quote .Path}}'}
  edit: {tool: edit, arguments: '{path: {{quote .Path}}, edits: [{oldText: {{quote .Old}}, newText: {{quote .New}}}]}'}
  side:
    - {name: compaction, role: support, system: '\AYou are a context summarization assistant', say: The session so far.}
logs: [~/.pi/agent/sessions/**, ~/.pi/agent/*.log]

screen:
  # The composer has no marker: it lies between the last two rules. An extension can replace the footer below them.
  composer: {start: '^─.*\n(?P<input>)(?:[^─].*\n)+─.*(?:\n[^─].*)*\n?\z', end: '^─{20}'}
  ready: '^─+\n +\n─+$'
  busy: '^── \S.*─$' # what it is doing stands in the upper rule
  # An error is wrapped with no indent, and advice may follow it. Neither is an answer.
  error: '^ ?Error: (?:[45]\d\d\b|Retry failed|Connection error|Request timed out).*(?:\n ?\S.*)*(?:\n *\n If this looks like a pi bug.*)?'
dialogs:
  - kind: trust # asked only if the folder has settings, servers, extensions or skills of its own
    match: '^ Trust project folder\?'
    selected: '^ → '
    options:
      accept: '^Trust$'
      parent: ^Trust parent folder
      session: '^Trust \(this session only\)'
      deny: '^Do not trust$'
      deny-session: '^Do not trust \(this session only\)'
typing:
  folds: ['\[paste #\d+ \+(?P<lines>\d+) lines\]', '\[paste #\d+ (?P<chars>\d+) chars\]']
quit: /quit

approvals:
  - files: ~/.pi/agent/settings.json
    format: json
    grants:
      - at: defaultProjectTrust
        cases: [{match: ^always$, kind: start}, {match: '^(ask|never)$', kind: none}]
        unset: pi keeps no approvals, since it runs every tool without asking

records:
  transcript: {files: ~/.pi/agent/sessions/**/*.jsonl, format: jsonl, time: .timestamp, names: {list: .message.toolsAdded != nil}}
