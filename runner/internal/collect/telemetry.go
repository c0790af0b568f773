package collect

import (
	"context"
	"fmt"

	"termarium/evidence/event"
	"termarium/plans"
	"termarium/vm"
)

// StartTelemetry has the guest's system record what the plan asks for.
func (c *Collector) StartTelemetry(ctx context.Context) error {
	if !c.Spec.Telemetry.On() {
		return nil
	}
	var watch []string
	for _, p := range c.Spec.Telemetry.Watch {
		watch = append(watch, string(p))
	}
	err := c.Guest.StartTelemetry(ctx, watch)
	c.Telemetry = err == nil
	return err
}

// collectTelemetry keeps the system's logs and puts their records on the timeline.
func (c *Collector) collectTelemetry(ctx context.Context) {
	if !c.Telemetry {
		return
	}
	report, err := c.Guest.StopTelemetry(ctx, c.MaxBytes, c.save, func(r vm.Record) {
		if body := systemEvent(r, c.Spec.Telemetry); body != nil {
			c.Recorder.EmitPast(c.Record.Clock.OnHost(r.Time), body)
		}
	})
	c.account(vm.Collection{Files: report.Files})
	c.Recorder.Emit(event.SystemSummary{Complete: report.Complete && err == nil, Lost: report.Lost, Rotations: report.Rotations, Unreadable: report.Unreadable})
	if err != nil {
		c.lose("the system's telemetry was not collected", err)
	} else if !report.Complete {
		gap := fmt.Sprintf("the system's telemetry is not whole: %d records were lost and %d lines unreadable, or a log was cut", report.Lost, report.Unreadable)
		c.Record.Missing = append(c.Record.Missing, gap)
		c.Facts.Gaps = append(c.Facts.Gaps, gap)
	}
}

// systemEvent returns a record's event, or nil if the plan does not ask for its kind.
func systemEvent(r vm.Record, want *plans.Telemetry) event.Body {
	process := event.Process{PID: r.PID, Parent: r.Parent, UID: r.UID, Exe: r.Exe, ParentExe: r.ParentExe}
	switch {
	case r.Kind == "exec" && want.Processes:
		return event.SystemExec{Process: process, Args: r.Args, Dir: r.Dir, OK: r.OK}
	case r.Kind == "file":
		return event.SystemFile{Process: process, Path: r.Path, Dir: r.Dir, Action: r.Action, OK: r.OK}
	case r.Kind == "connect" && want.Connections:
		return event.SystemConnect{Process: process, Address: r.Address, SeenBy: "audit", OK: r.OK}
	case r.Kind == "connection" && want.Connections:
		return event.SystemConnect{Process: process, Address: r.Address, SeenBy: "firewall", Protocol: r.Action, OK: r.OK}
	case r.Kind == "journal" && want.Journal:
		return event.SystemJournal{Process: process, Text: r.Text}
	}
	return nil
}
