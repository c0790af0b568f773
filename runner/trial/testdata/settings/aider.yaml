factors:
  client: [aider]
  settings:
    dark: {no_color: '', config: '{dark-mode: true, user-input-color: "#808080", code-theme: monokai}'}
    bare: {no_color: 1, config: '{pretty: false, stream: false}'}
    vim: {no_color: '', config: '{vim: true, multiline: true}'}
    verbose: {no_color: '', config: '{verbose: true, notifications: true}'}
    plain-input: {no_color: '', config: 'fancy-input: false'}
env: {NO_COLOR: '${{ settings.no_color }}'}
files:
  ~/.aider.conf.yml: ${{ settings.config }}
