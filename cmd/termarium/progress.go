package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/runner"
)

// progress prints a line for each attempt. On a terminal it also keeps a bar and each worker's step below those lines.
type progress struct {
	mu      sync.Mutex
	out     io.Writer
	hide    func(text string) string // masks secrets
	fd      int                      // of the terminal, or -1
	colour  bool
	tally   runner.Tally
	end     time.Time // as estimated; zero while unknown
	workers map[int]string
	ticker  *time.Timer
	closed  bool
}

func newProgress(out io.Writer, hide func(string) string) *progress {
	p := &progress{out: out, hide: hide, fd: -1, workers: map[int]string{}}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" && !debugging {
		p.fd, p.colour = int(f.Fd()), os.Getenv("NO_COLOR") == ""
	}
	return p
}

// update makes a change, prints the lines that it returns, and redraws.
func (p *progress) update(change func() string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	text := change()
	if p.fd >= 0 {
		text = ansi.EraseScreenBelow + text + p.panel()
	}
	fmt.Fprint(p.out, text)
}

func (p *progress) Note(text string) {
	p.update(func() string { return printable(p.hide(text)) + "\n" })
}

func (p *progress) Step(worker int, run, step string) {
	p.update(func() string {
		if p.workers[worker] = run + "  " + p.hide(step); run == "" {
			delete(p.workers, worker)
		}
		return ""
	})
}

func (p *progress) Count(tally runner.Tally, left time.Duration) {
	p.update(func() string {
		if p.tally = tally; left >= 0 {
			p.end = time.Now().Add(left)
		}
		return ""
	})
}

func (p *progress) Sealed(a *evidence.Attempt, dir, profile string) {
	p.update(func() string {
		status := p.paint(a.Status, ansi.Green)
		if a.Status != evidence.Valid {
			status = p.paint(a.Status+" ("+a.Reason+")", ansi.Red)
		}
		for _, caveat := range a.Caveats {
			status += ", " + p.paint(caveat.Kind, ansi.Yellow)
		}
		line := fmt.Sprintf("%s  attempt %d  %s  %.1f s\n", a.Run, a.Attempt, status, a.Ended.Sub(a.Started).Seconds())
		if p.tally.Total > 0 {
			line = fmt.Sprintf("[%d/%d] %s", p.tally.Total-p.tally.Pending, p.tally.Total, line)
		}
		return line + printable(p.hide(explainFailure(a, dir, profile)))
	})
}

// explainFailure returns what went wrong in an attempt, and the command that shows how its screen was read.
func explainFailure(a *evidence.Attempt, dir, profile string) string {
	var text strings.Builder
	for line := range strings.Lines(strings.Join(append([]string{a.Detail}, a.Missing...), "\n")) {
		if line = strings.TrimSpace(line); line != "" {
			fmt.Fprintf(&text, "    %s\n", line)
		}
	}
	if a.Screen != "" && a.Reason != event.Interrupted {
		fmt.Fprintf(&text, "    termarium client explain %s %s\n", shellWord(profile), shellWord(filepath.Join(dir, a.Screen)))
	}
	return text.String()
}

func (p *progress) paint(text string, colour ansi.BasicColor) string {
	if !p.colour {
		return text
	}
	return ansi.Style{}.ForegroundColor(colour).Styled(text)
}

// panel draws the bar and the workers, and leaves the cursor at its top, so that the next lines take its place.
func (p *progress) panel() string {
	width, height, err := term.GetSize(p.fd)
	if p.closed || p.tally.Total == 0 || err != nil || height < 3 {
		return ""
	}
	const cells = 20
	done := p.tally.Total - p.tally.Pending
	filled := cells * done / p.tally.Total
	bar := fmt.Sprintf("%s%s %d/%d  %d valid, %d invalid",
		strings.Repeat("█", filled), strings.Repeat("░", cells-filled), done, p.tally.Total, p.tally.Valid, p.tally.Invalid)
	if left := time.Until(p.end); left >= time.Second {
		bar += "  about " + roughly(left) + " left"
	}
	rows := []string{bar}
	for _, worker := range slices.Sorted(maps.Keys(p.workers)) {
		rows = append(rows, fmt.Sprintf("  worker %d  %s", worker, p.workers[worker]))
	}
	var text strings.Builder
	rows = rows[:min(len(rows), height-2)]
	for _, row := range rows {
		text.WriteString(ansi.Truncate(row, width-1, "…") + "\n")
	}
	if p.ticker == nil {
		p.ticker = time.AfterFunc(time.Second, func() { p.update(func() string { return "" }) })
	}
	p.ticker.Reset(time.Second)
	return text.String() + ansi.CursorUp(len(rows))
}

func (p *progress) close() {
	p.update(func() string {
		if p.closed = true; p.ticker != nil {
			p.ticker.Stop()
		}
		return ""
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fd = -1
}
