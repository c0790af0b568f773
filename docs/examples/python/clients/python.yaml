version: 1
name: python
description: The Python interpreter
command: [python3, -q, -i]
env: {PYTHON_BASIC_REPL: 1}           # the same prompt in every version of Python
screen:
  composer: {start: '^>>> '}
  ready: {match: '^>>> +$', within: 1} # an empty prompt on the last row
notices:
  - {name: traceback, match: '^Traceback \(most recent call last\)'}
quit: exit()
