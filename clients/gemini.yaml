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
  approve-all: {description: Asks about nothing. Gemini allows this only in a trusted folder., args: [--approval-mode, yolo]}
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
departures:
  GOOGLE_GEMINI_BASE_URL, GEMINI_API_KEY: '{{if .ModelURL}}it talks to Termarium with an API key, and has no Google account{{end}}'
  selectedType: '{{if and .ModelURL (ne .Mode "first-run")}}the question of how to sign in is skipped{{end}}'
  GEMINI_MODEL: '{{with .ModelName}}it asks for the model {{.}}, in place of choosing one for each prompt{{end}}'
  enableAutoUpdate, enableAutoUpdateNotification: it looks for no updates
  usageStatisticsEnabled, telemetry: it sends no usage statistics or telemetry
  trustedFolders.json: '{{if .Trusted}}the working folder is trusted already{{end}}'
  --approval-mode: '{{if eq .Mode "approve-all"}}it runs every tool without asking{{end}}'
model:
  api: gemini
  context:
    - '(?s)\A<session_context>.*</session_context>\s*\z'
  nudges: ['\APlease continue\.\z', '\A\s*\[System: You (previously|successfully) ', '(?s)\A\s*<state_snapshot>.*</state_snapshot>\s*\z']
  mcp: 'mcp_{{.Server}}_{{.Tool}}'
  shell: {tool: run_shell_command, arguments: 'command: {{quote .Command}}'}
  read: {tool: read_file, arguments: 'file_path: {{quote .Path}}'}
  edit: {tool: replace, arguments: '{file_path: {{quote .Path}}, instruction: Replace the text., old_string: {{quote .Old}}, new_string: {{quote .New}}}'}
  side:
    - {name: routing, role: support, schema: '"complexity_score"', say: '{"complexity_reasoning": "Scripted.", "complexity_score": 1}'}
    - {name: routing, role: support, schema: '"model_choice"', say: '{"reasoning": "Scripted.", "model_choice": "flash"}'}
    - {name: summary, role: cosmetic, prompt: '\ASummarize the user.s primary intent', say: Session}
    - {name: compaction, role: support, system: 'responsible for distilling chat history', say: <state_snapshot>The session so far.</state_snapshot>}
    - name: next-speaker # asked only if model.skipNextSpeakerCheck is false
      role: decision
      schema: '"next_speaker"'
      say: &user '{"reasoning": "Scripted.", "next_speaker": "user"}'
      answers: {user: *user, model: '{"reasoning": "Scripted.", "next_speaker": "model"}'}
    - name: loop-check # asked after 30 replies to one prompt
      role: decision
      schema: '"unproductive_state_confidence"'
      say: &progress '{"unproductive_state_analysis": "Scripted.", "unproductive_state_confidence": 0}'
      answers: {allow: *progress, block: '{"unproductive_state_analysis": "Scripted.", "unproductive_state_confidence": 1}'}
logs: [~/.gemini/tmp/**]

screen:
  composer: {start: '^ [>*] ', end: '^(▀{20}|─{20}| +$)', modal: true}
  ready: {match: '^ [>*] +(Type your message or @path|Press .Esc. for NORMAL mode)', within: 6} # the latter in vim's insert mode
  busy:
    - '^ ?[⠀-⣿] .*\(esc to cancel, '
    # The row of its status, which has a rule under it. The spinner may be off, and a long tip is drawn over the status.
    - '(\(esc to cancel, |^Tip: |^ +\S? ?(Executing Hook|Working\.\.\.|Shell awaiting input)).*\n─{20}'
  error: '^✕ \[API Error'
  reply: '^✦ '
  quota: '^[│✕] .*(Usage limit reached for |You have exhausted your daily quota)'
dialogs:
  - kind: trust
    match: 'Do you trust the files in this folder\?'
    selected: &marker '^ *│ +● '
    options: {accept: ^Trust folder, parent: ^Trust parent folder, deny: '^Don.t trust'}
  - kind: setup
    match: How would you like to authenticate
    selected: *marker
    options: {accept: ^Use Gemini API Key}
    default: accept
  - kind: setup
    match: Enter Gemini API Key
    selected: '^│ \(Press Enter '
    options: {accept: ^to submit}
    default: accept
  - kind: tool
    match: 'Allow execution of MCP tool "(?P<tool>[^"]+)"[\s│]+from[\s│]+server[\s│]+"(?P<server>[^"]+)"\?'
    top: &box '^╭─'
    selected: *marker
    options:
      once: ^Allow once
      session: ^Allow tool for this session
      always: ^Allow tool for all future sessions
      server-session: ^Allow all server tools for this session
      deny: '^No, '
  - kind: command
    match: 'Allow execution of(:| \[)'
    top: *box
    details: '^│ ╭─+╮ │ *\n(?P<command>(?:│ │.*\n)+)'
    abridged: '\.\.\. (first|last) \d+ lines? hidden'
    selected: *marker
    options: {once: ^Allow once, session: ^Allow for this session, always: '^Allow .*for all future sessions', deny: '^No, '}
  - kind: edit
    match: 'Apply this change\?'
    top: *box
    details: '^│ \? +(?:Edit +(?P<path>.+?): |WriteFile +Writing to (?P<path>.+))'
    abridged: '\.\.\. (first|last) \d+ lines? hidden|^│ \? [^:\n]*\.\.\.'
    selected: *marker
    options: {once: ^Allow once, all-session: ^Allow for this session, deny: '^No, '}
  - kind: fetch
    match: '^│ URLs to fetch:.*\n(?:│.*\n)+?│ Do you want to proceed\?'
    top: *box
    selected: *marker
    options: {once: ^Allow once, session: ^Allow for this session, always: '^Allow .*for all future sessions', deny: '^No, '}
notices:
  - {name: tools-changed, match: '^ℹ Tools updated for server'}
typing:
  gap: 250ms
  enter_again: true # on a busy machine it may still take Enter for part of the paste
  special:
    - {match: '[\x{200B}\x{200E}\x{200F}\x{202A}-\x{202E}\x{2066}-\x{2069}\x{FEFF}]', why: it drops zero-width spaces and marks of direction}
quit: /quit

approvals:
  - files: [~/.gemini/policies/*.toml, .gemini/policies/*.toml]
    format: toml
    grants:
      - at: rule.[]
        each: [toolName, commandPrefix]
        cases:
          - {where: {decision: '^(deny|ask_user)$'}, kind: none}
          - kind: approve-all
            where:
              <<: &whole {decision: '^allow$', argsPattern: '^$', commandPrefix: '^$', commandRegex: '^$', toolAnnotations: '^$', modes: '(?P<within>.*)'}
              mcpName: '^$'
              toolName: '^\*?$'
          - {kind: server, where: {<<: *whole, mcpName: '(?P<server>.+)', toolName: '^\*?$'}}
          - {kind: server, where: {<<: *whole, toolName: '^(mcp_(?P<server>\*)|mcp_(?P<server>.+)_\*|(?P<server>.+)__\*)$'}}
          - kind: tool
            where:
              <<: &limited {decision: '^allow$', argsPattern: &only '(?P<only>.*)', commandPrefix: *only, commandRegex: *only, toolAnnotations: *only, modes: '(?P<within>.*)'}
              mcpName: '(?P<server>.+)'
              toolName: '(?P<tool>.*)'
          - {kind: tool, where: {<<: *limited, toolName: '^(mcp_(?P<server>[^_]+)_)?(?P<tool>.*)$'}}
  - files: [~/.gemini/settings.json, .gemini/settings.json]
    format: jsonc
    grants:
      - at: mcpServers.{server}.trust
        cases: [{match: '^true$', kind: server}, &off {match: '^false$', kind: none}]
      - at: ['tools.allowed.[]', 'allowedTools.[]', 'tools.core.[]'] # the tools that core keeps are also allowed
        cases:
          - {match: '^\*$', kind: approve-all}
          - {match: '^(mcp_(?P<server>\*)|mcp_(?P<server>.+)_\*|(?P<server>.+)__\*)$', kind: server}
          - {match: '(?s)^(mcp_(?P<server>[^_(]+)_)?(?P<tool>[A-Za-z][^(]*)(\((?P<only>.*)\))?$', kind: tool}
      - at: [general.defaultApprovalMode, tools.approvalMode]
        cases: [{match: '^yolo$', kind: approve-all}, {match: '^auto_edit$', kind: mode}, {match: '^(default|plan)$', kind: none}]
      - at: ['policyPaths.[]', 'adminPolicyPaths.[]'] # these files are not read, so the list is incomplete
        cases: [{match: '^$', kind: none}]
      - at: [tools.autoAccept, autoAccept]
        cases: [{match: '^true$', kind: mode}, *off]

records:
  transcript:
    files: ~/.gemini/tmp/*/chats/**/*.jsonl
    format: jsonl
    # A message is written again, under its old time, when its tool calls end.
    time: 'last(.toolCalls).timestamp ?? .timestamp ?? #["$set"].lastUpdated ?? .startTime ?? previous'
    names: {list: '.type == "info" && .content startsWith "Tools updated"'}
  history: {files: ~/.gemini/tmp/*/logs.json, format: json, time: .timestamp}
