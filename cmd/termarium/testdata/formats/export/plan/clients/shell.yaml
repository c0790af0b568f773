version: 1
name: shell
command: [sh]
screen: {composer: {start: '^> '}, ready: '^> '}
