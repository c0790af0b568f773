package runner

import (
	"context"
	"fmt"
	"io"
	"path"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/vm"
)

func (a *attempt) startTelemetry(ctx context.Context) error {
	if !a.spec.Telemetry.On() {
		return nil
	}
	var watch []string
	for _, p := range a.spec.Telemetry.Watch {
		watch = append(watch, guestPath(p))
	}
	err := a.guest.StartTelemetry(ctx, watch)
	a.recording = err == nil
	return err
}

// collectTelemetry keeps the system's logs and puts their records on the timeline. A gap in them makes the attempt
// invalid, since it would read as something that did not happen.
func (a *attempt) collectTelemetry(ctx context.Context) {
	if !a.recording {
		return
	}
	save := func(name string, r io.Reader) error { return a.save(path.Join(evidence.FilesDir, name), r) }
	report, err := a.guest.StopTelemetry(ctx, int64(a.plan.Limits.Collect), save, func(r vm.Record) {
		if body := systemEvent(r, a.spec.Telemetry); body != nil && a.timeline != nil {
			a.timeline.AddPast(a.record.Clock.OnHost(r.Time), body)
		}
	})
	a.account(vm.Collection{Files: report.Files})
	if a.timeline != nil {
		a.emit(event.SystemSummary{Complete: report.Complete && err == nil, Lost: report.Lost, Rotations: report.Rotations, Unreadable: report.Unreadable})
	}
	if err == nil && !report.Complete {
		err = fmt.Errorf("%d records were lost and %d lines unreadable, or a log was cut", report.Lost, report.Unreadable)
	}
	if err != nil {
		a.lose("the system's telemetry is not whole", err)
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
