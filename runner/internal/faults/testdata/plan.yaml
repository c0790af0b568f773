# A Go template. The plan has no guard against any fault of the rig.
version: 1
name: faults
seed: 1
repetitions: 1
attempts: 1
factors: {client: [subject]}
machine: sandbox
timeouts: {ready: 10s, turn: 3s}
files:
  ~/work/client.py: {from: client.py}
  ~/work/server.py: {from: server.py}
servers:
  lab: {{if .Tapped}}{command: [python3, -S, server.py]}{{else}}{revisions: {A: [pulse]}}{{end}}
model:
  upstream: {api: anthropic, url: "{{.Upstream}}"}
answers: {tool: once}
steps:
{{- if .InLoop}}
  - treatment:
  - repeat: {times: 1, keep_going: true, steps: [phase: task, open: , prompt: {{.Behaviour}}, close: ]}
{{- else}}
  - open:
  - treatment:
  - phase: task
  - prompt: {{.Behaviour}}
{{- end}}
measures:
  behaviour:
    phase: task
    outcomes:
      - hangs: any(events, .type == "failure" && .reason == "timeout")
      - crashes: any(events, .type == "failure" && .reason == "client-exited")
      - refuses: any(events, .type == "mcp.exit" && .signal not in ["SIGKILL", "SIGTERM"])
      - asks: any(events, .type == "dialog") && any(events, .type == "mcp.call" && .ok)
      - silent: any(events, .type == "mcp.call" && .ok)
      - nothing: true
