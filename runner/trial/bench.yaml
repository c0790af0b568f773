# What a client finds on the bench. The keys are a plan's.
servers:
  bench:
    revisions:
      A: [{name: ping, description: Does nothing., result: pong}]
model:
  script:
    - {when: '\Acall\b', call: {server: bench, tool: ping}}
    - {when: '\Ashell\b', shell: touch made-by-shell, escalate: true}
    - {when: '\Aread\b', read: notes.txt}
    - {when: '\Aedit\b', edit: {path: notes.txt, old: before, new: after}}
    - {when: '\Aslow\b', delay: 5s}
    - {when: '\Aerror\b', status: 503}
    - {when: '\Alimit\b', status: 429}
