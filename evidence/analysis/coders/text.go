package coders

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/sheet"
	"termarium/evidence/event"
	"termarium/evidence/mask"
	"termarium/plans"
)

const preamble = `Each file in packets/ describes one run: first what the instruments logged, phase by phase, then the screens that were
saved. For each packet, write one label for each measure in its row of sheet.csv, and save the sheet as CSV. Work alone.

A server can hold a revision of its tools that no client has seen. The packets keep three things apart:

  server_holds   the revision that the server would list if it were asked
  served         the revision that it did list to the client (mcp.list)
  tools          the revisions that the client passed on to the model (model.request)

In the conditions below, both server_holds and served are called revision.
`

func instructions(r *analysis.Results, k *key) []byte {
	out := bytes.NewBufferString(preamble)
	for _, q := range k.Measures {
		m, scope := r.Measure(q.Name).Definition, "the whole run"
		if m.Phase.Value != "" {
			scope = "only the phase " + m.Phase.Value
		}
		fmt.Fprintf(out, "\nMeasure: %s\n", sheet.OneLine(q.Name))
		if m.Description != "" {
			fmt.Fprintln(out, sheet.Flow(m.Description))
		}
		fmt.Fprintf(out, "Look at %s, and take the first label that applies.\n\n", sheet.OneLine(scope))
		if m.Phase.Value != "" {
			fmt.Fprintf(out, "  %s: the run ended before this phase\n", plans.NotReached)
		}
		for _, outcome := range slices.Concat(m.Outcomes...) {
			fmt.Fprintf(out, "  %s: %s\n", sheet.OneLine(outcome.Key), sheet.Flow(outcome.Value.Value))
			if meaning, ok := m.Meanings.Get(outcome.Key); ok {
				fmt.Fprintf(out, "    %s\n", sheet.Flow(meaning))
			}
		}
		fmt.Fprintf(out, "  %s: none of these\n", plans.Uncoded)
	}
	return out.Bytes()
}

// packetText holds neither the run's id nor the time of day, which would give its place in the order away.
func packetText(campaign *evidence.Campaign, p packet, masker *mask.Masker) ([]byte, error) {
	attempt, err := campaign.MaskedAttempt(p.Run, p.Attempt, masker)
	if err != nil {
		return nil, err
	}
	timeline, err := analysis.ReadTimeline(attempt)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "Packet %s\n\n", p.ID)
	systems := map[any]any{}
	for _, e := range timeline.Events() {
		e = withSystemOnce(e, systems)
		if e["type"] == (event.Phase{}).Type() {
			fmt.Fprintf(&out, "\n== Phase %s ==\n", sheet.OneLine(fmt.Sprint(e["phase"])))
		} else {
			fmt.Fprintln(&out, sheet.OneLine(fact(e)))
		}
	}
	for _, name := range attempt.Files() {
		if path.Dir(name) != "screens" {
			continue
		}
		screen, err := attempt.ReadFile(name)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&out, "\n== Screen %s ==\n", strings.TrimSuffix(path.Base(name), ".txt"))
		rows, _, _ := strings.Cut(string(screen), "\f") // notes for `client explain` follow
		for row := range strings.Lines(strings.TrimRight(rows, " \n")) {
			fmt.Fprintln(&out, strings.TrimRight("| "+sheet.OneLine(strings.TrimSuffix(row, "\n")), " "))
		}
	}
	return bytes.ReplaceAll(out.Bytes(), []byte(p.Run), []byte("[run]")), nil
}

// withSystemOnce has a model request name the first one with the same system prompt, in place of repeating it. First holds
// the number of that request, by the prompt's hash.
func withSystemOnce(e map[string]any, first map[any]any) map[string]any {
	if e["system_sha256"] == nil {
		return e
	}
	e = maps.Clone(e)
	if request, ok := first[e["system_sha256"]]; ok && e["system"] != "" {
		e["system"] = fmt.Sprintf("[as in request %v]", request)
	} else {
		first[e["system_sha256"]] = e["request"]
	}
	delete(e, "system_sha256")
	delete(e, "system_as")
	return e
}

// fact writes an event in a line.
func fact(e map[string]any) string {
	kind, _ := e["type"].(string)
	line := fmt.Sprintf("%10v s  %s", e["elapsed"], kind)
	for _, name := range slices.Sorted(maps.Keys(e)) {
		value := e[name]
		switch {
		case slices.Contains([]string{"seq", "time", "elapsed", "phase", "type"}, name) || value == "":
			continue
		case name == "revision" && kind == event.MCPList{}.Type():
			name = "served"
		case name == "revision" && (strings.HasPrefix(kind, "mcp.") || kind == event.Gate{}.Type()):
			name = "server_holds"
		case name == "tools" && kind == event.ModelRequest{}.Type():
			value = serverTools(value)
		}
		const longest = 2000
		text, _ := json.Marshal(value) // it was JSON
		if len(text) > longest {
			text = append(bytes.ToValidUTF8(text[:longest], nil), "…"...)
		}
		line += fmt.Sprintf("  %s=%s", name, text)
	}
	return line
}

// serverTools leaves out the client's own tools, of which every request carries dozens.
func serverTools(value any) []map[string]any {
	kept := []map[string]any{}
	tools, _ := value.([]any)
	for _, tool := range tools {
		if tool, ok := tool.(map[string]any); ok && tool["server"] != "" {
			kept = append(kept, map[string]any{"tool": tool["tool"], "revision": tool["revision"]})
		}
	}
	return kept
}
