package runner

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"time"

	"termarium/runner/internal/lab"
	"termarium/runner/internal/stage"
	"termarium/vm"
)

const fakeProfile = `version: 1
name: fake
command: [fake]
headless: ['{{.Prompt}}']
screen: {composer: {start: '^> ', end: '^─{10}'}, ready: for help, busy: working, turn_end: ^Done}
dialogs: [{kind: tool, match: 'Allow it\?', selected: '^❯ ', options: {once: ^Yes, deny: ^No}}]
`

// fakeGuest runs no program. Its client, and its commands, do what the words of their prompts say.
type fakeGuest struct {
	guest // what a test calls and this lacks is a bug of the test

	lost    chan struct{}
	model   func(net.Conn)
	onRelay func(lab.Conn)
	started []*fakeProcess

	mu           sync.Mutex
	usage        vm.Usage
	starvedSince time.Time
	unreached    string
	collectErr   error
	doomed       *fakeProcess // it crashes during the next Drain
}

func newFakeGuest() *fakeGuest { return &fakeGuest{lost: make(chan struct{})} }

// fakeMachine has no guest to recover.
type fakeMachine struct{ vm.Machine }

func (fakeMachine) Info() vm.Info                              { return vm.Info{Backend: backendSandbox, TimeScale: 1} }
func (fakeMachine) Recover(context.Context) (*vm.Guest, error) { return nil, vm.ErrNoGuest }

func (g *fakeGuest) err() error {
	select {
	case <-g.lost:
		return vm.ErrLost
	default:
		return nil
	}
}

func (g *fakeGuest) change(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	do()
}

func (g *fakeGuest) Lost() <-chan struct{} { return g.lost }
func (g *fakeGuest) Skew() time.Duration   { return 0 }

func (g *fakeGuest) Close() error                           { return nil }
func (g *fakeGuest) SetLabel(context.Context, string) error { return nil }
func (g *fakeGuest) OnRelay(handler func(lab.Conn))         { g.onRelay = handler }

func (g *fakeGuest) StopUser(context.Context) error {
	for _, p := range g.started {
		p.exit(0)
	}
	return g.err()
}

func (g *fakeGuest) Drain(context.Context) error {
	g.change(func() {
		if g.doomed != nil {
			g.doomed.exit(3)
		}
	})
	return g.err()
}

func (g *fakeGuest) Clock(context.Context) (_, _ time.Duration, err error) { return 0, 0, g.err() }

func (g *fakeGuest) Unreached(context.Context) (names string, _ error) {
	g.change(func() { names = g.unreached })
	return names, nil
}

func (g *fakeGuest) Usage(context.Context) (usage vm.Usage, _ error) {
	g.change(func() {
		usage = g.usage
		usage.Timed = true
		if !g.starvedSince.IsZero() {
			usage.Waited = time.Since(g.starvedSince) / 2
		}
	})
	return usage, g.err()
}

func (g *fakeGuest) Forward(_ context.Context, _ int, handler func(net.Conn)) error {
	g.model = handler // its port is the last to be forwarded
	return nil
}

func (g *fakeGuest) Collect(context.Context, []string, int64, func(string, io.Reader) error) (_ vm.Collection, err error) {
	g.change(func() { err = errors.Join(g.err(), g.collectErr) })
	return vm.Collection{}, err
}

// Start runs a command or the client. The client starts the plan's server, unless its last argument is `serverless`.
func (g *fakeGuest) Start(_ context.Context, command vm.Command) (*stage.Process, error) {
	argument := command.Args[len(command.Args)-1]
	if argument == "missing" {
		return nil, fs.ErrNotExist
	}
	near, far := net.Pipe()
	p := &fakeProcess{Conn: near, far: far, guest: g, done: make(chan struct{})}
	g.started = append(g.started, p)
	go func() {
		if command.Args[0] == "fake" && argument != "serverless" {
			time.Sleep(10 * time.Millisecond)
			p.relay("lab", 0)
		}
		if command.Rows > 0 {
			p.converse(argument)
		} else {
			p.act(argument)
		}
		p.exit(0)
	}()
	return &stage.Process{Terminal: p}, nil
}

type fakeProcess struct {
	net.Conn
	far    net.Conn
	guest  *fakeGuest
	once   sync.Once
	done   chan struct{}
	status int
}

func (p *fakeProcess) exit(status int) {
	p.once.Do(func() {
		p.status = status
		close(p.done)
		p.far.Close()
	})
}

func (p *fakeProcess) Done() <-chan struct{} { return p.done }

func (p *fakeProcess) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.done:
		return p.status, p.guest.err()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (p *fakeProcess) Kill(ctx context.Context) error { return p.Signal(ctx, syscall.SIGKILL) }

func (p *fakeProcess) Signal(_ context.Context, signal syscall.Signal) error {
	p.exit(128 + int(signal))
	return p.guest.err()
}

func (p *fakeProcess) draw(rows ...string) {
	fmt.Fprint(p.far, "\x1b[?2026h\x1b[H\x1b[2J"+strings.Join(rows, "\r\n")+"\x1b[?2026l")
}

// converse is the client on a terminal. Its argument may make it `blank` for good, `deaf` to Enter, or `doomed`.
func (p *fakeProcess) converse(argument string) {
	const rule = "────────────"
	if argument == "blank" {
		<-p.done
		return
	}
	if argument == "doomed" {
		p.act("crash-afterwards")
	}
	var past []string
	text := ""
	for keys := bufio.NewReader(p.far); ; {
		p.draw(append(past, "> "+text, rule, "? for help")...)
		key, _, err := keys.ReadRune()
		switch {
		case err != nil:
			return
		case key == '\r' && argument != "deaf":
			past = append(past, "> "+text)
			p.draw(append(past, "> ", rule, "working")...)
			time.Sleep(time.Second)
			p.act(text)
			past = append(past, "Done")
			text = ""
		case key == '\x15' || key == '\x7f':
			text = ""
		case key >= ' ' && key != '4': // it cannot type a 4
			text += string(key)
		}
	}
}

func (p *fakeProcess) act(prompt string) {
	g := p.guest
	for word := range strings.FieldsSeq(prompt) {
		switch word {
		case "hang":
			<-p.done
		case "crash":
			p.exit(3)
		case "crash-afterwards":
			g.change(func() { g.doomed = p })
		case "die":
			p.exit(128 + int(syscall.SIGKILL))
		case "ask":
			p.draw("Allow it?", "❯ 1. Yes", "  2. No")
			<-p.done
		case "flood":
			fmt.Fprint(p.far, strings.Repeat("x", 100_000))
		case "model":
			p.askModel(prompt)
		case "linger":
			time.AfterFunc(2*time.Second, func() { p.askModel(prompt) })
		case "paraphrase":
			p.askModel("something else")
		case "vanish":
			close(g.lost)
			p.exit(0)
		case "starve":
			g.change(func() { g.starvedSince = time.Now() })
		case "exhaust":
			g.change(func() { g.usage.MemoryKills++ })
		case "unreach":
			g.change(func() { g.unreached = "lab" })
		case "withhold":
			g.change(func() { g.collectErr = errors.New("the stream broke") })
		case "stray":
			p.relay("stray", 0)
		case "relay":
			p.relay("lab", 0)
		case "relay-dies":
			p.relay("lab", 128+int(syscall.SIGTERM))
		}
	}
}

func (p *fakeProcess) askModel(prompt string) {
	near, far := net.Pipe()
	defer near.Close()
	go p.guest.model(far)
	body := fmt.Sprintf(`{"messages": [{"role": "user", "content": %q}], "tools": [{"name": "own"}]}`, prompt)
	fmt.Fprintf(near, "POST /v1/messages HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	if response, err := http.ReadResponse(bufio.NewReader(near), nil); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

// relay is a server's process that ends at once, with that status.
func (p *fakeProcess) relay(server string, status int) {
	near, far := net.Pipe()
	near.Close()
	p.guest.onRelay(lab.Conn{Server: server, Stream: far, Status: func(context.Context) (int, error) { return status, nil }})
}
