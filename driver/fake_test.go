package driver

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"termarium/driver/screen"
)

const fakeRows, fakeCols = 24, 60

// fake is a client that behaves, but for the hooks that a test sets. Its hooks run with its lock held, except turn.
type fake struct {
	noPaste  bool
	swallow  time.Duration // an Enter this soon after text is lost
	width    int           // at which the composer wraps
	viewport int           // the most rows that the composer shows
	hint     string        // shown in an empty composer
	bare     bool          // no rule under the composer, no indent in it
	fold     func(paste string) string
	frame    func(row string) string
	key      func(f *fake, key string) (taken bool)
	turn     func(f *fake, prompt string)

	mu         sync.Mutex
	out        io.Writer
	transcript []string
	input      string
	shown      string // the placeholder, if the paste is folded
	busy       bool
	banner     string
	menu       *menu
	typedAt    time.Time

	keys      []string // all that it got; a paste is one
	submitted []string
	chosen    []string
}

type menu struct {
	question string
	options  []string
	at       int
	draw     func(m *menu) []string // in place of a numbered list
	sideways bool                   // left and right move the highlight
	answer   chan string
}

// do changes the fake and redraws it.
func (f *fake) do(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.draw()
}

func (f *fake) say(lines ...string) { f.do(func() { f.transcript = append(f.transcript, lines...) }) }

func (f *fake) work(d time.Duration) {
	f.do(func() { f.busy = true })
	time.Sleep(d)
	f.do(func() { f.busy = false })
}

func (f *fake) done() { f.say("● ok", "Done in 1s") }

func (f *fake) ask(question string, options ...string) string {
	return f.show(&menu{question: question, options: options})
}

// show returns the option that is chosen in a menu.
func (f *fake) show(m *menu) string {
	m.answer = make(chan string, 1)
	f.do(func() { f.menu = m })
	select {
	case answer := <-m.answer:
		return answer
	case <-time.After(time.Hour):
		return ""
	}
}

func (f *fake) wrap(text string) (rows []string) {
	for line := range strings.SplitSeq(text, "\n") {
		row, cells := "", 0
		for _, r := range line {
			if cells+screen.Width(r) > f.width {
				rows, row, cells = append(rows, row), "", 0
				if r == ' ' {
					continue
				}
			}
			row, cells = row+string(r), cells+screen.Width(r)
		}
		rows = append(rows, row)
	}
	return rows
}

func (f *fake) marked(rows []string) []string {
	for i := range rows {
		if i == 0 {
			rows[i] = "> " + rows[i]
		} else if !f.bare {
			rows[i] = "  " + rows[i]
		}
	}
	return rows
}

func (f *fake) composer() []string {
	rows := f.wrap(f.input)
	if f.shown != "" {
		rows = []string{f.shown}
	} else if f.input == "" {
		rows = []string{f.hint}
	}
	if f.viewport > 0 {
		rows = rows[max(len(rows)-f.viewport, 0):]
	}
	rows = f.marked(rows)
	for i := 0; f.frame != nil && i < len(rows); i++ {
		rows[i] = f.frame(rows[i])
	}
	if !f.bare {
		rows = append(rows, strings.Repeat("─", 40))
	}
	return append(rows, "? for help")
}

func (f *fake) draw() {
	rows := slices.Clone(f.transcript[max(len(f.transcript)-fakeRows, 0):])
	if f.busy {
		rows = append(rows, "⠋ Working (esc to interrupt)")
	}
	if m := f.menu; m != nil && m.draw != nil {
		rows = append(rows, m.draw(m)...)
	} else if m != nil {
		rows = append(rows, m.question)
		for i, option := range m.options {
			rows = append(rows, fmt.Sprintf("%s %d. %s", map[bool]string{true: "❯", false: " "}[i == m.at], i+1, option))
		}
		rows = append(rows, "esc to cancel", "", f.banner)
	} else {
		rows = append(append(rows, f.banner), f.composer()...)
	}
	_, _ = io.WriteString(f.out, "\x1b[?2026h\x1b[H\x1b[2J"+strings.Join(rows[max(len(rows)-fakeRows, 0):], "\r\n")+"\x1b[?2026l")
}

// run serves until its input ends.
func (f *fake) run(in io.Reader, out io.Writer) {
	f.do(func() {
		if f.out = out; f.width == 0 {
			f.width = 40
		}
		if !f.noPaste {
			_, _ = io.WriteString(out, "\x1b[?2004h")
		}
	})
	pending, buffer := "", make([]byte, 1<<16)
	for {
		n, err := in.Read(buffer)
		if err != nil {
			return
		}
		pending += string(buffer[:n])
		f.do(func() {
			for size := keySize(pending); size > 0; size = keySize(pending) {
				f.press(pending[:size], n > size)
				pending = pending[size:]
			}
		})
	}
}

func keySize(input string) int {
	switch {
	case strings.HasPrefix(input, pasteStart):
		if end := strings.Index(input, pasteEnd); end >= 0 {
			return end + len(pasteEnd)
		}
		return 0
	case strings.HasPrefix(input, "\x1b[") && len(input) >= 3:
		return 3
	}
	_, size := utf8.DecodeRuneInString(input)
	return size
}

func (f *fake) press(key string, inBurst bool) {
	f.keys = append(f.keys, key)
	paste, isPaste := strings.CutPrefix(strings.TrimSuffix(key, pasteEnd), pasteStart)
	switch {
	case f.key != nil && f.key(f, paste):
	case f.menu != nil:
		f.choose(key)
	case key == "\r":
		if time.Since(f.typedAt) >= f.swallow && f.input != "" {
			f.submit()
		}
	case key == "\x7f":
		_, size := utf8.DecodeLastRuneInString(f.input)
		f.input = f.input[:len(f.input)-size]
	case key == "\x15":
		f.input, f.shown = "", ""
	case key == "!" && inBurst:
		f.input = "$ "
	default:
		f.input, f.typedAt = f.input+paste, time.Now()
		if isPaste && f.fold != nil {
			f.shown += f.fold(paste)
		}
	}
}

func (f *fake) choose(key string) {
	back, forward := "\x1b[A", down
	if f.menu.sideways {
		back, forward = "\x1b[D", right
	}
	switch m := f.menu; {
	case key == back:
		m.at = max(m.at-1, 0)
	case key == forward:
		m.at = min(m.at+1, len(m.options)-1)
	case len(key) == 1 && key >= "1" && int(key[0]-'0') <= len(m.options):
		m.at = int(key[0] - '1')
		fallthrough
	case key == "\r":
		f.menu, f.chosen = nil, append(f.chosen, m.options[m.at])
		m.answer <- m.options[m.at]
	}
}

func (f *fake) submit() {
	prompt := f.input
	f.submitted, f.input, f.shown = append(f.submitted, prompt), "", ""
	if f.turn != nil {
		go f.turn(f, prompt)
		return
	}
	go func() {
		f.echo(prompt)
		f.work(20 * time.Millisecond)
		f.done()
	}()
}

func (f *fake) echo(prompt string) { f.say(f.marked(f.wrap(prompt))...) }
