version: 1
name: my-client
command: [python3, client.py]
screen:
  composer: {start: '^> ', end: '^─{10}'}
  ready: '\? for help'
  busy: 'esc to interrupt'
  turn_end: '^Done in \d'
dialogs:
  - kind: tool
    match: 'Allow tool (?P<tool>\S+)\?'
    selected: '^\s*❯ '
    options: {once: '^Yes, once', always: '^Yes, always', deny: '^No'}
notices:
  - {name: survey, match: 'Rate this session', keys: ['0']}
logs: [~/.my-client/**]
