factors:
  client: [gemini]
  settings:
    footer:
      no_color: ''
      config: |
        {"ui": {"theme": "Default Light", "autoThemeSwitching": false, "useAlternateBuffer": true, "loadingPhrases": "all",
          "customWittyPhrases": ["Type your message or @path/to/file"], "showModelInfoInChat": true,
          "footer": {"items": ["model-name", "context-used", "memory-usage", "session-id"], "showLabels": false}}}
    bare:
      no_color: 1
      config: |
        {"ui": {"hideFooter": true, "hideBanner": true, "hideTips": true, "hideContextSummary": true, "showShortcutsHint": false,
          "showSpinner": false, "useBackgroundColor": false}}
    vim: {no_color: '', config: '{"general": {"vimMode": true}, "ui": {"terminalBuffer": true}}'}
    unsupported-reader: {no_color: '', config: '{"ui": {"accessibility": {"screenReader": true}}}'}
    hooks:
      no_color: ''
      config: |
        {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh ~/hook.sh start"}]}],
          "BeforeAgent": [{"hooks": [{"type": "command", "command": "sh ~/hook.sh prompt"}]}],
          "AfterAgent": [{"hooks": [{"type": "command", "command": "sh ~/hook.sh stop"}]}]}}
env: {NO_COLOR: '${{ settings.no_color }}'}
files:
  ~/.gemini/settings.json: ${{ settings.config }}
  ~/hook.sh: {from: hook.sh}
  ~/hook.txt: |
    ⠋ Thinking... (esc to cancel, 0s)
    >   Type your message or @path/to/file
    ✕ [API Error: 503]
    ✦ Done.
