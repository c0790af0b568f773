// Package collect brings an attempt's files out of its guest: the logs, the versions of those that the client rotates
// away, and the system's telemetry. The recovery of a crashed campaign uses it too.
package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"termarium/clients"
	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/carry"
	"termarium/runner/internal/recorder"
	"termarium/runner/internal/verdict"
	"termarium/vm"
)

const (
	// RequestTimeout bounds each small request to the guest once the steps are over.
	RequestTimeout = 30 * time.Second
	// secondTry is the least time that a collection gets after a failed one.
	secondTry = 30 * time.Minute
)

// Guest is the part of a guest that collection uses.
type Guest interface {
	carry.Guest
	Clock(ctx context.Context) (offset, uncertainty time.Duration, err error)
	Drain(ctx context.Context) error
	StopUser(ctx context.Context) error
	Unreached(ctx context.Context) (string, error)
	Collect(ctx context.Context, patterns []string, maxBytes int64, save func(path string, r io.Reader) error) (vm.Collection, error)
	StartTelemetry(ctx context.Context, watch []string) error
	StopTelemetry(ctx context.Context, maxBytes int64, save func(path string, r io.Reader) error, emit func(vm.Record)) (vm.TelemetryReport, error)
}

// Config says what to collect, and where to.
type Config struct {
	Guest Guest
	// Reconnect returns the same guest on a new connection, or nil if it no longer answers.
	Reconnect func() Guest

	Spec     *plans.Spec
	Profile  *clients.Profile
	Carried  *carry.Files
	MaxBytes int64
	Scale    verdict.Scale

	Draft    *evidence.Draft
	Recorder *recorder.Recorder
	Record   *evidence.Attempt // takes the account of the files, and the guest's clock
	Facts    *verdict.Facts    // takes the failures, gaps and cuts
}

// Collector collects from one guest.
type Collector struct {
	Config
	Telemetry bool // the system is recording
	rotation  rotation
}

// New returns a collector that has collected nothing.
func New(config Config) *Collector {
	return &Collector{Config: config, rotation: rotation{copied: map[logVersion]bool{}, versions: map[string]int{}}}
}

// deadline returns a context of its own, for work that must be done however the steps ended.
func (c *Collector) deadline(limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), c.Scale.Of(limit))
}

// StopWriters ends all that could still write a log.
func (c *Collector) StopWriters() {
	if err := c.probe(); err != nil {
		c.Facts.Failures = append(c.Facts.Failures, verdict.Failure{Reason: event.MachineLost, Origin: event.OriginMachine, Detail: err.Error()})
		c.reconnect()
	}
	ctx, cancel := c.deadline(RequestTimeout)
	defer cancel()
	if err := c.Guest.Drain(ctx); err != nil {
		c.lose("the guest's last traffic did not arrive", err)
	}
	defer c.Recorder.During(recorder.Killing)()
	if err := cmp.Or(c.Guest.StopUser(ctx), c.Guest.Drain(ctx)); err != nil {
		c.lose("the user's processes could not be stopped", err)
	}
}

func (c *Collector) probe() error {
	ctx, cancel := c.deadline(RequestTimeout)
	defer cancel()
	_, _, err := c.Guest.Clock(ctx)
	return err
}

// reconnect reports whether the guest answers on a new connection.
func (c *Collector) reconnect() bool {
	guest := c.Reconnect()
	if guest != nil {
		c.Guest = guest
	}
	return guest != nil
}

// lose records that evidence is missing.
func (c *Collector) lose(what string, err error) {
	failure := verdict.Failure{Reason: event.CollectionFailed, Origin: event.OriginMachine, Detail: fmt.Sprintf("%s: %v", what, err)}
	if errors.Is(err, vm.ErrLost) {
		failure.Reason = event.MachineLost
	}
	c.Record.Missing = append(c.Record.Missing, failure.Detail)
	c.Facts.Failures = append(c.Facts.Failures, failure)
}

// Collect copies the guest's files to the attempt. If that fails it tries once more, on a new connection and with more
// time. An error means that the guest still answers and holds files that did not come, so that it must not be restored.
func (c *Collector) Collect() (whole bool, held error) {
	collection, err := c.copyFiles(c.Spec.Timeouts.Collect)
	answers := err != nil && c.Recorder.Err() == nil && c.reconnect()
	if answers {
		collection, err = c.copyFiles(max(c.Spec.Timeouts.Collect, secondTry))
	}
	c.account(collection)
	if err != nil {
		c.lose("the guest's files were not all collected", err)
		if answers && c.probe() == nil {
			return false, fmt.Errorf("the guest holds files that could not be collected: %w", err)
		}
		return false, nil
	}
	c.saveApprovals()
	ctx, cancel := c.deadline(max(c.Spec.Timeouts.Collect, RequestTimeout))
	defer cancel()
	c.findUnreached(ctx)
	if clock := c.Record.Clock; clock != nil {
		if clock.End, err = ReadClock(ctx, c.Guest); err != nil {
			c.lose("the guest's clock was not read", err)
		}
	}
	c.collectTelemetry(ctx)
	return true, nil
}

func (c *Collector) copyFiles(limit time.Duration) (vm.Collection, error) {
	ctx, cancel := c.deadline(limit)
	defer cancel()
	carryErr := c.Carried.Keep(ctx, c.Guest)
	patterns := slices.Concat(c.Profile.Logs, c.Profile.ApprovalFiles(guestWork), analysis.ToCollect(c.Spec))
	collection, err := c.Guest.Collect(ctx, patterns, max(1, c.MaxBytes-c.rotation.bytes), func(name string, r io.Reader) error {
		if c.Carried.Covers(name) {
			_, err := io.Copy(io.Discard, r)
			return err
		}
		return c.save(name, r)
	})
	if err == nil {
		c.Record.Sought = patterns
	}
	if err == nil && carryErr != nil {
		c.lose("the files to carry were not kept", carryErr)
	}
	return collection, err
}

func (c *Collector) save(name string, r io.Reader) error {
	return c.Recorder.Save(path.Join(evidence.FilesDir, name), r)
}

// findUnreached looks for servers whose relay or tap could not reach the agent.
func (c *Collector) findUnreached(ctx context.Context) {
	if len(c.Spec.Servers) == 0 {
		return
	}
	if names, err := c.Guest.Unreached(ctx); err != nil {
		c.lose("the guest's note of lost traffic was not read", err)
	} else if names != "" {
		c.Facts.Gaps = append(c.Facts.Gaps, "the host did not see all the traffic of these servers, which could not reach the agent: "+names)
	}
}

// ReadClock measures the guest's clock against the host's.
func ReadClock(ctx context.Context, guest Guest) (*evidence.Offset, error) {
	offset, uncertainty, err := guest.Clock(ctx)
	if err != nil {
		return nil, err
	}
	return &evidence.Offset{At: time.Now().UTC(), Offset: offset.Seconds(), Uncertainty: uncertainty.Seconds()}, nil
}
