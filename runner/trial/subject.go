package trial

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"termarium/clients"
	"termarium/driver"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/runner/internal/stage"
	"termarium/vm"
)

//go:embed live.yaml
var livePlan []byte

const (
	turnTimeout = time.Minute
	// droppedTurn is how long a client must leave an unfinished turn alone before it counts as having dropped it.
	droppedTurn = 3 * time.Second
	// elsewhere is another project than the one that a client starts in.
	elsewhere = vm.Home + "/elsewhere"
)

// scene is how one bench of a live test differs from the others.
type scene struct {
	mode          string
	untrusted     bool
	projectServer bool // the servers are declared by the working folder, and not by the user
	site          bool // there is a web site, and so a proxy
}

// subject is a client on a bench of its own.
type subject struct {
	*bench
	answers *answers
	folder  string // where the client starts

	session *driver.Session // nil while it is closed
	process *stage.Process
	opened  int
	turns   int
	logs    *collected // nil until they are collected

	// These are also used by the goroutines of the driver and the instruments.
	latest        atomic.Pointer[driver.Session]
	screens       atomic.Int32
	unfinished    atomic.Bool // the screen ended the turn before the model's last word
	serverStarted atomic.Bool
}

func (l *live) newSubject(ctx context.Context, dir string, in scene) (*subject, error) {
	setup := l.Setup
	setup.Dir = dir
	setup.Mode = in.mode
	setup.Untrusted = in.untrusted || l.Untrusted && !in.projectServer
	spec, err := setup.spec(livePlan)
	if err != nil {
		return nil, err
	}
	if !in.site {
		spec.Sites = nil
	}
	if in.projectServer {
		spec.Servers = spec.Servers[:1] // several new servers at once may bring another dialog than one does
		spec.Servers[0].Value.Scope = clients.ScopeProject
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	s := &subject{folder: vm.Work}
	s.answers = &answers{profile: l.Profile, screen: func() string { return s.latest.Load().Snapshot() }}
	s.bench, err = openBenchFor(ctx, setup, spec, s.notice)
	return s, err
}

// notice ties the screen's turns to the model's, as a run does.
func (s *subject) notice(body event.Body) {
	switch e := body.(type) {
	case event.ModelRequest:
		if session := s.latest.Load(); session != nil && !e.Side {
			session.Taken()
		}
	case event.TurnEnd:
		s.unfinished.Store(s.stage.Model.TurnEnded())
	case event.Dialog:
		s.answers.record(e)
	case event.MCPStart:
		s.serverStarted.Store(true)
	}
}

// open starts the client unless it is running.
func (s *subject) open(ctx context.Context) error {
	if s.session != nil {
		return nil
	}
	s.opened++
	recording, err := s.create(evidence.CastFile(s.opened))
	if err != nil {
		return err
	}
	command, err := s.stage.Client()
	if err != nil {
		return err
	}
	command.Dir = s.folder
	if s.process, err = s.start(ctx, command); err != nil {
		return err
	}
	config := s.stage.DriverConfig()
	config.Events = s.emit
	config.Recording = recording
	config.SaveScreen = s.saveScreen
	config.TurnTimeout = turnTimeout
	config.Answer = s.answers.choose
	s.session = driver.Start(s.process, config)
	s.latest.Store(s.session)
	return s.killOnFailure(ctx, s.session.Ready(ctx))
}

// killOnFailure takes the result of a call of the driver. After a failure, the next turn gets a fresh client.
func (s *subject) killOnFailure(ctx context.Context, err error) error {
	if err == nil {
		err = s.answers.notOnOffer(s.saveScreen)
	}
	if err != nil {
		return cmp.Or(s.kill(ctx), err)
	}
	return nil
}

func (s *subject) saveScreen(label, text string) string {
	name := filepath.Join(s.Dir, fmt.Sprintf("%03d-%s.txt", s.screens.Add(1), fileName(label)))
	if os.WriteFile(name, []byte(text), 0o644) != nil {
		return ""
	}
	return name
}

var fileName = strings.NewReplacer(":", "-", "#", "-", "/", "-").Replace

// submit returns the events of one turn. A timeout of 0 is the usual one.
func (s *subject) submit(ctx context.Context, text string, timeout time.Duration) ([]event.Body, error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	s.take()
	s.turns++
	s.unfinished.Store(false)
	s.stage.Model.Expect(text)
	err := s.killOnFailure(ctx, s.session.Prompt(ctx, text, driver.PromptOptions{Timeout: timeout}))
	if err == nil && s.unfinished.Load() {
		err = s.watch(ctx, droppedTurn)
	}
	if err == nil && s.stage.Model.Overran() {
		err = errors.New("the profile read a turn as over, and then the client went on with it; see screen.busy, screen.turn_end and screen.settle")
	}
	err = cmp.Or(err, s.guest.Drain(ctx))
	return s.take(), err
}

// watch attends to an open client for a while.
func (s *subject) watch(ctx context.Context, d time.Duration) error {
	watching, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	return s.killOnFailure(ctx, s.session.Watch(watching))
}

// numberedPrompt returns a prompt that differs from every earlier one.
func (s *subject) numberedPrompt(words string) string {
	return fmt.Sprintf("%s, turn %d", words, s.turns+1)
}

// greet does a plain turn.
func (s *subject) greet(ctx context.Context) error {
	events, err := s.submit(ctx, s.numberedPrompt("say hello"), 0)
	if _, arrived := find(events, inConversation); err == nil && !arrived && s.Profile.Model.API != "" {
		return errUnseen
	}
	return err
}

func inConversation(r event.ModelRequest) bool { return !r.Side }

// shut closes the client as a run would.
func (s *subject) shut(ctx context.Context) error {
	if s.session == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	defer s.stage.Model.Interrupting()()
	session := s.session
	s.session = nil
	return session.Close(ctx)
}

// kill ends the client without waiting for a quit that may not work.
func (s *subject) kill(ctx context.Context) error {
	if s.session == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return errors.Join(s.process.Kill(ctx), s.shut(ctx))
}

// restart closes the client, and opens it again in a folder.
func (s *subject) restart(ctx context.Context, folder string) error {
	if err := cmp.Or(s.shut(ctx), s.guest.MkdirAll(ctx, folder)); err != nil {
		return err
	}
	s.folder = folder
	return s.open(ctx)
}

func (s *subject) discard(ctx context.Context) error { return errors.Join(s.kill(ctx), s.close()) }
