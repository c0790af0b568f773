package vm

import (
	"context"
	"errors"
	"fmt"
	"io"

	"termarium/vm/internal/telemetry"
)

// Record is one thing that the guest's operating system saw.
type Record = telemetry.Record

// TelemetryReport accounts for the logs of system telemetry.
type TelemetryReport struct {
	// Complete is true if the logs run from the start to the stop, with nothing dropped, cut or unreadable.
	Complete   bool         `json:"complete"`
	Lost       int          `json:"lost"` // the kernel's count of audit records that it dropped
	Rotations  int          `json:"rotations"`
	Unreadable int          `json:"unreadable"` // lines
	Files      []FileResult `json:"files"`
}

var errNoTelemetry = inputErrorf("system telemetry needs a libvirt guest: the sandbox shares the host's kernel")

// StartTelemetry makes the guest log the process starts and connections of every user but root, their use of the
// watched files and folders, and the journal. The folder that holds a watched path must exist.
func (g *Guest) StartTelemetry(ctx context.Context, watch []string) error {
	if g.labelFile != "" {
		return errNoTelemetry
	}
	args := []string{telemetry.Dir, telemetry.Marker}
	for _, name := range watch {
		args = append(args, guestPath(name))
	}
	if err := g.asRoot(ctx, telemetry.StartScript, nil, args...); err != nil {
		return fmt.Errorf("starting system telemetry: %w", err)
	}
	return nil
}

// StopTelemetry hands the logs to save, as Collect does, and their records to emit: each log's in order, one log after
// the other. It also works on a recovered guest.
func (g *Guest) StopTelemetry(ctx context.Context, maxBytes int64, save func(path string, r io.Reader) error, emit func(Record)) (TelemetryReport, error) {
	if g.labelFile != "" {
		return TelemetryReport{}, errNoTelemetry
	}
	if err := g.asRoot(ctx, telemetry.StopScript, nil, telemetry.Dir, telemetry.Marker); err != nil {
		return TelemetryReport{}, fmt.Errorf("stopping system telemetry: %w", err)
	}
	reader := telemetry.Reader{Emit: emit}
	saveAndRead := func(path string, r io.Reader) error {
		copied, w := io.Pipe()
		read := make(chan error)
		go func() {
			err := reader.Read("/"+path, copied)
			copied.CloseWithError(err)
			read <- err
		}()
		err := save(path, io.TeeReader(r, w))
		if err == nil {
			_, err = io.Copy(w, r)
		}
		w.Close()
		return errors.Join(err, <-read)
	}
	report := TelemetryReport{Complete: true}
	for _, paths := range [][]string{{telemetry.Status}, {telemetry.Audit, telemetry.Journal}} {
		c, err := g.Collect(ctx, paths, maxBytes, saveAndRead)
		if err != nil {
			return TelemetryReport{}, err
		}
		maxBytes, report.Files = maxBytes-c.Bytes, append(report.Files, c.Files...)
		for _, p := range c.Patterns {
			report.Complete = report.Complete && p.Status == Collected
		}
	}
	report.Complete = report.Complete && reader.Complete()
	report.Lost, report.Rotations, report.Unreadable = reader.Lost, reader.Rotations, reader.Unreadable
	return report, nil
}
