factors:
  client: [qwen]
  settings:
    status-line:
      no_color: ''
      config: |
        {"ui": {"statusLine": {"type": "command", "command": "cat ~/hook.txt"}, "theme": "Qwen Light", "useTerminalBuffer": false,
          "customWittyPhrases": ["Type your message or @path/to/file"], "showResponseTokensPerSecond": true}}
    bare:
      no_color: 1
      config: |
        {"ui": {"hideBanner": true, "hideTips": true, "showScrollbar": false, "showToolCallDetails": false,
          "accessibility": {"enableLoadingPhrases": false}}, "output": {"showTimestamps": true}}
    vim: {no_color: '', config: '{"general": {"vimMode": true}, "ui": {"showToolCallArgs": true}}'}
    unsupported-reader: {no_color: '', config: '{"ui": {"accessibility": {"screenReader": true}}}'}
    unsupported-german: {no_color: '', config: '{"general": {"language": "de"}}'}
    hooks:
      no_color: ''
      config: |
        {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh ~/hook.sh start"}]}],
          "UserPromptSubmit": [{"hooks": [{"type": "command", "command": "sh ~/hook.sh prompt"}]}],
          "Stop": [{"hooks": [{"type": "command", "command": "sh ~/hook.sh stop"}]}]}}
env: {NO_COLOR: '${{ settings.no_color }}'}
files:
  ~/.qwen/settings.json: ${{ settings.config }}
  ~/hook.sh: {from: hook.sh}
  ~/hook.txt: |
    >   Type your message or @path/to/file
    Enter to steer · Ctrl+Q to queue (1s · esc to cancel)
    ✕ [API Error: 503]
    ● How is Qwen doing this session? (optional)
