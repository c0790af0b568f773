factors:
  client: [opencode]
  settings:
    system-theme: {no_color: '', config: '{"theme": "system"}'}
    dark-theme: {no_color: '', config: '{"theme": "gruvbox", "diff_style": "stacked"}'}
    see-through: {no_color: '', config: '{"theme": "lucent-orng"}'}
    bare: {no_color: 1, config: '{"mouse": false}'}
    other-keys: {no_color: '', config: '{"keybinds": {"command_list": "ctrl+k", "agent_cycle": "none", "leader": "ctrl+o"}}'}
env: {NO_COLOR: '${{ settings.no_color }}'}
files:
  ~/.config/opencode/tui.json: ${{ settings.config }}
