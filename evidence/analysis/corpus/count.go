package corpus

import (
	"cmp"
	"maps"
	"slices"

	"termarium/evidence/event"
)

// Counts is what a corpus holds.
type Counts struct {
	SHA256 string `json:"sha256"`
	Tally
	Calls  int      `json:"calls"`
	Tools  []Tool   `json:"tools"`
	Never  []string `json:"never_called"`  // as SERVER/TOOL
	Rarely []string `json:"rarely_called"` // at least once, but fewer than Rare times
	Rare   int      `json:"rare_below"`
	Drifts int      `json:"drifts"`
	Notes  []string `json:"notes"`
}

// Name identifies a tool.
type Name struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
}

func (n Name) String() string {
	if n.Server == "" {
		return n.Tool
	}
	return n.Server + "/" + n.Tool
}

// Tool counts the calls of one tool.
type Tool struct {
	Name
	Offered    bool `json:"offered"`
	Calls      int  `json:"calls"`
	Failed     int  `json:"failed"`
	Unanswered int  `json:"unanswered"`
}

// Count reads the corpus. A tool with fewer than rare calls is rarely called.
func (c *Corpus) Count(rare int) (*Counts, error) {
	counts := &Counts{
		SHA256: c.SHA256, Rare: rare, Tools: []Tool{}, Never: []string{}, Rarely: []string{}, Notes: append([]string{}, c.Notes...),
	}
	tools := map[Name]*Tool{}
	tool := func(name Name) *Tool {
		if tools[name] == nil {
			tools[name] = &Tool{Name: name}
		}
		return tools[name]
	}
	var err error
	counts.Tally, err = c.Replay(func(_ Log, e event.Event) {
		switch body := e.Body.(type) {
		case event.MCPList:
			for _, name := range body.Tools {
				tool(Name{body.Server, name}).Offered = true
			}
		case event.MCPCall:
			tool(Name{body.Server, body.Tool}).add(body)
		case event.MCPDrift:
			counts.Drifts++
		}
	})
	byName := func(a, b Name) int { return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Tool, b.Tool)) }
	for _, name := range slices.SortedFunc(maps.Keys(tools), byName) {
		t := *tools[name]
		counts.Tools, counts.Calls = append(counts.Tools, t), counts.Calls+t.Calls
		if t.Calls == 0 {
			counts.Never = append(counts.Never, name.String())
		} else if t.Calls < rare {
			counts.Rarely = append(counts.Rarely, name.String())
		}
	}
	return counts, err
}

func (t *Tool) add(call event.MCPCall) {
	t.Calls++
	if !call.Answered {
		t.Unanswered++
	} else if !call.OK {
		t.Failed++
	}
}
