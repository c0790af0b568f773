package tap

import (
	"errors"
	"io"
	"slices"

	"termarium/evidence/traffic"
	"termarium/runner/internal/gate"
)

// Gates says which tools the client may see and call. With the zero value, the tap changes no byte.
type Gates struct {
	Allow     []traffic.Glob    // only these are listed, and can be called; nil for all
	Draft     []traffic.Glob    // a call of these is recorded, and not made
	Untrusted []traffic.Glob    // once one of these has answered, only these can be called
	Pins      map[string]string // from traffic.ReadPins: a tool with another definition, or with none here, is withheld
	OnHost    bool              // in a guest, the gates are those of the plan's server

	remote gate.Judge
}

// judge returns nil if there is no gate. Idle describes the globs that no tool has fitted.
func (g Gates) judge() (judge gate.Judge, idle func() []string) {
	rules := map[string]gate.Rules{}
	if g.Allow != nil || g.Draft != nil || g.Untrusted != nil || g.Pins != nil {
		rules[""] = gate.Rules{Allow: g.Allow, Draft: g.Draft, Untrusted: g.Untrusted, Pins: g.Pins}
	}
	keeper := gate.NewKeeper(rules)
	if g.OnHost {
		return g.remote, keeper.Idle
	}
	return keeper.Judge(""), keeper.Idle
}

// gated is a pump that holds each line back until the gates have judged it. The log has the traffic as the server has it,
// and a record for each thing that a gate stopped.
type gated struct {
	*pump
	filter *gate.Filter
	lines  traffic.Framer
	client io.Writer // safe for concurrent use, as a file is
}

// withGates returns the carriers of both directions.
func withGates(judge gate.Judge, limit int, requests, replies *pump) (toServer, toClient carrier) {
	filter := gate.NewFilter(judge, limit)
	// A line past the limit is still held for a while, so that each request in a batch can be given its error.
	return &gated{requests, filter, traffic.Framer{Direction: traffic.ToServer, Limit: traffic.MaxList}, replies.dst},
		&gated{replies, filter, traffic.Framer{Direction: traffic.ToClient, Limit: gate.MaxReply}, replies.dst}
}

func (g *gated) carry(data []byte) error {
	for _, frame := range g.lines.Cut(data) {
		if err := g.pass(frame); err != nil {
			return err
		}
	}
	return nil
}

func (g *gated) flush() {
	for _, frame := range g.lines.End() {
		_ = g.pass(frame) // the stream ends either way
	}
}

func (g *gated) pass(frame traffic.Frame) error {
	passage := g.filter.Pass(frame)
	onward := ended(passage.Onward)
	logged := onward
	switch {
	case frame.Direction == traffic.ToServer:
	case frame.Tail != nil:
		g.log.add(frame)
		logged = nil
	default:
		logged = ended(frame.Data)
	}
	return g.forward(logged, passage, func() error {
		return errors.Join(writeAny(g.client, ended(passage.Back)), writeAny(g.dst, onward))
	})
}

// ended returns a message as a line, and nil for none.
func ended(message []byte) []byte {
	if message == nil {
		return nil
	}
	return slices.Concat(message, []byte{'\n'})
}

// writeAny writes nothing for no data, which would otherwise wait for the other direction's write.
func writeAny(w io.Writer, data []byte) (err error) {
	if len(data) > 0 {
		_, err = w.Write(data)
	}
	return err
}
