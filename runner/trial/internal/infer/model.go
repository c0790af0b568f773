package infer

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func modelSection(bench Bench, requests []request, typed, pasted []string) Section {
	s := Section{Key: "model"}
	turns, errands := split(requests)
	if len(turns) == 0 {
		s.gap(0, "model", "no prompt reached the model. If the client has one, point it at .ModelURL in `env`, `args` or `config`")
		return s
	}
	s.add("model:")
	s.add("  api: %s", turns[0].API.Family())
	if patterns := contextPatterns(turns, typed, pasted); len(patterns) > 0 {
		s.add("  context: # text that the client adds to the user's messages")
		for _, pattern := range patterns {
			s.add("    - %s", Quote(pattern))
		}
	}
	s.addTools(bench, offered(turns))
	var entries []string
	for _, q := range errands {
		if entry, ok := sideEntry(q, turns); !ok {
			s.gap(1, "model.side", "a request that is no part of the conversation has nothing to be known by; see the model's log")
		} else if !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	if len(entries) > 0 {
		s.add("  side: # requests that the client makes for itself")
	}
	for i, entry := range entries {
		if strings.HasPrefix(entry, "name:") {
			s.add("    - {%s}", entry)
			continue
		}
		s.gap(2, fmt.Sprintf("the purpose of side-%d", i+1), "read it in the model's log, then set its `name`, `role` and `say`")
		s.add("    - {name: side-%d, role: decision, %s}", i+1, entry)
	}
	return s
}

var asksForTitle = regexp.MustCompile(`(?i)\btitle\b`)

// sideEntry returns the keys that tell an errand from the conversation, and an answer of the form that it wants. Only a
// request for a title gets a name.
func sideEntry(q request, turns []request) (entry string, ok bool) {
	var keys []string
	wanted := parseSchema(q.Schema)
	answersInTool := len(q.Tools) == 1
	if answersInTool {
		wanted = parseSchema(q.Tools[0].Schema)
		keys = append(keys, "tool: "+Quote(q.Tools[0].FullName()))
	}
	sign := ownOpening(q.System, turns)
	switch fields := wanted.fields(); {
	case len(fields) > 0:
		sign = fields[0]
		keys = append(keys, "schema: "+Quote(literal(`"`+sign+`"`)))
	case len(keys) > 0:
	case sign != "":
		keys = append(keys, "system: "+Quote(literal(sign)))
	case len(q.Latest) > 0 && len(words(opening(q.Latest[len(q.Latest)-1]))) > 2:
		sign = opening(q.Latest[len(q.Latest)-1])
		keys = append(keys, "prompt: "+Quote(`\A\s*`+literal(sign)))
	default:
		return "", false
	}
	say := []byte("Scripted.")
	if answersInTool || len(q.Schema) > 0 {
		say, _ = json.Marshal(wanted.example()) // it holds only text, numbers and truth values
	}
	if asksForTitle.MatchString(sign) {
		keys = slices.Insert(keys, 0, "name: title", "role: cosmetic")
	}
	return strings.Join(append(keys, "say: "+Quote(string(say))), ", "), true
}

// ownOpening returns the first words of the first line of a system prompt that the conversation's does not have.
func ownOpening(system string, turns []request) string {
	for row := range strings.Lines(system) {
		start := opening(row)
		shared := slices.ContainsFunc(turns, func(q request) bool { return strings.Contains(q.System, start) })
		if len(words(start)) > 2 && !shared {
			return start
		}
	}
	return ""
}

var firstWords = regexp.MustCompile(`\A[^\s\d]+( [^\s\d]+){0,7}`)

func opening(text string) string { return firstWords.FindString(strings.TrimSpace(text)) }
