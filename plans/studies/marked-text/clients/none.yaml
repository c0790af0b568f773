# A plan must name a client. This one is never started, and installs nothing.
version: 1
name: none
command: ['false']
