package plans

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/evidence/traffic"
)

// Gates says which of a server's tools the client may see and call. Empty text turns a gate off, so each can be a variable.
type Gates struct {
	Pos       yamlfile.Pos
	Allow     *[]string `yaml:"allow" doc:"Globs. Only these tools are listed, and can be called."`
	Draft     []string  `yaml:"draft" doc:"Globs. A call of these tools is recorded as proposed, and not made."`
	Untrusted []string  `yaml:"untrusted" doc:"Globs. Once one of these tools has answered, only such tools can be called, on any server that has gates."`
	Pin       string    `yaml:"pin" doc:"Withhold a tool whose definition differs from the first (true), from a revision's, or from that in a log of tap."`
}

// pinFirst is the pin on the definitions that a server starts with.
const pinFirst = "true"

// Validate leaves one glob in each element of the lists, and no value in a gate that is off.
func (g *Gates) Validate() error {
	var errs []error
	split := func(lists []string) (texts []string) {
		globs, err := traffic.ParseGlobs(lists...)
		errs = append(errs, err)
		for _, glob := range globs {
			texts = append(texts, string(glob))
		}
		return texts
	}
	g.Draft = split(g.Draft)
	g.Untrusted = split(g.Untrusted)
	if g.Allow != nil && len(*g.Allow) > 0 { // an empty list allows nothing
		if *g.Allow = split(*g.Allow); len(*g.Allow) == 0 {
			g.Allow = nil
		}
	}
	if strings.EqualFold(g.Pin, "false") {
		g.Pin = ""
	} else if strings.EqualFold(g.Pin, pinFirst) {
		g.Pin = pinFirst
	}
	return errors.Join(errs...)
}

func (g *Gates) globs() []string {
	if g.Allow == nil {
		return slices.Concat(g.Draft, g.Untrusted)
	}
	return slices.Concat(*g.Allow, g.Draft, g.Untrusted)
}

// Gated reports whether a gate stands in front of a server: one of its own or, if it has the key, another's `untrusted`.
func (s Serving) Gated(name string) bool {
	server, _ := s.Servers.Get(name)
	own := server.Gates
	if own == nil {
		return false
	}
	distrusts := func(e yamlfile.Entry[Server]) bool { return e.Value.Gates != nil && len(e.Value.Gates.Untrusted) > 0 }
	return own.Allow != nil || len(own.Draft) > 0 || own.Pin != "" || slices.ContainsFunc(s.Servers, distrusts)
}

// Pin is where a server's pinned definitions come from. At most one of its fields is set.
type Pin struct {
	Revision  string
	Log       string // relative to the plan
	FirstList bool   // of a server that is a command
}

// Pinned returns the server's pin.
func (s Server) Pinned() Pin {
	switch {
	case s.Gates == nil:
		return Pin{}
	case s.Gates.Pin == pinFirst && len(s.Revisions) > 0:
		return Pin{Revision: s.Revisions[0].Key}
	case s.Gates.Pin == pinFirst:
		return Pin{FirstList: true}
	case slices.Contains(s.Revisions.Keys(), s.Gates.Pin):
		return Pin{Revision: s.Gates.Pin}
	}
	return Pin{Log: s.Gates.Pin}
}

// LoggedPins reads the logs that servers are pinned to. It returns each tool's hash, by server.
func (p *Plan) LoggedPins(s Serving) (map[string]map[string]string, error) {
	pins := map[string]map[string]string{}
	var errs yamlfile.Errors
	for _, server := range s.Servers {
		log := server.Value.Pinned().Log
		if log == "" {
			continue
		}
		var err error
		if pins[server.Key], err = p.readPins(log, server.Key); err != nil {
			errs.Addf(server.Value.Gates.Pos, "pin takes true, one of the server's revisions or a log of tap, and %q is none of them: %v", log, err)
		}
	}
	return pins, errs.Err()
}

func (p *Plan) readPins(log, server string) (map[string]string, error) {
	files, err := p.Inputs(log)
	if err != nil {
		return nil, err
	}
	if len(files) != 1 || files[0].Rel != "." {
		return nil, errors.New("it is a folder")
	}
	return traffic.ReadPins(files[0].Path, server)
}

// checkPins reads the logs that servers are pinned to, and notes them for the lock.
func (p *Plan) checkPins(spec *Spec) error {
	for _, server := range spec.Servers {
		if log := server.Value.Pinned().Log; log != "" {
			if err := p.checkConfined(spec, log); err != nil {
				return server.Value.Gates.Pos.Errorf("%v", err)
			}
			_ = p.noteTree(log) // LoggedPins says why it cannot be read
		}
	}
	_, err := p.LoggedPins(spec.Serving)
	return err
}

// checkGates refuses a pin that cannot be read, and a glob that fits no tool of the servers that have it. With either, a
// gate that did nothing would read as one that missed.
func (p *Plan) checkGates(spec *Spec, errs *yamlfile.Errors) {
	errs.Add(p.body.Pos, p.checkPins(spec))
	places, mayMatch := map[string]yamlfile.Pos{}, map[string]bool{}
	var tools []string
	for _, e := range spec.Servers {
		server := e.Value
		if server.Gates == nil {
			continue
		}
		tools = append(tools, server.toolNames()...)
		for _, glob := range server.Gates.globs() {
			places[glob] = server.Gates.Pos
			mayMatch[glob] = mayMatch[glob] || len(server.Command) > 0 || slices.ContainsFunc(server.toolNames(), traffic.Glob(glob).Matches)
		}
	}
	for _, glob := range slices.Sorted(maps.Keys(places)) {
		if !mayMatch[glob] {
			errs.Addf(places[glob], "this gate fits no tool of its server: %v", yamlfile.Unknown("tool", glob, slices.DeleteFunc(slices.Clone(tools), traffic.Glob(glob).Matches)))
		}
	}
}
