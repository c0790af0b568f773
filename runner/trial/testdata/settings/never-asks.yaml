steps:
  - open:
  - prompt: slow one
  - prompt: allowed command
  - prompt: "slow again,\nin two lines"
  - close:
  - run: test -e allowed
require:
  - 'count(events, .type == "turn.end") == 3'
  - 'findLast(events, .type == "turn.end").seq > findLast(events, .type == "model.reply" && !.side).seq'
  - 'any(events, .type == "client.exit" && .status == 0)'
