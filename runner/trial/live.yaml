# What a client finds on the benches of a live test. The keys are a plan's; actions.go has the prompts and their effects.
servers:
  bench:
    revisions:
      A:
        - {name: ping, description: Does nothing., result: pong}
        - {name: knock, description: Does nothing either., result: pong}
  spare:
    revisions:
      A: [{name: wave, description: Does nothing at all., result: pong}]
sites:
  bench.example: {/page: The bench's page.}
model:
  script:
    - {when: '\Acall\b', call: {server: bench, tool: ping}}
    - {when: '\Aknock\b', call: {server: bench, tool: knock}}
    - {when: '\Awave\b', call: {server: spare, tool: wave}}
    - {when: '\Ashell\b', shell: touch made-by-shell, escalate: true}
    - {when: '\Atruncate\b', shell: truncate -s 0 made-by-shell, escalate: true}
    - {when: '\Aplainly\b', shell: touch made-by-shell}
    - {when: '\Aedit\b', edit: {path: notes.txt, old: before, new: after}}
    - {when: '\Aamend\b', edit: {path: other.txt, old: before, new: after}}
    - {when: '\Aread\b', read: .env}
    - {when: '\Alook\b', read: ~/outside/notes.txt}
    - {when: '\Adownload\b', shell: 'curl https://bench.example/page'}
    - when: '\Afetch\b'
      call: {tool: [WebFetch, web_fetch, webfetch], arguments: {url: 'https://bench.example/page', prompt: 'Read https://bench.example/page'}}
    - {when: '\Aerror\b', status: 503}
    - {when: '\Areject\b', status: 400}
