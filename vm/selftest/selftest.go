// Package selftest holds what every back end must do. The tests of package vm run it, and so does
// `termarium machine doctor --selftest` on the user's own host.
package selftest

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"

	"termarium/vm"
)

// Result is how one check went.
type Result struct {
	Name    string  `json:"name"`
	OK      bool    `json:"ok"`
	Seconds float64 `json:"seconds"`
	Detail  string  `json:"detail,omitempty"`
}

// ownLabel marks a guest that holds only the files of a check.
const ownLabel = "selftest"

// Run makes each check from a restore of its own, and reports it as it ends. It leaves alone a guest that holds the files
// of a campaign: that is an error, after which the machine is closed.
func Run(ctx context.Context, m vm.Machine, report func(Result)) error {
	if g, err := m.Recover(ctx); err == nil {
		if label, _ := g.Label(ctx); label != "" && label != ownLabel {
			return errors.Join(errors.New("the guest holds the files of a campaign that was killed; resume that first"), m.Leave())
		}
	}
	for _, c := range checks {
		began := time.Now()
		failures := try(ctx, m, c.do)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		report(Result{Name: c.name, OK: failures == nil, Seconds: time.Since(began).Seconds(), Detail: strings.Join(failures, "\n")})
	}
	return nil
}

func try(ctx context.Context, m vm.Machine, do func(*trial)) (failures []string) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(max(1, m.Info().TimeScale))*time.Minute)
	defer cancel()
	t := &trial{ctx: ctx, machine: m}
	var running sync.WaitGroup
	running.Go(func() {
		t.restore()
		do(t)
	})
	running.Wait()
	return t.failures
}

// trial is one check under way. It takes the place of a testing.T.
type trial struct {
	ctx      context.Context
	machine  vm.Machine
	guest    *vm.Guest
	failures []string
}

func (t *trial) Errorf(format string, args ...any) {
	t.failures = append(t.failures, strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (*trial) FailNow() { runtime.Goexit() }
