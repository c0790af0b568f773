package stage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"

	"termarium/evidence"
	"termarium/evidence/traffic"
	"termarium/runner/internal/lab"
	"termarium/runner/internal/model"
	"termarium/runner/internal/proxy"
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

// Attach starts the MCP servers, the proxy and the model endpoint that the plan asks for. Detach must follow, whatever
// it returns.
func (s *Stage) Attach(ctx context.Context) error {
	if err := s.attachLab(ctx); err != nil {
		return err
	}
	if s.Spec.Network != nil {
		if err := s.serve(ctx, proxyPort, proxy.New(*s.Spec.Network, s.Events)); err != nil {
			return err
		}
	}
	return s.attachModel(ctx)
}

func (s *Stage) attachLab(ctx context.Context) error {
	s.Lab = lab.New(s.Spec.Serving, s.Events)
	if len(s.Spec.Servers) == 0 {
		return nil
	}
	record, err := s.Create(traffic.FileName)
	if err != nil {
		return err
	}
	s.Lab.Record(record)
	s.Guest.OnRelay(s.Lab.Serve)
	return s.serve(ctx, labPort, s.Lab.Handler())
}

func (s *Stage) attachModel(ctx context.Context) (err error) {
	config := model.Config{
		Plan: s.Spec.Model, Profile: s.Profile, Home: vm.Home, Work: vm.Work, Serving: s.Spec.Serving,
		Events: s.Events, Revision: s.Lab.Revision, Fault: s.Fault,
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
	return s.serve(ctx, modelPort, s.Model)
}

// serve answers the connections that the guest makes to one of its own ports.
func (s *Stage) serve(ctx context.Context, port int, handler http.Handler) error {
	l := &listener{conns: make(chan net.Conn), closed: make(chan struct{})}
	if err := s.Guest.Forward(ctx, port, l.offer); err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	go server.Serve(l) //nolint:errcheck // it ends only when it is closed
	s.servers = append(s.servers, server)
	return nil
}

// Detach ends the instruments, after which they emit nothing. It returns the failures to write their logs.
func (s *Stage) Detach() (err error) {
	for _, server := range s.servers {
		server.Close()
	}
	if s.Model != nil {
		err = s.Model.Close()
	}
	if s.Lab != nil {
		err = errors.Join(err, s.Lab.Close())
	}
	return err
}
