package plans

// Serving holds the keys of a plan that describe its MCP servers.
type Serving struct{}
