package gate

import (
	"encoding/json"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"termarium/evidence/traffic"
)

// listReply is a reply that lists tools, with all else that it holds.
type listReply struct {
	Rest   jsontext.Value `json:",inline"`
	Result struct {
		Tools []json.RawMessage `json:"tools"`
		Rest  jsontext.Value    `json:",inline"`
	} `json:"result"`
}

// withhold returns a server's message without the tools that the client may not see, and notes those in p. It takes any result
// with a list of tools for one, whatever its id, since clients are lenient about ids.
func (f *Filter) withhold(m message, p *Passage) ([]byte, error) {
	var result struct {
		Tools      jsontext.Value `json:"tools"`
		NextCursor any            `json:"nextCursor"`
	}
	if m.Result.Kind() == '{' && read(m.Result, &result) != nil {
		return nil, errNoMessage
	}
	if result.Tools.Kind() != '[' {
		return m.data, nil
	}
	var reply listReply
	var named []struct {
		Name string `json:"name"`
	}
	if read(m.data, &reply) != nil || read(result.Tools, &named) != nil {
		return nil, errors.New("its list holds something that is no tool")
	}
	hashes := traffic.Hashes(reply.Result.Tools)
	answer, err := f.ask(Question{List: &Page{Hashes: hashes, More: result.NextCursor != nil}})
	if err != nil {
		return nil, err
	}
	shown := map[string]bool{}
	for name := range hashes {
		shown[name] = true
	}
	for _, ruling := range answer.Rulings {
		delete(shown, ruling.Tool)
		p.Records = append(p.Records, f.recordOnce(ruling, hashes[ruling.Tool])...)
	}
	all := reply.Result.Tools
	reply.Result.Tools = nil
	for i, tool := range all {
		if name := named[i].Name; shown[name] {
			reply.Result.Tools = append(reply.Result.Tools, tool)
		} else {
			p.Withheld = append(p.Withheld, name)
		}
	}
	if len(reply.Result.Tools) == len(all) {
		return m.data, nil
	}
	return write(reply), nil
}

// recordOnce returns the record of a withheld definition, unless the connection has one. Some clients list before every prompt.
func (f *Filter) recordOnce(ruling Ruling, hash string) []traffic.Record {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.withheld[ruling.Tool] == hash {
		return nil
	}
	if len(f.withheld) >= maxWaiting {
		clear(f.withheld)
	}
	f.withheld[ruling.Tool] = hash
	record := ruling.record()
	record.SHA256 = hash
	return []traffic.Record{record}
}
