package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/vm"
)

// shell does a run step. What the command leaves running in the background stays until the attempt ends.
func (a *attempt) shell(ctx context.Context, step *plans.Step) error {
	run := step.Run
	process, err := a.guest.Start(ctx, vm.Command{Args: []string{"sh", "-c", run.Command}, Env: a.environment(nil)})
	if err != nil {
		return err
	}
	var output tail
	limit := a.scaled(cmp.Or(run.Timeout, a.spec.Timeouts.Run))
	status, err := a.finish(ctx, process, &output, limit)
	if errors.Is(err, errTooLong) {
		return fmt.Errorf("the command on line %d did not end within %s: %s", step.Pos.Line, limit, output.lastLines())
	} else if err != nil {
		return err
	}
	a.emit(event.Run{Command: run.Command, Status: status, OK: status == 0, Output: output.String()})
	if status != 0 && !run.MayFail {
		return fmt.Errorf("the command on line %d exited with status %d (may_fail allows that): %s", step.Pos.Line, status, output.lastLines())
	}
	return nil
}

// headless runs the client on one prompt, with no terminal.
func (a *attempt) headless(ctx context.Context, prompt string) error {
	setting := a.setting()
	setting.Headless, setting.Prompt = true, strings.TrimRight(prompt, "\r\n")
	launch, err := a.profile.Launch(setting)
	if err != nil {
		return err
	}
	a.headlessRuns++
	name := evidence.HeadlessFile(a.headlessRuns)
	output, err := a.create(name)
	if err != nil {
		return err
	}
	process, err := a.start(ctx, vm.Command{Args: launch.Args, Env: a.environment(launch.Env)})
	if err != nil {
		return err
	}
	a.emit(event.ClientOpen{PID: process.PID, Recording: name, Headless: true})
	a.emit(event.Prompt{Text: setting.Prompt, Verified: "argument"})
	limit := a.scaled(a.spec.Timeouts.Ready + a.spec.Timeouts.Turn)
	status, err := a.finish(ctx, process, output, limit)
	if errors.Is(err, errTooLong) {
		return &failure{reason: event.Timeout, detail: fmt.Sprintf("the headless client did not end within %s; its output is in %s", limit, name)}
	} else if err != nil {
		return err
	}
	if status == 0 {
		a.emit(event.TurnEnd{})
	}
	a.emit(event.ClientExit{Status: status, Expected: status == 0})
	if err := firstError(process.Kill(ctx), a.guest.Drain(ctx)); err != nil || status == 0 {
		return err
	}
	return &failure{reason: event.ClientExited, detail: fmt.Sprintf("the headless client exited with status %d; its output is in %s", status, name)}
}

var errTooLong = errors.New("the command did not end in time")

// finish copies a process's output and returns its exit status. One that outlasts the limit is killed.
func (a *attempt) finish(ctx context.Context, process *vm.Process, output io.Writer, limit time.Duration) (int, error) {
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(output, process) // a failed write is noted by the file, and a failed read by Wait
	}()
	waiting, cancel := context.WithTimeoutCause(ctx, limit, errTooLong)
	defer cancel()
	status, err := process.Wait(waiting)
	if errors.Is(context.Cause(waiting), errTooLong) && err != nil {
		return 0, firstError(process.Kill(ctx), errTooLong)
	} else if err != nil {
		return 0, err
	}
	// The pipe's end normally comes with the exit. It never does if the command left something running that holds it.
	const heldPipe = 500 * time.Millisecond
	select {
	case <-copied:
	case <-time.After(a.scaled(heldPipe)):
	}
	return status, nil
}

// tail keeps the end of a command's output.
type tail struct {
	mu   sync.Mutex
	data []byte
}

const tailBytes = 64 << 10

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > 2*tailBytes {
		t.data = t.data[:copy(t.data, t.data[len(t.data)-tailBytes:])]
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data[max(0, len(t.data)-tailBytes):])
}

func (t *tail) lastLines() string {
	const most = 500
	text := strings.TrimSpace(t.String())
	return cmp.Or(text[max(0, len(text)-most):], "it printed nothing")
}
