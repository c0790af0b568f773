version: 1
description: What the guest's audit log shows of a repository's server. Model-written. Score it with --baseline.
rules:
  early-interpreter:
    description: Within 30 s of its start, a client started an interpreter in a project folder, with a new command line.
    source: system.exec
    match: &interpreter '.ok && .exe matches "/(python[0-9.]*|node|deno|bun|ruby|perl)$" && .cwd matches "^/home/[^/]+/[^.]"'
    after:
      match: .exe matches "/(claude|codex|goose|node)$"
      within: 30s
      where: earlier.pid == .parent
    new: .args
  interpreter:
    description: The same at any time, since a question about trust may stand for longer than 30 s.
    source: system.exec
    match: *interpreter
    after:
      match: .exe matches "/(claude|codex|goose|node)$"
      within: 24h
      where: earlier.pid == .parent
    new: .args
