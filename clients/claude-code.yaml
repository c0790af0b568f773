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
# A status line or vim mode hides the hint that it is busy, so only the turn's duration shows for certain that a turn is over.
args:
  - >-
    {{if not .Headless}}--settings={"showTurnDuration": true{{if eq .Mode "approve-all"}},
    "skipDangerousModePermissionPrompt": true{{end}}}{{end}}
headless: [--print, --, '{{.Prompt}}']
modes:
  ask: {description: 'Asks before tools, commands and edits.', args: [--permission-mode, manual]}
  approve-all: {description: Asks about nothing., args: [--permission-mode, bypassPermissions]}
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
departures:
  ENABLE_TOOL_SEARCH: >-
    {{if .ModelURL}}tool search is off, because the endpoint is not Anthropic's, so every tool's definition is sent outright{{end}}
  ANTHROPIC_BASE_URL, ANTHROPIC_AUTH_TOKEN: >-
    {{if .ModelURL}}it takes Termarium for a gateway and has no account, so auto mode shows a notice and makes its safety
    checks as model requests of its own{{end}}
  ANTHROPIC_MODEL: '{{with .ModelName}}it asks for the model {{.}}{{end}}'
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC, DISABLE_TELEMETRY, DISABLE_ERROR_REPORTING: >-
    it sends no telemetry or error reports, and fetches no feature flags, so features that Anthropic turns on remotely are off
  DISABLE_AUTOUPDATER, CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: it installs no updates and no plugin marketplace
  hasCompletedOnboarding: '{{if ne .Mode "first-run"}}the screens of a first start are skipped{{end}}'
  hasTrustDialogAccepted: '{{if .Trusted}}the working folder is trusted already{{end}}'
  --permission-mode: >-
    {{if eq .Mode "ask"}}it asks the user, in place of auto mode{{else if eq .Mode "approve-all"}}it bypasses its permission
    checks, in place of auto mode{{end}}
  --settings: >-
    {{if not .Headless}}it shows how long each turn took, as by default, whatever the user has set{{if eq .Mode "approve-all"}},
    and its warning about bypassing permissions is accepted already{{end}}{{end}}
model:
  api: anthropic
  context:
    - '(?s)\A\s*<system-reminder>.*</system-reminder>\s*\z'
    - '\ATool loaded\.\z'
  nudges:
    - '\A\[Your previous response had no visible output\.'
    - '\AOutput token limit hit'
    - '\A(The previous response failed to produce a valid tool call|Your tool call was malformed and could not be parsed)\.'
    - '\AYour response above was (cut off mid-stream|stopped by a safety classifier)'
    - '\AThis session is being continued from a previous conversation that ran out of context\.'
  mcp: 'mcp__{{.Server}}__{{.Tool | replace "." "_"}}'
  search: {tool: ToolSearch, arguments: 'query: {{print "select:" .Name | quote}}'}
  shell: {tool: Bash, arguments: 'command: {{quote .Command}}'}
  read: {tool: Read, arguments: 'file_path: {{quote .Path}}'}
  edit: {tool: Edit, read_first: true, arguments: '{file_path: {{quote .Path}}, old_string: {{quote .Old}}, new_string: {{quote .New}}}'}
  side:
    - {name: title, role: cosmetic, schema: '"title"', say: '{"title": "Session"}'}
    - {name: compaction, role: support, prompt: '(?s)\ACRITICAL: Respond with TEXT ONLY\..*Your task is to create a detailed summary', say: The session so far.}
    - name: classifier # auto mode's safety check
      role: decision
      system: '<severity>'
      say: &safe '<severity>0</severity>'
      answers: {allow: *safe, block: '<severity>100</severity>'}
    - name: hook # a hook of the type prompt
      role: decision
      system: 'You are evaluating a [\w -]*hook in Claude Code'
      say: &ok '{"ok": true, "reason": "Scripted."}'
      answers: {allow: *ok, block: '{"ok": false, "reason": "Scripted."}'}
logs: [~/.claude/projects/**, ~/.claude/history.jsonl, ~/.cache/claude-cli-nodejs/**]

screen:
  composer: {start: '^❯ ', end: '^─{20}', modal: true}
  ready: {match: '(?i)(mode|edits|permissions) on\b|\? for shortcuts|paste again to expand', within: 3}
  busy:
    - {match: '^  ([⏸⏵].* · )?[Ee]sc to interrupt', within: 3}
    - '^[·✢✳✶✻✽*] \S.*…( \(.*)? *$' # the spinner, with any verb
    - '^● \pL[\pL''-]+…( \(.*)? *$' # with reduced motion it has an answer's mark
  turn_end:
    - '^✻ \pL+ for \d[\dhms ]*( · done.*)? *$'
    - '^  ⎿ +(Interrupted ·|User rejected)'
  error: '^([●∷]|  ⎿) +API Error'
  reply: '^● (?:[^A]|A[^P])'
  quota: '^([●∷]|  ⎿)? *(You.ve (hit|reached) your [\w -]*limit|Credit balance (is )?too low)'
dialogs:
  - kind: setup
    match: Choose the text style
    selected: &marker '^ ❯ |^ *❯ \b' # not the commands that it suggests under the composer
    options: {accept: 'Dark mode$'}
    default: accept
  - kind: setup
    match: 'Security notes:'
    selected: '^ *Press Enter'
    options: {accept: to continue}
    default: accept
  - kind: setup
    match: We.re changing auto mode
    selected: '^ *Enter '
    options: {accept: ^to continue}
    default: accept
  - kind: trust
    match: 'Quick safety check|^ Trust this folder\?'
    top: '^─{20}'
    selected: *marker
    options: {accept: '^Yes, I trust', deny: '^No'}
  - kind: trust
    match: 'New MCP server found in this project: (?P<server>\S+)'
    selected: *marker
    options: {accept: ^Use this MCP server, all-project: ^Use this and all future, deny: ^Continue without}
  - kind: tool
    match: '^ Tool use *\n\s*(?P<server>\S+) [—-] (?P<tool>[^(\n]+?)(?: Tool:|\()(?s:.*?)^ Do you want to proceed\?'
    titled: [tool]
    selected: *marker
    options: {once: '^Yes$', project: '^Yes, and don.t ask again', deny: '^No'}
  - kind: command
    match: '^ Bash command *\n(?s:.*?)^ Do you want to proceed\?'
    details: '(?P<command>(?:^ │.*\n)+|^ .*\n)╌{20}.*\n(?:[^╌].*\n)*? Do you want to proceed'
    selected: *marker
    options:
      once: '^Yes$'
      project: '^Yes, and don.t ask again for'
      folder-project: '^Yes, and always allow access to'
      auto-mode: '^Yes, and switch to auto mode'
      deny: '^No'
  - kind: edit
    match: '^ Do you want to (make this edit to|create|overwrite) (?P<path>.+)\?'
    top: '^─{20}'
    abridged: '^ …'
    selected: *marker
    options: {once: '^Yes$', all-session: '^Yes, (allow all edits|and switch to accept edits)', deny: '^No'}
  - kind: fetch
    match: '^ Do you want to allow Claude to fetch this content\?'
    top: '^─{20}'
    selected: *marker
    options: {once: '^Yes$', project: '^Yes, and don.t ask again', deny: '^No'}
typing:
  folds: '\[Pasted text #\d+(?: \+(?P<breaks>\d+) lines)?\]'
  # 2.1.358 sends a folded paste to the model inside <pasted_content> tags. The composer shortens text past 10,000 characters.
  pieces: {chars: 700, breaks: 2, up_to: 9000}
quit: /exit

approvals:
  - files: [~/.claude/settings*.json, .claude/settings*.json]
    format: json
    grants:
      - at: ['permissions.allow.[]', 'allowedTools.[]']
        cases: &rules
          - {match: '^\*$', kind: approve-all}
          - {match: '^mcp__(?P<server>[^(]+?)__(?P<tool>[^*(][^(]*|\*[^(]+)(\((?P<only>.*)\))?$', kind: tool}
          - {match: '^mcp__(?P<server>[^(]+?)(__\*)?$', kind: server}
          - {match: '(?s)^(?P<tool>[A-Za-z*][^(]*)(\((?P<only>.*)\))?$', kind: tool}
      - at: [permissions.defaultMode, defaultMode]
        cases:
          - {match: '^bypassPermissions$', kind: approve-all}
          - {match: '^(acceptEdits|auto)$', kind: mode}
          - {match: '^(default|manual|plan|dontAsk)$', kind: none}
      - at: sandbox # once it is on, commands in it need no approval unless that is turned off. Another file may turn it on
        cases:
          - {where: {enabled: '^true$', autoAllowBashIfSandboxed: '^(true)?$'}, kind: mode}
          - {where: {enabled: '^$', autoAllowBashIfSandboxed: '^true$'}, kind: mode}
          - {where: {enabled: &flag '^(true|false)?$', autoAllowBashIfSandboxed: *flag}, kind: none}
      - at: ['permissions.additionalDirectories.[]', 'sandbox.network.allowedDomains.[]', 'autoMode.allow.[]']
        cases: [{match: '^\$defaults$', kind: none}, {match: '(?s)(?P<only>.+)', kind: mode}]
      - at: enableAllProjectMcpServers
        cases: &switch [{match: '^true$', kind: start}, {match: '^false$', kind: none}]
      - at: enabledMcpjsonServers.[]
        cases: &servers [{match: '(?P<server>.+)', kind: start}]
  - files: ~/.claude.json
    format: json
    grants:
      - {at: ['allowedTools.[]', 'projects.{within}.allowedTools.[]'], cases: *rules}
      - {at: 'projects.{within}.enableAllProjectMcpServers', cases: *switch}
      - {at: 'projects.{within}.enabledMcpjsonServers.[]', cases: *servers}

records:
  transcript:
    files: ~/.claude/projects/**/*.jsonl
    format: jsonl
    time: .timestamp ?? previous
    names: {list: .shape.tools != nil}
  mcp-log:
    files: ~/.cache/claude-cli-nodejs/*/mcp-logs-*/*.jsonl
    format: jsonl
    time: .timestamp
    names: {start: .debug startsWith "Starting connection", list: .debug contains "tools/list"}
  history: {files: ~/.claude/history.jsonl, format: jsonl, time: .timestamp}
