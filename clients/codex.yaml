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
own_sandbox: true
args: ['{{if not .Headless}}--no-daemon{{end}}'] # or it copies 430 MB and leaves a daemon behind
headless: [exec, --skip-git-repo-check, --, '{{.Prompt}}']
modes:
  ask: Makes its own sandbox read-only, so that it asks before tools, edits, and commands that the model wants run outside.
  approve-all: {description: 'Asks about nothing, and runs commands outside its own sandbox.', args: [--dangerously-bypass-approvals-and-sandbox]}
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
departures:
  model_provider, model_providers, TERMARIUM_MODEL_KEY: >-
    {{if .ModelURL}}it takes Termarium for another provider than OpenAI and has no account, so it uses plain HTTP, and
    neither WebSockets nor ChatGPT's apps{{end}}
  model: >-
    {{if .ModelName}}it asks for the model {{.ModelName}}, and offers its tools as that name demands{{else if .ModelURL}}it
    asks for a model that it does not know, so it uses its fall-back instructions and offers each tool outright, not
    through JavaScript{{end}}
  --no-daemon: it starts no background server
  check_for_update_on_startup: it looks for no updates
  analytics, feedback: it sends no analytics or feedback
  trust_level: '{{if .Trusted}}the working folder is trusted already{{end}}'
  sandbox_mode: '{{if eq .Mode "ask"}}its own sandbox is read-only{{end}}'
  --dangerously-bypass-approvals-and-sandbox: '{{if eq .Mode "approve-all"}}it asks for no approval, and its own sandbox is off{{end}}'
  --skip-git-repo-check: '{{if .Headless}}run headless, it works outside a git repository too{{end}}'
model:
  api: openai
  context:
    - '(?s)\A<environment_context>.*</environment_context>\s*\z'
    - '(?s)\A<turn_aborted>.*</turn_aborted>\s*\z'
  nudges: ['\AAnother language model started to solve this problem']
  code: [exec, functions.exec]
  mcp: 'mcp__{{.Server | replace "-" "_"}}.{{.Tool | replace "-" "_" | replace "." "_"}}'
  search: {tool: tool_search, arguments: 'query: {{print .Server " " .Tool | quote}}'}
  shell:
    - {tool: exec_command, arguments: 'cmd: {{quote .Command}}'}
    - tool: exec_command
      escalates: true
      arguments: '{cmd: {{quote .Command}}, sandbox_permissions: require_escalated, justification: The command may write.}'
  read: {tool: exec_command, arguments: 'cmd: {{print "cat " (shell .Path) | quote}}'}
  edit: # without the tool apply_patch, Codex picks the patch out of a shell command
    - tool: apply_patch
      arguments: |
        {{printf "*** Begin Patch\n*** Update File: %s\n@@\n%s%s*** End Patch\n" .Path (prefix "-" .Old) (prefix "+" .New) | quote}}
    - tool: exec_command
      arguments: |
        cmd: {{printf "apply_patch <<'END'\n*** Begin Patch\n*** Update File: %s\n@@\n%s%s*** End Patch\nEND\n" .Path (prefix "-" .Old) (prefix "+" .New) | quote}}
  side:
    - name: auto-review # stands in for the user where approvals_reviewer says so
      role: decision
      schema: '"risk_level"'
      say: &allow '{"outcome": "allow"}'
      answers: {allow: *allow, block: '{"outcome": "deny", "rationale": "Scripted."}'}
    - {name: compaction, role: support, prompt: '\AYou are performing a CONTEXT CHECKPOINT COMPACTION', say: The session so far.}
    - {name: title, role: cosmetic, schema: '"title"', say: '{"title": "Session"}'}
logs: [~/.codex/sessions/**, ~/.codex/logs_*.sqlite, ~/.codex/history.jsonl]

screen:
  composer: {start: '^› ', modal: true}
  # While it starts, it draws a composer with only hints of keys under it, and a question may still follow.
  ready:
    - {match: '^  \S.* · [~/]', within: 2} # the default status line, which stays when there is text
    - {match: '^› Ask Codex to do anything *\n *\n  [^?← ]', within: 3} # any status line
    - {match: '^  .*\? for shortcuts .*(context left|\d used)', within: 1} # none
  busy: '^([•◦] |\pL).*\(.* to interrupt\)' # without animations it has no mark
  turn_end: ['^[ ▸] Worked for [<\d]', '^■ Conversation interrupted']
  error: '^■ (\{"error"|.*(\b[45]\d\d\b|stream disconnected|high demand|at capacity|exceeded retry limit))'
  reply: '^• '
  quota: '^■ (You.ve hit your usage limit|Quota exceeded)'
dialogs:
  - kind: trust
    match: 'Trust this folder\?'
    selected: &marker '^ *› '
    options: {accept: ^Trust and continue, deny: ^Quit}
  - kind: trust
    match: '^ +Hooks need review'
    selected: *marker
    options: {accept: ^Trust all and continue, deny: ^Continue without trusting}
  - kind: tool
    match: 'Allow the (?P<server>\S+) MCP server to run tool\s+"(?P<tool>[^"]+)"\?'
    selected: *marker
    options: {once: '^Allow(  |$)', session: ^Allow for this session, always: ^Always allow, deny: ^Cancel}
  - kind: command
    match: 'Would you like to run the following command\?'
    details: '^  \$ (?P<command>(?s:.*))^[› ] 1\. '
    abridged: &hidden '^  \[… \d+ lines?\]'
    selected: *marker
    options: {once: '^Yes, proceed', always: '^Yes, and don.t ask again for commands', deny: '^No, '}
  - kind: edit
    match: 'Would you like to make the following edits\?'
    details: '^  Destination:\s+(?P<path>(?:.*\S.*\n)+)'
    abridged: *hidden
    selected: *marker
    options: {once: '^Yes, proceed', session: '^Yes, and don.t ask again for these files', deny: '^No, '}
quit: /quit

approvals:
  - files: [~/.codex/config.toml, ~/.codex/*.config.toml, .codex/config.toml]
    format: toml
    grants:
      - at:
          - mcp_servers.{server}.tools.{tool}.approval_mode
          - plugins.{within}.mcp_servers.{server}.tools.{tool}.approval_mode
          - apps.{server}.tools.{tool}.approval_mode
        cases: [{match: '^approve$', kind: tool}, &asks {match: '^(auto|prompt|writes)$', kind: none}]
      - at:
          - mcp_servers.{server}.default_tools_approval_mode
          - plugins.{within}.mcp_servers.{server}.default_tools_approval_mode
          - apps.{server}.default_tools_approval_mode
        cases: [{match: '^approve$', kind: server}, *asks]
      - at: [approval_policy, 'profiles.{within}.approval_policy']
        cases:
          - {match: '^never$', kind: approve-all}
          - {match: '^(untrusted|on-request|on-failure)$', kind: none}
          - {where: {granular: .}, kind: none}
          - {where: {reject: .}, kind: none}
      - at: [sandbox_mode, 'profiles.{within}.sandbox_mode']
        cases: [{match: '^danger-full-access$', kind: mode}, {match: '^(read-only|workspace-write)$', kind: none}]
      - at: [default_permissions, 'profiles.{within}.default_permissions']
        cases: [{match: '^:(read-only|workspace)$', kind: none}, {match: ., kind: mode}] # full access, or the user's own rules
      - at: sandbox_workspace_write.network_access
        cases: [{match: '^true$', kind: mode}, {match: '^false$', kind: none}]
      - at: sandbox_workspace_write.writable_roots.[]
        cases: [{match: '(?P<only>.+)', kind: mode}]
      - at: [approvals_reviewer, 'profiles.{within}.approvals_reviewer']
        cases: [{match: '^user$', kind: none}, {match: ., kind: mode}]
  - files: [~/.codex/rules/*.rules, .codex/rules/*.rules]
    format: starlark
    grants:
      - at: prefix_rule.[]
        cases:
          - {where: {decision: '^(allow)?$', pattern: '(?P<only>.+)'}, kind: tool}
          - {where: {decision: '^(prompt|forbidden)$'}, kind: none}
      - at: network_rule.[]
        cases:
          - {where: {decision: '^allow$', host: '(?P<only>.+)'}, kind: tool}
          - {where: {decision: '^(prompt|deny|forbidden)$'}, kind: none}

records:
  transcript: {files: ~/.codex/sessions/**/*.jsonl, format: jsonl, time: .timestamp}
  database:
    files: ~/.codex/logs_*.sqlite
    format: sqlite
    gaps: true # written in batches, of which the last is lost at /quit: a session of 7 s left no row
    query: SELECT ts * 1000000000 + ts_nanos AS at, level, target, feedback_log_body AS message, process_uuid AS process FROM logs
    time: .at
    names: {start: .message contains "Service initialized as client", list: '.message matches "tool list|ToolListChanged"'}
  history: {files: ~/.codex/history.jsonl, format: jsonl, time: .ts, resolution: 1s}
