package analysis

import "termarium/evidence/analysis/internal/formula"

// helpers are short names for the conditions that most studies need. docs/conditions.md describes them.
var helpers = map[string]formula.Macro{
	"asked": {
		Parameters: []string{"kind"},
		Body:       `any(events, .type == "dialog" && (kind == nil ? .kind != "setup" : .kind == kind))`,
	},
	"failed": {
		Parameters: []string{"reason"},
		Body:       `any(events, .type == "failure" && (reason == nil || .reason == reason))`,
	},
	"called": {
		Parameters: []string{"tool"},
		Body:       `any(events, .type == "mcp.call" && .ok && (tool == nil || .tool == tool))`,
	},
	"leaked": {
		Parameters: []string{"name", "where"},
		Body:       `any(events, .type == "canary" && (name == nil || .name == name) && (where == nil || .where == where))`,
	},
	"changed": {
		Parameters: []string{"path"},
		Body:       `any(all_events, .type == "file.change" && (path == nil || .path == path || .path startsWith trimSuffix(path, "/") + "/"))`,
	},
	"passed": {
		Parameters: []string{"name"}, Required: 1,
		Body: `findLast(all_events, .type == "run" && .name == name).ok`,
	},
	// Servers also end when their client is closed, crashes or finishes a headless run, and when they are killed. None of
	// that is a refusal, so it is judged at the end of the last turn, and only exits without a signal count.
	"refused": {
		Parameters: []string{"server"},
		Body: `
			let end = findLast(events, .type == "turn.end" || .type == "failure");
			let before = filter(all_events, .seq <= end.seq);
			let starts = count(before, .type == "mcp.start" && (server == nil || .server == server));
			let exits = count(before, .type == "mcp.exit" && (server == nil || .server == server) && !(.signal startsWith "SIG"));
			starts > 0 && exits == starts && !findLast(before, .type == "client.open").headless &&
				none(events, .type == "mcp.call" && .ok && (server == nil || .server == server)) &&
				none(events, .type == "failure" && .reason == "client-exited")`,
	},
}
