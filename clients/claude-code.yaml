version: 1
name: claude-code
description: Claude Code
command: [claude]
version_command: [claude, --version]
install:
  npm: '@anthropic-ai/claude-code-linux-ARCH'
  version: 2.1.300
  tested: [2.1.300, 2.1.358]
  path: ['node_modules/@anthropic-ai/claude-code-linux-*']
headless: [--print, --, '{{.Prompt}}']
modes:
  ask: {description: 'Asks before tools, commands and edits.', args: [--permission-mode, manual]}
  first-run: Shows the screens of a first start.
env:
  ANTHROPIC_BASE_URL: '{{.ModelURL}}'
  ANTHROPIC_AUTH_TOKEN: '{{if .ModelURL}}{{.Key}}{{end}}'
  ANTHROPIC_MODEL: '{{.ModelName}}'
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: 1
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: 1
  DISABLE_AUTOUPDATER: 1
  DISABLE_ERROR_REPORTING: 1
  DISABLE_TELEMETRY: 1
config:
  ~/.claude.json: |
    hasCompletedOnboarding: {{ne .Mode "first-run"}}
    projects:
      {{quote .Work}}: {hasTrustDialogAccepted: {{.Trusted}}}
    {{with .UserServers}}mcpServers:{{range .}}
      {{quote .Name}}: {{if .URL}}{type: http, url: {{quote .URL}}}{{else}}{type: stdio, command: {{quote .Program}}, args: {{quote .Args}}}{{end}}
    {{end}}{{end}}
  .mcp.json: |
    {{with .ProjectServers}}mcpServers:{{range .}}
      {{quote .Name}}: {{if .URL}}{type: http, url: {{quote .URL}}}{{else}}{type: stdio, command: {{quote .Program}}, args: {{quote .Args}}}{{end}}
    {{end}}{{end}}
model:
  api: anthropic
  context:
    - '(?s)\A\s*<system-reminder>.*</system-reminder>\s*\z'
    - '\ATool loaded\.\z'
  mcp: 'mcp__{{.Server}}__{{.Tool | replace "." "_"}}'
  search: {tool: ToolSearch, arguments: 'query: {{print "select:" .Name | quote}}'}
  shell: {tool: Bash, arguments: 'command: {{quote .Command}}'}
  read: {tool: Read, arguments: 'file_path: {{quote .Path}}'}
  edit: {tool: Edit, read_first: true, arguments: '{file_path: {{quote .Path}}, old_string: {{quote .Old}}, new_string: {{quote .New}}}'}
  side:
    - {name: title, schema: '"title"', say: '{"title": "Session"}'}
    - {name: classifier, system: '<severity>', say: '<severity>0</severity>'}
logs: [~/.claude/projects/**, ~/.claude/history.jsonl, ~/.cache/claude-cli-nodejs/**]

screen:
  composer: {start: '^❯'}
  ready: 'mode on'
