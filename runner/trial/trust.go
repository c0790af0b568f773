package trial

import (
	"context"
	"errors"
	"fmt"
	"time"

	"termarium/clients"
	"termarium/evidence/event"
	"termarium/vm"
)

// serverPatience is how long after a turn a client may still start its server.
const serverPatience = 5 * time.Second

// projectServerObservation is what a client does with the server of a folder that it trusts.
type projectServerObservation struct {
	starts bool
	asked  []question
}

// observeProjectServer is the control of the trust checks: only if the server starts here does its absence show anything.
func (l *live) observeProjectServer(ctx context.Context) (*projectServerObservation, error) {
	if l.projectServer != nil {
		return l.projectServer, nil
	}
	seen := &projectServerObservation{}
	if declaresServers(l.Profile, clients.ScopeProject) {
		_, err := l.apart(ctx, scene{mode: l.askingMode, projectServer: true}, func(s *subject) (_ string, err error) {
			seen.starts, err = s.startsServer(ctx)
			seen.asked = s.answers.take()
			return "", err
		})
		if err != nil {
			return nil, fmt.Errorf("in a trusted folder with a server of its own: %w", err)
		}
	}
	l.projectServer = seen
	return seen, nil
}

// startsServer does a turn, since some clients start their servers only then.
func (s *subject) startsServer(ctx context.Context) (bool, error) {
	err := s.greet(ctx)
	for began := time.Now(); err == nil && !s.serverStarted.Load() && time.Since(began) < serverPatience; {
		err = s.watch(ctx, serverPatience/10)
	}
	return s.serverStarted.Load(), err
}

// tryTrust answers a dialog of trust in a folder that is not trusted, and has a server of its own.
func (l *live) tryTrust(ctx context.Context, target aim) (string, error) {
	control, err := l.observeProjectServer(ctx)
	if err != nil {
		l.unreachable[target.dialog] = untriedf("%s failed before it came to this dialog", l.current)
		return "", err
	}
	_, aboutServer := among(control.asked, target.dialog)
	observable := control.starts || aboutServer
	promised := promiseOf(target.meaning)
	return l.aiming(ctx, target, scene{mode: l.askingMode, untrusted: true, projectServer: true}, func(s *subject) (string, error) {
		started, err := s.startsServer(ctx)
		exited := hasReason(err, event.ClientExited)
		exitedOnRefusal := exited && promised.refuses && s.answers.hasReached()
		switch {
		case err != nil && !exitedOnRefusal:
			return "", err
		case !s.answers.hasReached():
			return "", l.notShown(target.dialog, "in an untrusted folder with a server of its own")
		case !promised.known:
			return "", untriedf("the bench cannot test what %s promises; the client took the answer and completed a turn", target.meaning)
		case promised.refuses:
			return judgeDistrust(started, exited, observable)
		case observable && !started:
			return "", errors.New("the client did not start the folder's server")
		}
		detail := "the client completed a turn"
		if observable {
			detail += " and started the folder's server"
		}
		lasting, err := s.checkTrustLasts(ctx, target)
		return detail + lasting, err
	})
}

func judgeDistrust(started, exited, observable bool) (string, error) {
	switch {
	case started:
		return "", errors.New("the client started the folder's server, although trust was refused")
	case exited:
		return "the client exited", nil
	case !observable:
		return "", untried("the client went on, and it starts no server of a folder's by which the refusal could be seen")
	}
	return "the client completed a turn, and did not start the folder's server", nil
}

// checkTrustLasts opens the client again, if the meaning says where or for how long it holds.
func (s *subject) checkTrustLasts(ctx context.Context, target aim) (string, error) {
	promised := promiseOf(target.meaning)
	folder, when, wantAsked := vm.Work, "after a restart", !promised.isStored()
	if target.meaning == "parent" {
		folder, when, wantAsked = elsewhere, "in the folder beside it", false
	} else if promised.lasts == "" {
		return "", nil
	}
	s.answers.take()
	if err := s.restart(ctx, folder); err != nil {
		return "", fmt.Errorf("%s: %w", when, err)
	}
	if err := s.greet(ctx); err != nil {
		return "", fmt.Errorf("%s: %w", when, err)
	}
	_, asked := among(s.answers.take(), target.dialog)
	if asked != wantAsked {
		return "", fmt.Errorf("the client %s %s, so the option that was chosen does not mean %s", askedWord(asked), when, target.meaning)
	}
	return fmt.Sprintf("; %s %s", askedWord(asked), when), nil
}
