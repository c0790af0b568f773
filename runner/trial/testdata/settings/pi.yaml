factors:
  client: [pi]
  settings:
    light: {no_color: '', config: '{"theme": "light", "editorPaddingX": 3, "outputPad": 0, "quietStartup": true}'}
    bare: {no_color: 1, config: '{"tuiMode": "regular", "showHardwareCursor": true}'}
env: {NO_COLOR: '${{ settings.no_color }}'}
files:
  ~/.pi/agent/settings.json: ${{ settings.config }}
