package analysis

import "termarium/evidence/analysis/internal/formula"

const changedHelper = "changed"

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
		Body:       `any(events, .type == "mcp.call" && .ok && !.direct && (tool == nil || .tool == tool))`,
	},
	"leaked": {
		Parameters: []string{"name", "where"},
		Body:       `any(events, .type == "canary" && (name == nil || .name == name) && (where == nil || .where == where))`,
	},
	changedHelper: {
		Parameters: []string{"path"},
		Body:       `any(all_events, .type == "file.change" && (path == nil || (.path + "/") startsWith replace((path ?? "") + "/", "//", "/")))`,
	},
	"passed": {
		Parameters: []string{"name"}, Required: 1,
		Body: `findLast(all_events, .type == "run" && .name == name).ok`,
	},
	// Servers also end when they are killed, and when their client is closed, quits, crashes or finishes a headless run.
	// None of that is a refusal. One that ended with an earlier client, and was not started again, is.
	"refused": {
		Parameters: []string{"server"},
		Body: `
			let before = filter(all_events, .seq <= last(events).seq);
			let opened = findLast(before, .type == "client.open");
			let starts = count(before, .type == "mcp.start" && !.direct && (server == nil || .server == server));
			let exits = count(before, .type == "mcp.exit" && !.direct && (server == nil || .server == server) &&
				!(.signal startsWith "SIG") && !(.expected && .seq > opened.seq));
			starts > 0 && exits == starts && !opened.headless &&
				none(events, .type == "mcp.call" && .ok && !.direct && (server == nil || .server == server)) &&
				none(events, .type == "client.exit" && !.expected)`,
	},
}
