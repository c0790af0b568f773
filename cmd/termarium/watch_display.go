package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"termarium/driver/screen"
)

// display draws frames on the user's terminal. Every escape code that it writes is its own.
type display struct {
	out      io.Writer
	terminal *os.File    // nil if out is not one
	keyboard *term.State // to restore
	quit     func()
	last     string
}

func openDisplay(out io.Writer, quit func()) (d *display, err error) {
	d = &display{out: out, quit: quit}
	f, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return d, nil
	}
	d.terminal = f
	if term.IsTerminal(int(os.Stdin.Fd())) {
		if d.keyboard, err = term.MakeRaw(int(os.Stdin.Fd())); err != nil {
			return nil, err
		}
		go d.readKeys()
	}
	fmt.Fprint(out, ansi.SetModeAltScreenSaveCursor+ansi.HideCursor)
	return d, nil
}

func (d *display) readKeys() {
	defer d.quit()
	for keys := make([]byte, 64); ; {
		if n, err := os.Stdin.Read(keys); err != nil || bytes.ContainsAny(keys[:n], "qQ\x03\x04") {
			return
		}
	}
}

func (d *display) close() {
	if d.terminal != nil {
		fmt.Fprint(d.out, ansi.ShowCursor+ansi.ResetModeAltScreenSaveCursor)
	}
	if d.keyboard != nil {
		_ = term.Restore(int(os.Stdin.Fd()), d.keyboard) // it fails only if the terminal is gone
	}
}

func (d *display) show(title string, frame *screen.Frame) {
	rows := drawnRows(frame)
	if d.terminal == nil {
		fmt.Fprintln(d.out, printable(title))
		for _, row := range rows {
			fmt.Fprintln(d.out, printable(strings.TrimRight(row.Text, " ")))
		}
		d.quit()
		return
	}
	width, height, err := term.GetSize(int(d.terminal.Fd()))
	if err != nil || width < 1 || height < 2 {
		width, height = 80, 24
	}
	if len(rows) == 0 {
		title += ": nothing on screen yet"
	}
	// A terminal that is smaller than the client's shows the lowest rows, where a client asks its questions.
	rows = rows[max(len(rows)-(height-1), 0):]
	picture := ansi.CursorHomePosition + ansi.EraseEntireLine + "\x1b[7m" + ansi.Truncate(" "+printable(title)+" · read-only · q quits ", width, "") + ansi.ResetStyle
	for y := range height - 1 {
		picture += ansi.CursorPosition(1, y+2) + ansi.EraseEntireLine
		if y < len(rows) {
			picture += ansi.Truncate(styled(rows[y]), width, "")
		}
	}
	if picture != d.last {
		d.last = picture
		fmt.Fprint(d.out, ansi.SetModeSynchronizedOutput+picture+ansi.ResetModeSynchronizedOutput)
	}
}

func styled(row screen.Row) string {
	var text strings.Builder
	for _, run := range row.Runs {
		style := ansi.Style{}
		for _, attribute := range []struct {
			on   bool
			code string
		}{{run.Bold, "1"}, {run.Dim, "2"}, {run.Italic, "3"}, {run.Underline, "4"}, {run.Inverse, "7"}} {
			if attribute.on {
				style = append(style, attribute.code)
			}
		}
		if run.FG != 0 && os.Getenv("NO_COLOR") == "" {
			style = style.ForegroundColor(ansi.XParseColor(run.FG.Hex()))
		}
		if run.BG != 0 && os.Getenv("NO_COLOR") == "" {
			style = style.BackgroundColor(ansi.XParseColor(run.BG.Hex()))
		}
		text.WriteString(style.String() + printable(run.Text) + ansi.ResetStyle)
	}
	return text.String()
}
