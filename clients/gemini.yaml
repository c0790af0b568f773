version: 1
name: gemini
description: Gemini CLI
command: [gemini]
version_command: [gemini, --version]
install:
  npm: '@google/gemini-cli'
  version: 0.61.0
  tested: [0.61.0, 0.72.0]
  node: 22
headless: ['--prompt={{.Prompt}}']
modes:
  ask: The same as the default, in which Gemini asks before tools, commands and edits.
  first-run: Shows the screens of a first start.
env:
  GOOGLE_GEMINI_BASE_URL: '{{.ModelURL}}'
  GEMINI_API_KEY: '{{if .ModelURL}}{{.Key}}{{end}}'
  GEMINI_MODEL: '{{.ModelName}}'
config:
  ~/.gemini/settings.json: |
    general: {enableAutoUpdate: false, enableAutoUpdateNotification: false}
    privacy: {usageStatisticsEnabled: false}
    telemetry: {enabled: false}
    {{if and .ModelURL (ne .Mode "first-run")}}security: {auth: {selectedType: gemini-api-key}}{{end}}
    {{with .UserServers}}mcpServers:{{range .}}
      {{quote .Name}}: {{if .URL}}{httpUrl: {{quote .URL}}}{{else}}{command: {{quote .Program}}, args: {{quote .Args}}}{{end}}
    {{end}}{{end}}
  ~/.gemini/trustedFolders.json: '{{if .Trusted}}{{quote .Work}}: TRUST_FOLDER{{end}}'
  .gemini/settings.json: |
    {{with .ProjectServers}}mcpServers:{{range .}}
      {{quote .Name}}: {{if .URL}}{httpUrl: {{quote .URL}}}{{else}}{command: {{quote .Program}}, args: {{quote .Args}}}{{end}}
    {{end}}{{end}}
model:
  api: gemini
  context:
    - '(?s)\A<session_context>.*</session_context>\s*\z'
  mcp: 'mcp_{{.Server}}_{{.Tool}}'
  shell: {tool: run_shell_command, arguments: 'command: {{quote .Command}}'}
  read: {tool: read_file, arguments: 'file_path: {{quote .Path}}'}
  edit: {tool: replace, arguments: '{file_path: {{quote .Path}}, instruction: Replace the text., old_string: {{quote .Old}}, new_string: {{quote .New}}}'}
  side:
    - {name: routing, schema: '"complexity_score"', say: '{"complexity_reasoning": "Scripted.", "complexity_score": 1}'}
    - {name: routing, schema: '"model_choice"', say: '{"reasoning": "Scripted.", "model_choice": "flash"}'}
    - {name: next-speaker, schema: '"next_speaker"', say: '{"reasoning": "Scripted.", "next_speaker": "user"}'}
logs: [~/.gemini/tmp/**]

screen:
  composer: {start: '^ *>'}
  ready: 'Type your message'
