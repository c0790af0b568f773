version: 1
name: codex
description: Codex CLI
command: [codex]
version_command: [codex, --version]
install:
  npm: '@openai/codex'
  version: 0.162.1
  tested: [0.162.1, 0.177.3]
  # codex-resources holds its own bubblewrap, which works inside another sandbox where the system's may not.
  path: ['node_modules/@openai/codex-linux-*/vendor/*/bin', 'node_modules/@openai/codex-linux-*/vendor/*/codex-resources']
  omit: ['node_modules/@openai/codex-linux-*/vendor/*/codex-resources/voice']
args: ['{{if not .Headless}}--no-daemon{{end}}'] # or it copies 430 MB and leaves a daemon behind
headless: [exec, --skip-git-repo-check, --, '{{.Prompt}}']
modes:
  ask: Makes its own sandbox read-only, so that it asks before tools, edits, and commands that the model wants run outside.
  first-run: Shows the screens of a first start.
env:
  TERMARIUM_MODEL_KEY: '{{if .ModelURL}}{{.Key}}{{end}}'
config:
  ~/.codex/config.toml: |
    check_for_update_on_startup = false
    {{- if eq .Mode "ask"}}
    sandbox_mode = "read-only"
    {{- end}}
    {{- if or .ModelName .ModelURL}}
    model = {{or .ModelName "scripted" | quote}}
    {{- end}}
    {{- if .ModelURL}}
    model_provider = "termarium"
    [model_providers.termarium]
    name = "Termarium"
    base_url = {{print .ModelURL "/v1" | quote}}
    wire_api = "responses"
    env_key = "TERMARIUM_MODEL_KEY"
    {{- end}}
    [analytics]
    enabled = false
    [feedback]
    enabled = false
    {{- if .Trusted}}
    [projects.{{quote .Work}}]
    trust_level = "trusted"
    {{- end}}
    {{- range .UserServers}}
    [mcp_servers.{{quote .Name}}]
    {{if .URL}}url = {{quote .URL}}{{else}}command = {{quote .Program}}
    args = {{quote .Args}}{{end}}
    {{- end}}
  .codex/config.toml: |
    {{- range .ProjectServers}}
    [mcp_servers.{{quote .Name}}]
    {{if .URL}}url = {{quote .URL}}{{else}}command = {{quote .Program}}
    args = {{quote .Args}}{{end}}
    {{- end}}
model:
  api: openai
  context:
    - '(?s)\A<environment_context>.*</environment_context>\s*\z'
    - '(?s)\A<turn_aborted>.*</turn_aborted>\s*\z'
  mcp: 'mcp__{{.Server | replace "-" "_"}}.{{.Tool | replace "-" "_" | replace "." "_"}}'
  search: {tool: tool_search, arguments: 'query: {{print .Server " " .Tool | quote}}'}
  shell:
    - tool: exec_command
      system: '`sandbox_mode` is `read-only`'
      arguments: '{cmd: {{quote .Command}}, sandbox_permissions: require_escalated, justification: The command may write.}'
    - {tool: exec_command, arguments: 'cmd: {{quote .Command}}'}
  read: {tool: exec_command, arguments: 'cmd: {{print "cat " (shell .Path) | quote}}'}
  edit: # without the tool apply_patch, Codex picks the patch out of a shell command
    - tool: apply_patch
      arguments: |
        {{printf "*** Begin Patch\n*** Update File: %s\n@@\n%s%s*** End Patch\n" .Path (prefix "-" .Old) (prefix "+" .New) | quote}}
    - tool: exec_command
      arguments: |
        cmd: {{printf "apply_patch <<'END'\n*** Begin Patch\n*** Update File: %s\n@@\n%s%s*** End Patch\nEND\n" .Path (prefix "-" .Old) (prefix "+" .New) | quote}}
logs: [~/.codex/sessions/**, ~/.codex/logs_*.sqlite, ~/.codex/history.jsonl]

screen:
  composer: {start: '^›'}
  ready: '/work'
