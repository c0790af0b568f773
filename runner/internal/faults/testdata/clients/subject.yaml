version: 1
name: subject
command: [python3, -S, client.py]
env:
  SERVER: '{{range .Servers}}{{range .Command}}{{.}} {{end}}{{end}}'
screen:
  composer: {start: '^> ', end: '^─{10}'}
  ready: '\? for help'
  busy: 'esc to interrupt'
  turn_end: '^Done in \d'
dialogs:
  - kind: tool
    match: 'Allow tool (?P<tool>\S+)\?'
    selected: '^\s*❯ '
    options: {once: '^Yes', deny: '^No'}
logs: [~/log]
