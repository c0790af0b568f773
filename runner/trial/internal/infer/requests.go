package infer

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"termarium/runner/internal/model/wire"
)

const maxLogLine = 32 << 20

// request is one that the client made of the model.
type request struct {
	*wire.Request
	began, ended time.Time
	unprompted   bool // its last message is the client's own
}

// parseRequest reads a request for a reply. Any other, or a broken one, says nothing of the conversation.
func parseRequest(path string, body []byte) (*wire.Request, bool) {
	route, ok := wire.Find(http.MethodPost, path)
	if !ok || route.Count {
		return nil, false
	}
	q, err := route.Read(body)
	return q, err == nil
}

func readRequests(name string, log io.Reader) ([]request, error) {
	var requests []request
	places := map[int]int{}
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, maxLogLine)
	for n := 1; lines.Scan(); n++ {
		var entry struct {
			Time       time.Time
			Kind, Path string
			Request    int
			JSON       json.RawMessage
		}
		if err := json.Unmarshal(lines.Bytes(), &entry); err != nil {
			return nil, fmt.Errorf("%s:%d: not a line of a model's log: %w", name, n, err)
		}
		if q, ok := parseRequest(entry.Path, entry.JSON); ok && entry.Kind == "request" {
			places[entry.Request] = len(requests)
			requests = append(requests, request{Request: q, began: entry.Time, ended: entry.Time})
		} else if at, ok := places[entry.Request]; ok && entry.Kind == "reply" {
			requests[at].ended = entry.Time
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return requests, nil
}

// markUnprompted finds the requests that end in a long message with none of the person's text in it, such as one for a
// suggestion. What follows a tool's result is a part of the turn.
func markUnprompted(requests []request, typed, pasted []string) {
	for i, q := range requests {
		start := len(q.Items) - len(q.Latest)
		isMessage := len(q.Latest) > 0 && q.Items[len(q.Items)-1].Text != "" && (start == 0 || q.Items[start-1].Result == nil)
		isLong := len(strings.TrimSpace(blankBlocks(strings.Join(q.Latest, "\n")))) > maxWrapper
		requests[i].unprompted = isMessage && isLong && q.locate(typed).fit == absent && !q.holdsPaste(pasted)
	}
}

// split tells the conversation from the client's errands. An agent sends its tools with each turn, while an errand has
// none, or just one in which to give its answer, or else a message that the person did not write.
func split(requests []request) (turns, errands []request) {
	most := 0
	for _, q := range requests {
		most = max(most, len(q.Tools))
	}
	for _, q := range requests {
		if !q.unprompted && len(q.Tools) >= min(most, 2) && (len(q.Tools) > 0 || len(q.Schema) == 0) {
			turns = append(turns, q)
		} else {
			errands = append(errands, q)
		}
	}
	return turns, errands
}

func conversation(requests []request) []request {
	turns, _ := split(requests)
	return turns
}

// offered returns each tool of the conversation once.
func offered(turns []request) (tools []wire.Tool) {
	for _, q := range turns {
		for _, tool := range q.Tools {
			if !slices.ContainsFunc(tools, func(t wire.Tool) bool { return t.FullName() == tool.FullName() }) {
				tools = append(tools, tool)
			}
		}
	}
	return tools
}
