# Cursor CLI needs its vendor's installer and a login, so this profile has never been run.
# Use it in an adopted guest where the client is installed and logged in, with `model: {login: true}`.
version: 1
name: cursor
description: Cursor CLI
unverified: true
command: [cursor-agent]
version_command: [cursor-agent, --version]
args: ['{{with .ModelName}}--model={{.}}{{end}}']
headless: [--print, --, '{{.Prompt}}']
modes:
  ask: The same as the default, in which Cursor asks before tools and commands.
  approve-all: {description: Asks about nothing that its settings do not deny., args: [--force]}
config:
  ~/.cursor/mcp.json: |
    {{with .UserServers}}mcpServers:{{range .}}
      {{quote .Name}}: {{if .URL}}{url: {{quote .URL}}}{{else}}{command: {{quote .Program}}, args: {{quote .Args}}}{{end}}
    {{end}}{{end}}
  .cursor/mcp.json: |
    {{with .ProjectServers}}mcpServers:{{range .}}
      {{quote .Name}}: {{if .URL}}{url: {{quote .URL}}}{{else}}{command: {{quote .Program}}, args: {{quote .Args}}}{{end}}
    {{end}}{{end}}
departures:
  --model: '{{with .ModelName}}it asks for the model {{.}}{{end}}'
  --force: '{{if eq .Mode "approve-all"}}it runs commands without asking, unless its settings deny them{{end}}'
logs: [~/.cursor/chats/**, ~/.cursor/projects/**/agent-transcripts/**]

screen:
  composer: {start: '^[ │]*→ '}
  ready: 'Plan, search, build|Add a follow-up'
  busy: ctrl\+c to stop
  quota: 'You.ve hit your usage limit'
dialogs:
  - kind: tool
    match: 'Run this MCP tool\?'
    selected: &marker '^[ │]*→ '
    options:
      once: '^Run\b'
      always: ^Allowlist MCP Tool
      deny: '^(Skip|Reject)'
  - kind: command
    match: 'Run this command\?'
    selected: *marker
    options: {once: '^Run \(once\)', deny: '^(Skip|Reject)'}

approvals:
  - files: [~/.cursor/cli-config.json, ~/.config/cursor/cli-config.json, .cursor/cli.json]
    format: json
    grants:
      - at: permissions.allow.[]
        cases:
          - {match: '^Mcp\((?P<server>[^:,]+)([:,] *\*+)?\)$', kind: server}
          - {match: '^Mcp\((?P<server>[^:,]+)[:,] *(?P<tool>.+)\)$', kind: tool}
          - {match: '(?s)^(?P<tool>[A-Za-z][^(]*)(\((?P<only>.*)\))?$', kind: tool}
      - at: approvalMode
        cases: [{match: '^unrestricted$', kind: approve-all}, {match: '^auto-review$', kind: mode}, {match: '^allowlist$', kind: none}]
