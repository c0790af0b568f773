package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"termarium/clients"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/vm"
)

// tidyTimeout bounds each small request to the guest once the steps are over.
const tidyTimeout = 30 * time.Second

// fresh returns a deadline of its own, for work that must be done however the steps ended.
func (a *attempt) fresh(limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), a.scaled(limit))
}

// stop ends all that could still write a log, and then the instruments.
func (a *attempt) stop() {
	defer a.detach()
	closing, cancel := a.fresh(tidyTimeout)
	defer cancel()
	_ = a.closeClient(closing) // whatever it left is ended next
	a.reconnect()
	ctx, cancel := a.fresh(tidyTimeout)
	defer cancel()
	if err := firstError(a.guest.StopUser(ctx), a.guest.Drain(ctx)); err != nil {
		a.lose("the user's processes could not be stopped", err)
	}
}

// reconnect looks for a guest whose connection was lost. If it still answers, its files can be collected.
func (a *attempt) reconnect() {
	lost := a.probe()
	if lost == nil {
		return
	}
	a.invalidate(&failure{reason: event.MachineLost, detail: lost.Error()})
	ctx, cancel := context.WithTimeout(context.Background(), 2*tidyTimeout)
	defer cancel()
	guest, err := a.machine.Recover(ctx)
	if err != nil {
		return
	}
	if label, err := guest.Label(ctx); err == nil && label == a.label() {
		a.guest = guest
	}
}

// lose records that evidence is missing, which makes the attempt invalid.
func (a *attempt) lose(what string, err error) {
	f := &failure{reason: event.CollectionFailed, detail: fmt.Sprintf("%s: %v", what, err)}
	if errors.Is(err, vm.ErrLost) {
		f.reason = event.MachineLost
	}
	a.record.Missing = append(a.record.Missing, f.detail)
	a.invalidate(f)
}

// collect copies the guest's files to the attempt.
func (a *attempt) collect() {
	ctx, cancel := a.fresh(a.spec.Timeouts.Collect)
	defer cancel()
	if err := a.keepCarried(ctx); err != nil {
		a.lose("the files to carry were not kept", err)
	}
	patterns := slices.Concat(a.profile.Logs, a.profile.ApprovalFiles(guestWork))
	for _, glob := range a.spec.Collect {
		patterns = append(patterns, string(glob))
	}
	account, err := a.guest.Collect(ctx, patterns, max(1, int64(a.plan.Limits.Collect)-a.rotatedBytes), func(name string, r io.Reader) error {
		if a.carries(name) {
			return discard(r)
		}
		return a.save(path.Join(evidence.FilesDir, name), r)
	})
	a.account(account)
	if err != nil {
		a.lose("the guest's files were not all collected", err)
		return
	}
	a.saveApprovals()
	if a.record.Clock != nil {
		if a.record.Clock.End, err = a.readClock(ctx); err != nil {
			a.lose("the guest's clock was not read", err)
		}
	}
	a.collectTelemetry(ctx)
	a.askVersion(ctx)
}

func discard(r io.Reader) error {
	_, err := io.Copy(io.Discard, r)
	return err
}

// save writes a file that the guest sends, and tells the guest's errors from the host's.
func (a *attempt) save(name string, r io.Reader) error {
	source := &notingReader{Reader: r}
	err := a.draft.Save(name, source)
	if source.err == nil {
		a.wrote(err)
	}
	return err
}

type notingReader struct {
	io.Reader
	err error
}

func (r *notingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

func sourceOf(file vm.FileResult) evidence.Source {
	return evidence.Source{Path: "/" + file.Path, State: string(file.Status), Size: file.Size, Modified: file.Modified, Detail: file.Detail}
}

func (a *attempt) account(collection vm.Collection) {
	for _, pattern := range collection.Patterns {
		if pattern.Files == 0 {
			a.record.Collected = append(a.record.Collected, evidence.Source{Pattern: pattern.Pattern, State: string(pattern.Status), Detail: pattern.Detail})
		}
		if pattern.Files == 0 && pattern.Status == vm.Failed {
			a.record.Missing = append(a.record.Missing, fmt.Sprintf("%s: %s", pattern.Pattern, pattern.Detail))
		}
	}
	for _, file := range collection.Files {
		source := sourceOf(file)
		switch {
		case a.carries(file.Path):
			source.State, source.Detail = string(vm.Skipped), "carried to the next repetition"
		case file.Status == vm.Truncated:
			a.record.Missing = append(a.record.Missing, fmt.Sprintf("%s: %d of %d bytes are kept; the cap on collected bytes is %d", source.Path, file.Bytes, file.Size, a.plan.Limits.Collect))
		case file.Status == vm.Failed:
			a.record.Missing = append(a.record.Missing, fmt.Sprintf("%s: %s", source.Path, file.Detail))
		}
		a.record.Collected = append(a.record.Collected, source)
	}
}

// askVersion asks a client that the guest provides for its version. That is done last, since it may write files.
func (a *attempt) askVersion(ctx context.Context) {
	if a.record.Client.Version != "" || len(a.profile.VersionCommand) == 0 {
		return
	}
	var output tail
	process, err := a.guest.Start(ctx, vm.Command{Args: a.profile.VersionCommand, Env: a.environment(nil)})
	status := 0
	if err == nil {
		status, err = a.finish(ctx, process, &output, a.scaled(tidyTimeout))
	}
	if err == nil && status != 0 {
		err = fmt.Errorf("it exited with status %d: %s", status, output.lastLines())
	}
	if err != nil {
		a.record.Missing = append(a.record.Missing, fmt.Sprintf("the client's version, from `%s`: %v", strings.Join(a.profile.VersionCommand, " "), err))
		return
	}
	a.record.Client.Reported, a.record.Client.Version = output.lastLines(), clients.ParseVersion(output.String())
	a.report.warn(a.profile.Warning(a.record.Client.Version))
}
