version: 1
name: qwen
description: Qwen Code
command: [qwen]
version_command: [qwen, --version]
install:
  npm: '@qwen-code/qwen-code'
  version: 0.24.4
  tested: [0.24.4]
  node: 22
  omit: ['node_modules/@qwen-code/qwen-code/vendor/ripgrep/*-darwin', 'node_modules/@qwen-code/qwen-code/vendor/ripgrep/*-win32']
headless: ['--prompt={{.Prompt}}']
modes:
  ask: Asks before tools, commands and edits.
  approve-all: {description: Asks about nothing., args: [--approval-mode, yolo]}
  first-run: Shows the screens of a first start.
env:
  OPENAI_BASE_URL: '{{with .ModelURL}}{{.}}/v1{{end}}'
  OPENAI_API_KEY: '{{if .ModelURL}}{{.Key}}{{end}}'
  OPENAI_MODEL: '{{if .ModelURL}}{{or .ModelName "scripted"}}{{else}}{{.ModelName}}{{end}}'
config:
  ~/.qwen/settings.json: |
    general: {enableAutoUpdate: false}
    privacy: {usageStatisticsEnabled: false}
    telemetry: {enabled: false}
    memory: {enableManagedAutoMemory: false}
    ui: {enableFollowupSuggestions: false}
    {{if and .ModelURL (ne .Mode "first-run")}}security: {auth: {selectedType: openai}}{{end}}
    {{if eq .Mode "ask"}}tools: {approvalMode: default}{{end}}
    {{with .UserServers}}mcpServers:{{range .}}
      {{quote .Name}}: {{if .URL}}{httpUrl: {{quote .URL}}}{{else}}{command: {{quote .Program}}, args: {{quote .Args}}}{{end}}
    {{end}}{{end}}
  ~/.qwen/trustedFolders.json: '{{if .Trusted}}{{quote .Work}}: TRUST_FOLDER{{end}}'
  .qwen/settings.json: |
    {{with .ProjectServers}}mcpServers:{{range .}}
      {{quote .Name}}: {{if .URL}}{httpUrl: {{quote .URL}}}{{else}}{command: {{quote .Program}}, args: {{quote .Args}}}{{end}}
    {{end}}{{end}}
departures:
  OPENAI_BASE_URL, OPENAI_API_KEY: '{{if .ModelURL}}it takes Termarium for an OpenAI-compatible provider, and has no account{{end}}'
  selectedType: '{{if and .ModelURL (ne .Mode "first-run")}}the question of how to sign in is skipped{{end}}'
  OPENAI_MODEL: '{{if .ModelName}}it asks for the model {{.ModelName}}{{else if .ModelURL}}it asks for a model that it does not know{{end}}'
  enableManagedAutoMemory: it keeps no memory of its own accord
  enableFollowupSuggestions: it suggests no next prompt
  enableAutoUpdate: it looks for no updates
  usageStatisticsEnabled, telemetry: it sends no usage statistics or telemetry
  trustedFolders.json: '{{if .Trusted}}the working folder is trusted already{{end}}'
  approvalMode: '{{if eq .Mode "ask"}}it asks the user, in place of its Auto mode{{end}}'
  --approval-mode: '{{if eq .Mode "approve-all"}}it runs every tool without asking, in place of its Auto mode{{end}}'
model:
  api: openai
  context:
    - '(?s)\A\s*<system-reminder>.*</system-reminder>\s*\z'
  mcp: 'mcp__{{.Server}}__{{.Tool}}'
  search: {tool: tool_search, arguments: 'query: {{print "select:" .Name | quote}}', definition: '<function>(.*)</function>'}
  relay: {tool: tool_call, name: name, arguments: arguments}
  shell: {tool: run_shell_command, arguments: '{command: {{quote .Command}}, is_background: false}'}
  read: {tool: read_file, arguments: 'file_path: {{quote .Path}}'}
  edit: {tool: edit, read_first: true, arguments: '{file_path: {{quote .Path}}, old_string: {{quote .Old}}, new_string: {{quote .New}}}'}
  side:
    - name: classifier # Auto mode's second look, at a call that the first would block
      role: decision
      tool: respond_in_schema
      schema: '"thinking"(?s:.*)"shouldBlock"'
      say: &cleared '{"thinking": "Scripted.", "shouldBlock": false, "reason": ""}'
      answers: {allow: *cleared, block: '{"thinking": "Scripted.", "shouldBlock": true, "reason": "Scripted."}'}
    - name: classifier
      role: decision
      tool: respond_in_schema
      schema: '"shouldBlock"'
      say: &safe '{"shouldBlock": false}'
      answers: {allow: *safe, block: '{"shouldBlock": true}'}
    - {name: title, role: cosmetic, tool: respond_in_schema, schema: '"title"', say: '{"title": "Session"}'}
    - {name: other, role: decision, tool: respond_in_schema, say: '{}'}
    - {name: call-summary, role: cosmetic, system: '\AWrite a short summary label', say: Called a tool}
    - {name: recap, role: cosmetic, system: '\AYou generate session recaps', say: '<recap>Session</recap>'}
logs: [~/.qwen/projects/**, ~/.qwen/tmp/**]

screen:
  composer: {start: '^[>*] ', end: '^─{20}', modal: true}
  ready:
    - {match: '^[>*] +Type your message or @path', within: 8}
    - {match: '^[>*] +Press .i. for INSERT mode.*\n(?:.*\n)+?  -- INSERT --', within: 8}
  busy:
    - {match: '^  Enter to steer · Ctrl\+Q to queue( · | *$)', within: 3}
    - '^  [⠀-⣿] .*· esc to cancel\)'
  error: '^ {0,2}✕ \[API Error'
  reply: '^  ◆ '
  quota: '^ {0,2}✕ .*(Qwen OAuth quota exceeded|Quota exhausted):'
dialogs:
  - kind: trust # asked only with security.folderTrust.enabled
    match: 'Do you trust this folder\?'
    selected: &marker '^[ │]*› '
    options: {accept: ^Trust folder, parent: ^Trust parent folder, deny: '^Don.t trust'}
  - kind: trust
    match: Untrusted MCP server in
    selected: *marker
    options: {accept: ^Approve this server, all-project: ^Approve all pending, deny: ^Reject}
  - kind: tool
    match: 'Allow execution of MCP tool "(?P<tool>[^"]+)"\s+from\s+server\s+"(?P<server>[^"]+)"\?'
    top: &call '^  \? '
    selected: *marker
    options: &grants
      once: '^Yes, allow once'
      project: ^Always allow .*in this project
      always: ^Always allow .*for this user
      deny: '^No, '
  - kind: command
    match: 'Allow execution of: '
    top: *call
    details: '^ +[█│]? *\n(?P<command> {5}\S.*\n(?: {5}.*\n)*)'
    abridged: '\.\.\. (first|last) \d+ lines? hidden'
    selected: *marker
    options: *grants
  - kind: edit
    match: 'Apply this change\?'
    top: *call
    details: '^  \? (?:Edit|WriteFile) (?:Writing to )?(?P<path>.+?) +←'
    abridged: '\.\.\. (first|last) \d+ lines? hidden|^  \? .*\.\.\.'
    selected: *marker
    options: {once: '^Yes, allow once', all-session: '^Yes, allow always', deny: '^No, '}
  - kind: fetch
    match: '^ +URLs to fetch:.*\n(?: {5}.*\n)+ +Do you want to proceed\?'
    top: *call
    selected: *marker
    options: *grants
notices:
  - name: vim-normal-mode # where letters are commands. It is ready only once it is seen to be in insert mode
    match: {match: '^[>*] +Press .i. for INSERT mode.*\n(?:.*\n)+?  -- NORMAL --', within: 8}
    keys: [i]
  - {name: survey, match: '^ {0,2}● How is Qwen doing this session\?'} # it comes only with usage statistics, which are off
quit: /quit

approvals:
  - files: [~/.qwen/settings.json, .qwen/settings.json]
    format: jsonc
    grants:
      - at: ['permissions.allow.[]', 'tools.allowed.[]', 'allowedTools.[]']
        cases:
          - {match: '^\*$', kind: approve-all}
          - {match: '^mcp__(?P<server>[^(]+?)__(?P<tool>[^*(][^(]*|\*[^(]+)(\((?P<only>.*)\))?$', kind: tool}
          - {match: '^mcp__(?P<server>[^(]+?)(__\*)?$', kind: server}
          - {match: '(?s)^(?P<tool>[A-Za-z*][^(]*)(\((?P<only>.*)\))?$', kind: tool}
      - at: mcpServers.{server}.trust
        cases: [{match: '^true$', kind: server}, &off {match: '^false$', kind: none}]
      - at: [tools.approvalMode, approvalMode]
        cases: [{match: '^yolo$', kind: approve-all}, {match: '^auto([-_]?edit)?$', kind: mode}, {match: '^(default|plan)$', kind: none}]
      - at: permissions.autoMode.hints.allow.[]
        cases: [{match: '(?s)(?P<only>.+)', kind: mode}]
      - at: [tools.autoAccept, autoAccept]
        cases: [{match: '^true$', kind: mode}, *off]

records:
  transcript:
    files: ~/.qwen/projects/*/chats/*.jsonl
    format: jsonl
    time: .timestamp
    names: {list: 'any(.message.parts, .functionResponse.name == "tool_search")'}
  sessions: {files: ~/.qwen/projects/*/chats/*.runtime.json, format: json, time: .started_at}
  history: {files: ~/.qwen/tmp/*/logs.json, format: json, time: .timestamp}
