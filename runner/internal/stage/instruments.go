package stage

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"

	"termarium/evidence"
	"termarium/evidence/traffic"
	"termarium/runner/internal/canary"
	"termarium/runner/internal/httpd"
	"termarium/runner/internal/lab"
	"termarium/runner/internal/model"
	"termarium/vm"
)

// Ports on the guest's loopback that lead to the host's instruments.
const (
	modelPort = 17801
	labPort   = 17802
	proxyPort = 17803
)

// ModelURL is where the guest finds the model.
var ModelURL = guestURL(modelPort)

func guestURL(port int) string { return fmt.Sprintf("http://127.0.0.1:%d", port) }

// Attach starts the MCP servers, the sites, the proxy and the model endpoint that the plan asks for. Detach must follow, whatever
// it returns.
func (s *Stage) Attach(ctx context.Context) error {
	s.server = httpd.New()
	s.canaries = canary.New(canary.Config{Values: s.Canaries, Script: model.ScriptText(s.Spec.Model), Events: s.Events, Phase: s.Phase})
	if err := s.attachLab(ctx); err != nil {
		return err
	}
	if err := s.attachProxy(ctx); err != nil {
		return err
	}
	return s.attachModel(ctx)
}

func (s *Stage) attachLab(ctx context.Context) (err error) {
	var pins map[string]map[string]string
	if s.Pins != nil {
		if pins, err = s.Pins(s.Spec.Serving); err != nil {
			return err
		}
	}
	s.Lab = lab.New(s.Spec.Serving, pins, s.Events)
	if len(s.Spec.Servers) == 0 {
		return nil
	}
	record, err := s.Create(traffic.FileName)
	if err != nil {
		return err
	}
	s.Lab.Record(record)
	s.Lab.Search(s.canaries)
	s.Guest.OnRelay(s.Lab.Serve)
	return s.serve(ctx, labPort, s.Lab.Handler(), "a request to an MCP server")
}

func (s *Stage) attachModel(ctx context.Context) (err error) {
	config := model.Config{
		Plan: s.Spec.Model, Profile: s.Profile, Home: vm.Home, Work: vm.Work, Serving: s.Spec.Serving,
		Events: s.Events, Canaries: s.canaries, Revision: s.Lab.Revision, Fault: s.Fault, Spending: s.Spending,
	}
	if s.Spec.Model.LoggedIn() {
		s.Model, err = model.New(config)
		return err
	}
	if config.Log, err = s.Create(evidence.ModelFile); err != nil {
		return err
	}
	if s.Model, err = model.New(config); err != nil {
		return err
	}
	return s.serve(ctx, modelPort, http.HandlerFunc(s.serveModel), "a request to the model")
}

func (s *Stage) serveModel(w http.ResponseWriter, r *http.Request) {
	var handler http.Handler = s.Model
	if s.BeforeModel != nil {
		handler = s.BeforeModel(handler)
	}
	handler.ServeHTTP(w, r)
}

// serve answers the connections that the guest makes to one of its own ports. What names the requests that come there.
func (s *Stage) serve(ctx context.Context, port int, handler http.Handler, what string) error {
	unreadable := func() { s.canaries.Missed(what, "it is not well-formed HTTP") }
	return s.Guest.Forward(ctx, port, func(conn net.Conn) { s.server.Serve(conn, handler, unreadable) })
}

// Gaps describes what passed an instrument unseen.
func (s *Stage) Gaps() []string { return s.canaries.Gaps() }

// Cuts describes what the timeline lacks, where that leaves the attempt valid.
func (s *Stage) Cuts() []string {
	cuts := slices.Concat(s.bypassed, s.canaries.Cuts())
	if s.sites != nil {
		cuts = append(s.sites.Cuts(), cuts...)
	}
	if s.Model != nil {
		cuts = append(cuts, s.Model.Cuts()...)
	}
	return cuts
}

// Detach ends the instruments, after which they emit nothing. It returns the failures to write their logs.
func (s *Stage) Detach() (err error) {
	if s.server != nil {
		s.server.Close()
	}
	if s.Model != nil {
		err = s.Model.Close()
	}
	if s.Lab != nil {
		err = errors.Join(err, s.Lab.Close())
	}
	return err
}
