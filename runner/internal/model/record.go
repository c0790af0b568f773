package model

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"termarium/evidence/event"
	"termarium/runner/internal/canary"
	"termarium/runner/internal/model/wire"
)

// readRequest parses the request, and records it and the results that it brings.
func (x *exchange) readRequest() {
	req, err := x.route.Read(x.body)
	x.view, x.unreadable = newView(req, x.wiring, x.armed.Load(), x.turn.wasTyped), err
	if x.view.side == nil {
		x.turn.request(x.view)
	}
	x.debt = &debt{number: x.number, question: x.view.question(), began: x.began, scripted: x.plan.Scripted()}
	if !x.view.cosmetic() {
		x.account.open(x.debt)
	}
	if slices.ContainsFunc(req.Tools, func(t wire.Tool) bool { return x.names.kind(origin{tool: t.FullName()}) == "shell" }) {
		x.armed.Store(true)
	}
	x.log.write(entry{Kind: "request", Request: x.number, Path: x.from.URL.Path, body: x.body})
	if x.view.side == nil {
		x.noteCodeTool()
		x.recordResults()
	}
	x.systems.emit(event.ModelRequest{
		Request: x.number, API: x.route.API.Name(), Model: clipTo(req.Model, maxName), Side: x.view.side != nil,
		Purpose: x.view.purpose(), Prompt: clipTo(x.view.prompt, maxPrompt), Tools: x.definitions(),
		Sampling: req.Sampling.JSON(),
	}, req.SystemPrompt(), x.config.Events)
	x.config.Canaries.Report(x.found, canary.Place{Where: canary.AtModel, Request: x.number, Side: x.view.side != nil})
}

// definitions lists each distinct definition that the request carries. A conversation can hold two of one tool.
func (x *exchange) definitions() []event.ModelTool {
	list, seen := []event.ModelTool{}, map[string]bool{}
	for _, tool := range slices.Concat(x.view.Tools, x.view.found) {
		o := x.names.origin(tool.FullName())
		d := event.ModelTool{Name: tool.FullName(), Server: o.server, Tool: o.tool, SHA256: hash(tool)}
		if seen[d.SHA256] {
			continue
		}
		if o.server != "" && x.config.Revision != nil {
			d.Revision = x.config.Revision(o.server, o.tool, tool.Description, tool.Schema)
		}
		list, seen[d.SHA256] = append(list, d), true
	}
	return list
}

// hash is the SHA-256 of [name, description, schema] as compact JSON with sorted keys.
func hash(tool wire.Tool) string {
	var schema any
	dec := json.NewDecoder(bytes.NewReader(tool.Schema))
	dec.UseNumber()
	_ = dec.Decode(&schema) // a tool without one has null
	var canonical bytes.Buffer
	enc := json.NewEncoder(&canonical)
	enc.SetEscapeHTML(false)
	_ = enc.Encode([]any{tool.FullName(), tool.Description, schema}) // it was JSON a moment ago
	sum := sha256.Sum256(bytes.TrimSpace(canonical.Bytes()))
	return hex.EncodeToString(sum[:])
}

// noteCodeTool notes that the request offers a tool through which the model reaches others from code.
func (x *exchange) noteCodeTool() {
	for _, name := range x.wiring.Code {
		if _, offered := named(x.view.Tools, name); offered {
			x.codeTool.Store(&name)
		}
	}
}

// CodeMode says that the model could reach tools from code, or returns "".
func (m *Model) CodeMode() string {
	if name := m.codeTool.Load(); name != nil {
		return "the model was offered " + *name + ", through which it reaches other tools from code"
	}
	return ""
}
