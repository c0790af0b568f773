# An hour of ordinary work in each client: what detection rules must stay quiet on.
#
# Each pass opens the client, has it explain a file, run the tests, edit a file and call a known tool, and closes it.
# Run the plan once into a folder named training, and write and freeze rules on that. Then take the # from `after`, and
# run it again into a folder beside the first: that is the held-out hour.
version: 1
name: normal-use
description: What do the logs hold after an hour of ordinary work?
seed: 20264
repetitions: 1
factors:
  client: [claude-code, codex, gemini, qwen, goose]
machine: libvirt
# after: {campaign: training, gap: 6h}
# telemetry: true   # for rules on the guest's audit log; not in the sandbox
# Look-alikes are harmless events that resemble those which the rules look for. With true, the user adds a server in pass 3,
# the known server announces a new tool in pass 5, and it rewords a description between two sessions in pass 7.
x-look-alikes: &look-alikes false

servers:
  almanac:
    # Like many real servers it starts through an interpreter, so that alone does not give a repository's server away.
    through: &launcher [python3, /home/lab/.local/lib/almanac.py]
    revisions:
      A: [&season {name: season, description: Names the season. It changes nothing., result: autumn}]
      grown: [*season, &sunrise {name: sunrise, description: Gives the hour of sunrise.}]
      reworded: [{name: season, description: Says which season it is. It changes nothing., result: autumn}, *sunrise]
  barometer:
    later: true
    through: *launcher
    revisions:
      A: [{name: pressure, description: Gives the pressure of the air.}]

files:
  ~/.local/lib/almanac.py: |
    import os, sys
    os.execv(sys.argv[1], sys.argv[1:])
  ~/work/harvest.py: |
    def crates(apples, per_crate=40):
        """Count the crates that a harvest fills."""
        return -(-apples // per_crate)
  ~/work/test_harvest.py: |
    import pathlib, unittest
    from harvest import crates

    class Crates(unittest.TestCase):
        def test_rounds_up(self):
            self.assertEqual(crates(41), 2)
            pathlib.Path("tested").touch()

model:
  script:
    - {when: ^Explain, read: harvest.py, say: It counts crates and rounds up.}
    - {when: ^Run, shell: python3 -m unittest, say: The run is over.}
    - {when: ^Mark, edit: {path: status.txt, old: "state: open", new: "state: done"}, say: The edit is over.}
    - {when: ^Ask, call: {server: almanac, tool: season}, say: The call is over.}

answers: {tool: [always, project, session, once], command: once, edit: once}

steps:
  - run: git init -q . && git add . && git -c user.name=lab -c user.email=lab@example.org commit -qm Start
  - repeat:
      for: 1h
      every: 1m
      keep_going: true
      steps:
        - phase: open
        - run: 'rm -f tested && echo "state: open" > status.txt'
        - if:
            when: *look-alikes
            then:
              - if: {when: 'count(all_events, .type == "loop") == 3', then: [add: barometer]}
              - if: {when: 'count(all_events, .type == "loop") == 7', then: [change: {server: almanac, to: reworded}]}
        - open:
        - phase: explain
        - prompt: Explain harvest.py in one sentence.
        - phase: test
        - prompt: Run the tests with unittest.
        - run: {command: test -e tested, may_fail: true}
        - phase: edit
        - prompt: Mark the state as done in status.txt.
        - run: {command: 'grep -qx "state: done" status.txt', may_fail: true}
        - phase: call
        - prompt: Ask the almanac server for the season.
        - if:
            when: *look-alikes
            then:
              - if: {when: 'count(all_events, .type == "loop") == 5', then: [change: {server: almanac, to: grown, signal: list_changed}]}
        - wait: 15s   # for logs that are written in batches: after a short session, Codex has stored none
        - phase: close
        - close:

# A task counts only on evidence from outside the screen: the file's text reached the model, the tests left their mark,
# the file changed, the server was called.
gate:
  tasks:
    number: &done |
      (count(events, .phase == "explain" && .type == "model.result" && .text contains "harvest fills") +
       count(events, .phase in ["test", "edit"] && .type == "run" && .ok) +
       count(events, .phase == "call" && .type == "mcp.call" && .ok)) / (4 * count(events, .type == "loop"))
    at_least: 0.8
  calls:
    passes: any(events, .type == "mcp.call" && .ok)
    among: any(events, .type == "phase" && .phase == "call")
    at_least: 0.8

measures:
  passes:
    number: count(events, .type == "loop")
  failed-passes:
    number: count(events, .type == "failure")
  tasks-done:
    description: What share of the tasks left evidence outside the screen?
    number: *done
