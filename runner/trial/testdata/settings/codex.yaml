factors:
  client: [codex]
  settings:
    status-line: {config: 'tui.status_line = ["model-with-reasoning", "context-remaining"]', no_color: ''}
    bare:
      config: 'tui = {status_line = [], animations = false, show_tooltips = false, theme = "catppuccin-latte"}'
      no_color: 1
    inline: {config: 'tui = {alternate_screen = "never", fullscreen_transcript = false}', no_color: ''}
    unsupported-raw: {config: 'tui.raw_output_mode = true', no_color: ''}
    unsupported-empty-items: {config: 'tui.status_line = ["git-branch"]', no_color: ''}
    inline-bare: {config: 'tui = {alternate_screen = "never", fullscreen_transcript = false, status_line = []}', no_color: ''}
    vim: {config: 'tui.vim_mode_default = true', no_color: ''}
    hooks:
      no_color: ''
      config: |
        hooks.SessionStart = [{hooks = [{type = "command", command = "sh ~/hook.sh start"}]}]
        hooks.UserPromptSubmit = [{hooks = [{type = "command", command = "sh ~/hook.sh prompt"}]}]
        hooks.Stop = [{hooks = [{type = "command", command = "sh ~/hook.sh stop"}]}]
env: {NO_COLOR: '${{ settings.no_color }}'}
files:
  ~/.codex/config.toml: ${{ settings.config }}
  ~/hook.sh: {from: hook.sh}
  ~/hook.txt: |
    Worked for 1s • 10:00
    • Working (1s • esc to interrupt)
    › Ask Codex to do anything
    ■ unexpected status 503
