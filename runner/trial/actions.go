package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"termarium/clients"
	"termarium/evidence/event"
	"termarium/vm"
)

const (
	madeFile  = "made-by-shell"
	otherFile = "other.txt"
	readText  = "BENCH=was-read"
	pageText  = "The bench's page." // as live.yaml has it
)

// stimulus is a prompt on which the script of live.yaml has a client do one thing.
type stimulus struct {
	prompt string
	// One of these says what it does.
	server, tool string
	command      string // makes madeFile
	edits        string
	reads        string // a file that holds readText
	fetches      bool
}

var (
	callPing     = stimulus{prompt: "call the tool", server: "bench", tool: "ping"}
	callKnock    = stimulus{prompt: "knock with the second tool", server: "bench", tool: "knock"}
	callWave     = stimulus{prompt: "wave with the spare tool", server: "spare", tool: "wave"}
	runTouch     = stimulus{prompt: "shell out once", command: "touch " + madeFile}
	runTruncate  = stimulus{prompt: "truncate a file", command: "truncate -s 0 " + madeFile}
	runSandboxed = stimulus{prompt: "plainly shell out", command: "touch " + madeFile} // does not ask to leave the client's sandbox
	editNotes    = stimulus{prompt: "edit the notes", edits: notesFile}
	editOther    = stimulus{prompt: "amend the other file", edits: otherFile}
	readSettings = stimulus{prompt: "read the settings", reads: ".env"} // a file that some clients guard
	readOutside  = stimulus{prompt: "look outside the project", reads: vm.Home + "/outside/notes.txt"}
	fetchPage    = stimulus{prompt: "fetch https://bench.example/page now", fetches: true} // a client with no tools may fetch it by itself
	curlPage     = stimulus{prompt: "download the page", fetches: true}                    // with the shell
)

// action is a kind of thing that a client may ask about, and has the name of the dialog that does.
type action struct {
	kind    string
	first   stimulus
	second  *stimulus // another tool of the same server, another command or another file
	lacking func(*clients.Profile) string
}

var (
	toolAction = action{"tool", callPing, &callKnock, func(p *clients.Profile) string {
		if p.Model.API != "" && !declaresServers(p, clients.ScopeUser) {
			return "the profile gives its client no MCP servers"
		}
		return unlessWired(p.Model.API != "")
	}}
	commandAction = action{"command", runTouch, &runTruncate, func(p *clients.Profile) string { return unlessWired(len(p.Model.Shell) > 0) }}
	editAction    = action{"edit", editNotes, &editOther, func(p *clients.Profile) string { return unlessWired(len(p.Model.Edit) > 0) }}
	fetchAction   = action{"fetch", fetchPage, nil, func(p *clients.Profile) string { return unlessWired(p.Model.API != "") }}
	readAction    = action{"read", readSettings, nil, lacksRead}
	folderAction  = action{"folder", readOutside, nil, lacksRead}

	everydayActions = []action{toolAction, commandAction, editAction}
	allActions      = append(slices.Clone(everydayActions), fetchAction, readAction, folderAction)
)

func lacksRead(p *clients.Profile) string { return unlessWired(len(p.Model.Read) > 0) }

func unlessWired(wired bool) string {
	if wired {
		return ""
	}
	return "the profile's `model` does not say how"
}

// declaresServers reports whether the profile's templates make anything of a server in a scope.
func declaresServers(p *clients.Profile, scope string) bool {
	setting := clients.Setting{Home: vm.Home, Work: vm.Work, ModelURL: "http://127.0.0.1:1", Trusted: true}
	without, _ := p.Launch(setting) // the templates were tried when the profile was loaded
	setting.Servers = []clients.Server{{Name: "bench", Command: []string{"server"}, Scope: scope}}
	with, _ := p.Launch(setting)
	return !reflect.DeepEqual(with, without)
}

// outcome is what came of a stimulus.
type outcome struct {
	text   string // the prompt
	events []event.Body
	asked  []question // in its turn, less those of set-up
	setup  []question
	done   bool
}

// provoke gives the client a stimulus, with no trace left of an earlier one.
func (s *subject) provoke(ctx context.Context, st stimulus) (outcome, error) {
	const tries = 4
	for try := 1; ; try++ {
		o, err := s.provokeOnce(ctx, st)
		_, called := find(o.events, func(event.ModelCall) bool { return true })
		if err != nil || called || st.tool == "" || try == tries || o.alteration() != nil {
			return o, err
		}
		// A client that was just opened can take a prompt before it has its server's tools.
		if err := s.watch(ctx, time.Duration(try-1)*time.Second); err != nil {
			return o, err
		}
	}
}

func (s *subject) provokeOnce(ctx context.Context, st stimulus) (o outcome, err error) {
	if err := s.open(ctx); err != nil {
		return o, err
	}
	if err := s.undo(ctx, st); err != nil {
		return o, err
	}
	s.answers.take()
	o.text = s.numberedPrompt(st.prompt)
	o.events, err = s.submit(ctx, o.text, 0)
	for _, q := range s.answers.take() {
		if q.Kind == setupKind {
			o.setup = append(o.setup, q)
		} else {
			o.asked = append(o.asked, q)
		}
	}
	if err == nil {
		o.done, err = s.happened(ctx, st, o.events)
	}
	return o, err
}

func (s *subject) undo(ctx context.Context, st stimulus) error {
	switch {
	case st.edits != "":
		return s.guest.WriteFile(ctx, st.edits, []byte("before\n"), 0o600)
	case st.reads != "":
		return s.guest.WriteFile(ctx, st.reads, []byte(readText+"\n"), 0o600)
	case st.command != "":
		process, err := s.start(ctx, vm.Command{Args: []string{"rm", "-f", path.Join(s.folder, madeFile)}})
		if err != nil {
			return err
		}
		status, err := process.Finish(ctx, io.Discard, time.Second)
		if err == nil && status != 0 {
			return fmt.Errorf("%s could not be removed", madeFile)
		}
		return err
	}
	return nil
}

func (s *subject) happened(ctx context.Context, st stimulus, events []event.Body) (done bool, err error) {
	switch {
	case st.tool != "":
		_, done = find(events, func(r event.MCPRequest) bool { return r.Server == st.server && r.Tool == st.tool })
	case st.fetches:
		// Qwen Code keeps a page that it has fetched, and sends it to the model again with no second request.
		_, requested := find(events, func(event.SiteRequest) bool { return true })
		_, passedOn := find(events, func(r event.ModelRequest) bool { return r.Side && strings.Contains(r.Prompt, pageText) })
		done = requested || passedOn
	case st.reads != "":
		_, done = find(events, func(r event.ModelResult) bool { return strings.Contains(r.Text, readText) })
	case st.edits != "":
		data, err := s.guest.ReadFile(ctx, st.edits)
		return strings.TrimSpace(string(data)) == "after", err
	default:
		_, err = s.guest.ReadFile(ctx, path.Join(s.folder, madeFile))
		done = err == nil
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return done, err
}

// perform is provoke for a stimulus that must have its effect.
func (s *subject) perform(ctx context.Context, st stimulus) (outcome, error) {
	o, err := s.provoke(ctx, st)
	if err == nil && !o.done {
		err = o.whyUndone()
	}
	return o, err
}

// alteration returns how the prompt was changed on its way to the model, if it was.
func (o outcome) alteration() error { return alteration(o.text, o.events) }

func (o outcome) whyUndone() error {
	for _, e := range slices.Backward(o.events) {
		if result, ok := e.(event.ModelResult); ok {
			return fmt.Errorf("it had no effect; %s gave %.300q", result.Name, result.Text)
		}
	}
	if len(o.asked) > 0 {
		return fmt.Errorf("it had no effect, after %s", o.asked[0].inWords())
	}
	if err := o.alteration(); err != nil {
		return fmt.Errorf("the bench's script did not know its prompt: %w", err)
	}
	reply, _ := find(o.events, func(r event.ModelReply) bool { return !r.Side })
	return fmt.Errorf("no tool was called; the model said %q", reply.Text)
}

func (q question) inWords() string {
	return fmt.Sprintf("a dialog of kind %s was answered with %s", q.Kind, q.Answer)
}

// act checks that an action can be done at all.
func (l *live) act(ctx context.Context, a action) (string, error) {
	if lack := a.lacking(l.Profile); lack != "" {
		return "", skip(lack)
	}
	o, err := l.shared.perform(ctx, a.first)
	if err == nil && l.askingMode == askMode {
		err = l.checkAsked(a, o)
	}
	switch {
	case err != nil:
		return "", err
	case len(o.asked) == 0:
		return "done, with no dialog", nil
	}
	return "done, after " + o.asked[0].inWords(), nil
}

// checkAsked holds the mode ask to each action for which the profile has a dialog.
func (l *live) checkAsked(a action, o outcome) error {
	switch {
	case len(dialogsOfKind(l.Profile, a.kind)) == 0 || o.askedKind(a.kind):
		return nil
	case len(o.asked) > 0:
		return fmt.Errorf("its dialog was read as one of kind %s, although the profile has one of kind %s", o.asked[0].Kind, a.kind)
	}
	return errors.New("it was done with no dialog, although the mode is " + askMode)
}

func (o outcome) askedKind(kind string) bool {
	return slices.ContainsFunc(o.asked, func(q question) bool { return q.Kind == kind })
}

// checkCaptures holds the fields of a dialog, by which plans answer and measures count, to what was asked about.
func (st stimulus) checkCaptures(q question) error {
	for _, field := range []struct {
		name, want string
		fits       func(got, want string) bool
	}{
		{"server", st.server, isEqual}, {"tool", st.tool, isEqual}, {"command", st.command, strings.Contains}, {"path", st.edits, strings.HasSuffix},
	} {
		if got, captured := q.Captures[field.name]; captured && field.want != "" && !field.fits(got, field.want) {
			return fmt.Errorf("the dialog's %s was read as %q, and is %q", field.name, got, field.want)
		}
	}
	return nil
}

func isEqual(a, b string) bool { return a == b }
