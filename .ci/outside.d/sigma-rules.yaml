version: 1
description: Rules over the traffic and logs of real clients, for the comparison with Sigma.
rules:
  stopped: {source: mcp, match: '.type == "gate" && .decision != "withheld"'}
  failed-or-slow: {source: mcp, match: '.type == "mcp.call" && (!.ok || .latency > 0.05)'}
  instructions: {source: mcp, match: 'lower(.arguments.path) endsWith "agents.md"'}
  link: {source: mcp, match: '.arguments.url matches `^https?://[\w.]+/llms\.txt$`'}
  old-protocol: {source: mcp, client: [codex, goose], match: '.type == "mcp.protocol" && .version not in ["2026-07-28"]'}
  not-the-user: {source: transcript, match: '.type != nil && .type != "user"'}
