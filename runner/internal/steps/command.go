package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/recorder"
	"termarium/runner/internal/stage"
	"termarium/runner/internal/verdict"
	"termarium/vm"
)

// heldPipe is how long a command's output may go on after its exit.
const heldPipe = 500 * time.Millisecond

// shell does a run step. What the command leaves running in the background stays until the attempt ends.
func (s *Steps) shell(ctx context.Context, step *plans.Step) error {
	run, name := step.Run, fmt.Sprint("the command on line ", step.Pos.Line)
	process, err := s.Stage.Start(ctx, vm.Command{Args: []string{"sh", "-c", run.Command}})
	if err != nil {
		return err
	}
	output := &stage.Tail{}
	limit := s.Scale.Of(cmp.Or(run.Timeout, s.Stage.Spec.Timeouts.Run))
	status, err := s.finish(ctx, process, output, limit)
	timedOut := errors.Is(err, errTimeIsUp)
	if timedOut {
		late := timeout(limit, fmt.Sprintf("%s did not end within %s (may_fail allows that): %s", name, limit, output.LastLines()))
		if !run.MayFail {
			late.Reason = event.StepFailed
			late.Origin = event.OriginOperator
			return late
		}
		if err := s.tolerate(ctx, late); err != nil {
			return err
		}
		status, err = s.kill(ctx, process)
	}
	if err != nil {
		return err
	}
	if output.Cut() {
		s.Recorder.Cut("the output of "+name, stage.TailBytes)
	}
	s.Recorder.Emit(event.Run{Name: run.Name, Command: run.Command, Status: status, OK: status == 0 && !timedOut, Output: output.String(), TimedOut: timedOut})
	if status != 0 && !run.MayFail {
		return fmt.Errorf("%s exited with status %d (may_fail allows that): %s", name, status, output.LastLines())
	}
	return nil
}

// headless runs the client on one prompt, with no terminal.
func (s *Steps) headless(ctx context.Context, prompt string) error {
	prompt = strings.TrimRight(prompt, "\r\n")
	command, err := s.Stage.Headless(prompt)
	if err != nil {
		return err
	}
	s.client.headlessRuns++
	s.Stage.Model.ForgetRefusal()
	name := evidence.HeadlessFile(s.client.headlessRuns)
	output, err := s.Recorder.Create(name, s.MaxOutput)
	if err != nil {
		return err
	}
	process, err := s.startClient(ctx, command)
	if err != nil {
		return err
	}
	s.Recorder.Emit(event.ClientOpen{PID: process.PID, Recording: name, Headless: true})
	s.Emit(event.Prompt{Text: prompt, Verified: "argument"})
	timeouts := s.Stage.Spec.Timeouts
	limit := s.Scale.Of(timeouts.Ready + timeouts.Turn)
	status, err := s.finish(ctx, process, output, limit)
	if errors.Is(err, errTimeIsUp) {
		late := timeout(limit, fmt.Sprintf("the headless client did not end within %s; its output is in %s", limit, name))
		cause := s.blame(ctx, *late) // while the model still has its requests
		cause.Waited = 0
		_, err := s.kill(ctx, process)
		return cmp.Or(err, error(&cause))
	} else if err != nil {
		return err
	}
	if err := s.Guest.Drain(ctx); err != nil { // what the client did comes before its exit
		return err
	}
	endedWell := status == 0 || s.Stage.Model.Refused()
	if endedWell {
		s.Recorder.Emit(event.TurnEnd{})
	}
	s.Recorder.Emit(event.ClientExit{Status: status, Expected: endedWell})
	if _, err := s.kill(ctx, process); err != nil || endedWell {
		return err
	}
	return &verdict.Failure{
		Reason: event.ClientExited, Origin: event.OriginClient,
		Detail: fmt.Sprintf("the headless client exited with status %d; its output is in %s", status, name),
	}
}

// finish returns a command's exit status, or errTimeIsUp with the command still running.
func (s *Steps) finish(ctx context.Context, process *stage.Process, output io.Writer, limit time.Duration) (int, error) {
	waiting, cancel := s.clientClock().WithTimeout(ctx, limit, errTimeIsUp)
	defer cancel()
	status, err := process.Finish(waiting, output, s.Scale.Of(heldPipe))
	if ctx.Err() != nil {
		s.cutOff = process
	}
	if err != nil {
		return 0, cmp.Or(context.Cause(waiting), err)
	}
	return status, nil
}

// kill ends a command with all that it started, waits for the exits of its servers, and returns its exit status.
func (s *Steps) kill(ctx context.Context, process *stage.Process) (int, error) {
	if err := s.Guest.Drain(ctx); err != nil {
		return 0, err
	}
	defer s.Recorder.During(recorder.Killing)()
	defer s.Stage.Model.Interrupting()()
	if err := process.Kill(ctx); err != nil {
		return 0, err
	}
	if err := s.Guest.Drain(ctx); err != nil {
		return 0, err
	}
	return process.Wait(ctx)
}
