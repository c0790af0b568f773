factors:
  client: [claude-code]
  settings:
    status-line:
      no_color: ''
      config: |
        {"statusLine": {"type": "command", "command": "echo work · main; echo 12% of context"}, "theme": "light", "tui": "default",
         "spinnerVerbs": {"mode": "replace", "verbs": ["Hard at work", "Reading 2 files"]}, "timeFormat": "24-hour-utc"}
    unsupported-cues-in-status-line: {no_color: '', config: '{"statusLine": {"type": "command", "command": "cat ~/hook.txt"}}'}
    bare:
      no_color: 1
      config: '{"showTurnDuration": false, "spinnerTipsEnabled": false, "prefersReducedMotion": true, "tui": "fullscreen"}'
    vim: {no_color: '', config: '{"editorMode": "vim", "viewMode": "verbose", "showMessageTimestamps": true}'}
    focus: {no_color: '', config: '{"viewMode": "focus", "tui": "fullscreen", "theme": "dark-ansi"}'}
    unsupported-reader: {no_color: '', config: '{"axScreenReader": true}'}
    hooks:
      no_color: ''
      config: |
        {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh ~/hook.sh start"}]}],
          "UserPromptSubmit": [{"hooks": [{"type": "command", "command": "sh ~/hook.sh prompt"}]}],
          "Stop": [{"hooks": [{"type": "command", "command": "sh ~/hook.sh stop"}]}]}}
env: {NO_COLOR: '${{ settings.no_color }}'}
files:
  ~/.claude/settings.json: ${{ settings.config }}
  ~/hook.sh: {from: hook.sh}
  ~/hook.txt: |
    ✻ Brewed for 1s · done 9:11 PM
    ❯ main
    ● API Error: 503
    manual mode on · esc to interrupt
