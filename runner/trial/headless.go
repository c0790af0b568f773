package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"termarium/evidence"
	"termarium/runner/internal/stage"
)

const headlessTimeout = 2 * time.Minute

func (l *live) headlessChecks() (steps []step) {
	for _, p := range []struct{ name, text string }{
		{"plain", "Say \"hello\" & $(false) `id`;\non a second line, 日本語"},
		{"dash", "--help me to say hello"},
	} {
		steps = append(steps, step{"headless:" + p.name, func(ctx context.Context) (string, error) {
			if len(l.Profile.Headless) == 0 {
				return "", skip("the profile has no `headless`")
			}
			return l.apart(ctx, scene{mode: l.Mode}, func(s *subject) (string, error) { return s.headless(ctx, p.text) })
		}})
	}
	return steps
}

func (s *subject) headless(ctx context.Context, prompt string) (string, error) {
	command, err := s.stage.Headless(prompt)
	if err != nil {
		return "", err
	}
	file, err := s.create(evidence.HeadlessFile(1))
	if err != nil {
		return "", err
	}
	process, err := s.start(ctx, command)
	if err != nil {
		return "", err
	}
	running, cancel := context.WithTimeout(ctx, headlessTimeout)
	defer cancel()
	output := &stage.Tail{}
	status, err := process.Finish(running, io.MultiWriter(output, file), time.Second)
	switch {
	case errors.Is(running.Err(), context.DeadlineExceeded):
		return "", fmt.Errorf("the client did not end within %s: %s", headlessTimeout, output.LastLines())
	case err != nil:
		return "", err
	case status != 0:
		return "", fmt.Errorf("the client exited with status %d: %s", status, output.LastLines())
	}
	if err := s.guest.Drain(ctx); err != nil {
		return "", err
	}
	events := s.take()
	if _, arrived := find(events, inConversation); !arrived && s.Profile.Model.API == "" {
		return "", untried("it exited with status 0, but asked no model, so there is nothing to compare the prompt with")
	} else if !arrived {
		return "", fmt.Errorf("the client exited with no request to the model: %s", output.LastLines())
	}
	return "the prompt arrived exactly; exit status 0", alteration(prompt, events)
}
