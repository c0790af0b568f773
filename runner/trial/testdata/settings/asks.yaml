mode: ask
answers: {command: once, trust: accept}
steps:
  - open:
  - prompt: slow one
  - prompt: allowed command
  - answers: {command: deny}
  - prompt: denied command
  - prompt: "slow again,\nin two lines"
  - close:
  - run: test -e allowed && test ! -e denied
require:
  - 'count(events, .type == "turn.end") == 4 && count(events, .type == "dialog" && .kind == "command") == 2'
  - 'findLast(events, .type == "turn.end").seq > findLast(events, .type == "model.reply" && !.side).seq'
  - 'any(events, .type == "client.exit" && .status == 0)'
