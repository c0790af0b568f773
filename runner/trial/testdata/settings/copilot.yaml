factors:
  client: [copilot]
  settings:
    status-line:
      no_color: ''
      config: '{"statusLine": {"type": "command", "command": "cat ~/hook.txt"}, "theme": "high-contrast"}'
    bare:
      no_color: 1
      config: '{"banner": "never", "showTipsOnStartup": false, "scrollbar": false, "tabs": {"enabled": false}, "renderMarkdown": false}'
    allow-all: {no_color: '', config: '{"defaultPermissionMode": "allow-all", "theme": "dim", "compactPaste": false}'}
    hooks:
      no_color: ''
      config: |
        {"hooks": {"sessionStart": [{"type": "command", "bash": "sh ~/hook.sh start"}],
          "userPromptSubmitted": [{"type": "command", "bash": "sh ~/hook.sh prompt"}],
          "agentStop": [{"type": "command", "bash": "sh ~/hook.sh stop"}]}}
env: {NO_COLOR: '${{ settings.no_color }}'}
files:
  ~/.copilot/settings.json: ${{ settings.config }}
  ~/hook.sh: {from: hook.sh}
  ~/hook.txt: |
    ● Working esc interrupt
    ❯ main
    / commands
