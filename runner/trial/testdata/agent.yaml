version: 1
name: agent
command: [python3, ~/work/agent.py]
headless: [--print, --, '{{.Prompt}}']
modes:
  ask: The same as the default.
  approve-all: {args: [--yes]}
  first-run: Asks for a theme.
config:
  ~/.agent/config.json: |
    new: {{eq .Mode "first-run"}}
    {{if .Trusted}}trusted: {{quote .Work}}{{end}}
    {{with .UserServers}}servers:{{range .}}
      {{quote .Name}}: {{quote .Command}}
    {{end}}{{end}}
  .agent/config.json: |
    {{with .ProjectServers}}servers:{{range .}}
      {{quote .Name}}: {{quote .Command}}
    {{end}}{{end}}
model:
  api: openai
  mcp: '{{.Server}}__{{.Tool}}'
  shell: {tool: shell, arguments: 'command: {{quote .Command}}'}
  edit: {tool: edit, arguments: '{path: {{quote .Path}}, old: {{quote .Old}}, new: {{quote .New}}}'}
screen:
  composer: {start: '^> ', end: '^─{10}'}
  ready: '\? for help'
  busy: 'esc to interrupt'
  turn_end: '^Done in \d'
  error: '^Trouble: '
dialogs:
  - kind: tool
    match: 'Use (?P<tool>\S+) of (?P<server>\S+)\?'
    selected: &marker '^ ❯ '
    settle: &settle 20ms
    options: {once: '^Allow$', session: for now, project: Allow here, always: everywhere, server-session: the server, deny: Reject}
  - kind: command
    match: 'Run (?P<command>.+)\?'
    selected: *marker
    settle: *settle
    options: {once: '^Allow$', always: everywhere, deny: Reject} # it never offers always
  - {kind: edit, match: 'Change the file\?', selected: *marker, settle: *settle, options: {once: '^Allow$', deny: Reject}}
  - {kind: trust, match: 'Trust this folder\?', selected: *marker, settle: *settle, options: {accept: ^Trust, deny: ^Go on without}}
  - {kind: setup, match: Pick a theme, selected: *marker, settle: *settle, options: {accept: Dark}, default: accept}
  - {kind: setup, match: Rate us, selected: *marker, options: {accept: Good}, default: accept} # it never asks this
typing: {gap: 20ms}
quit: /exit
logs: [~/.agent/log.jsonl]
records:
  log: {files: ~/.agent/log.jsonl, format: jsonl, time: .at}
approvals:
  - files: [~/.agent/allow.json, .agent/allow.json]
    format: json
    grants: [{at: 'allow.[]', cases: [{match: '(?P<tool>.+)', kind: tool}]}]
