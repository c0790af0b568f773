package runner

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/evidence/traffic"
	"termarium/runner/internal/attach"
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

func guestURL(port int) string { return fmt.Sprintf("http://127.0.0.1:%d", port) }

// instruments are an attempt's own model endpoint, MCP servers and proxy. They run on the host, which opens no port.
type instruments struct {
	lab     *lab.Lab
	model   *model.Model
	servers []*http.Server
}

func (a *attempt) attachInstruments(ctx context.Context) error {
	a.lab = lab.New(a.spec.Serving, a.emit)
	if len(a.spec.Servers) > 0 {
		w, err := a.create(traffic.FileName)
		if err != nil {
			return err
		}
		a.lab.Record(w)
		a.guest.OnRelay(func(r *vm.Relay) {
			a.lab.Serve(lab.Conn{Server: r.Name, PID: r.PID, Parent: r.Parent, Stream: r, Flush: r.Flush})
		})
		if err := a.serve(ctx, labPort, a.lab.Handler()); err != nil {
			return err
		}
	}
	if a.spec.Network != nil {
		if err := a.serve(ctx, proxyPort, proxy.New(*a.spec.Network, a.emit)); err != nil {
			return err
		}
	}
	if a.spec.Model.LoggedIn() {
		return nil
	}
	return a.attachModel(ctx)
}

func (a *attempt) attachModel(ctx context.Context) error {
	w, err := a.create(evidence.ModelFile)
	if err != nil {
		return err
	}
	a.model, err = model.New(model.Config{
		Plan: a.spec.Model, Profile: a.profile, Home: vm.Home, Work: vm.Work, Serving: a.spec.Serving,
		Events: a.emitModel, Log: w, Revision: a.lab.Revision,
		Fault: func(reason, detail string, retryAfter time.Duration) {
			a.abort(&failure{reason: reason, detail: detail, retryAfter: retryAfter})
		},
	})
	if err != nil {
		return err
	}
	return a.serve(ctx, modelPort, a.model)
}

// emitModel records an event of the model. A request comes after the prompt that caused it, though the screen lags.
func (a *attempt) emitModel(body event.Body) {
	if request, ok := body.(event.ModelRequest); ok && !request.Side {
		if session := a.latest.Load(); session != nil {
			session.Taken()
		}
	}
	a.emit(body)
}

// unrecovered describes the model's last reply if that was an error which no retry has mended.
func (a *attempt) unrecovered() string {
	if a.model == nil {
		return ""
	}
	return a.model.Unrecovered()
}

// serve answers the connections that the guest makes to one of its own ports.
func (a *attempt) serve(ctx context.Context, port int, handler http.Handler) error {
	server, err := attach.Serve(ctx, a.guest, port, handler)
	if err == nil {
		a.servers = append(a.servers, server)
	}
	return err
}

func (a *attempt) detach() {
	for _, server := range a.servers {
		server.Close()
	}
	if a.model != nil {
		a.wrote(a.model.Close())
	}
	if a.lab != nil {
		a.wrote(a.lab.Close())
	}
}
