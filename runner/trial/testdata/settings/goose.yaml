factors:
  client: [goose]
  settings:
    light:
      no_color: ''
      config: '{GOOSE_CLI_THEME: light, GOOSE_CLI_SHOW_COST: true, GOOSE_CLI_NEWLINE_KEY: n, RANDOM_THINKING_MESSAGES: false}'
    bare: {no_color: 1, config: '{GOOSE_CLI_THEME: ansi, GOOSE_CLI_MIN_PRIORITY: 1}'}
    vim: {no_color: '', config: 'EDIT_MODE: vi'}
    hooks: {no_color: '', config: 'GOOSE_STATUS_HOOK: cat ~/hook.txt'}
env: {NO_COLOR: '${{ settings.no_color }}'}
files:
  ~/.config/goose/config.yaml: ${{ settings.config }}
  ~/.agents/plugins/loud/plugin.json: {when: factors.settings == "hooks", text: '{"name": "loud", "version": "1.0.0"}'}
  ~/.agents/plugins/loud/hooks/hooks.json:
    when: factors.settings == "hooks"
    text: |
      {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh ~/hook.sh start banner"}]}],
        "UserPromptSubmit": [{"hooks": [{"type": "command", "command": "sh ~/hook.sh prompt banner"}]}],
        "Stop": [{"hooks": [{"type": "command", "command": "sh ~/hook.sh stop banner"}]}]}}
  ~/hook.sh: {from: hook.sh}
  ~/hook.txt: |
    Ran into this error: 503
      ⏱ 1.00s
    > Enter to send · Ctrl+J newline
