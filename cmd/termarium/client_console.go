package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"termarium/driver"
	"termarium/driver/screen"
	"termarium/runner/trial"
)

// ownConsole returns this process's keyboard and output. The program's terminal has the size that it has in a run,
// whatever the window's is.
func ownConsole(guide string, note func(string)) trial.Console {
	console := trial.Console{In: os.Stdin, Out: os.Stdout, Rows: driver.Rows, Cols: driver.Cols}
	if !hasTerminal() {
		return console
	}
	m := &mirror{guide: strings.Split(guide, "\n")}
	if cols, rows := windowSize(); rows < driver.Rows || cols < driver.Cols {
		warning := fmt.Sprintf("This window has %d rows and %d columns, and the client has %d and %d, so you see a part of its screen.",
			rows, cols, driver.Rows, driver.Cols)
		note(warning)
		m.guide = append(m.guide, warning)
	}
	console.Take = m.take
	console.Show = m.show
	return console
}

func hasTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
}

func windowSize() (cols, rows int) {
	cols, rows, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || min(cols, rows) < 2 {
		return driver.Cols, driver.Rows
	}
	return cols, rows
}

// mirror draws a program's screen in the window, above a guide. Every escape code that it writes is its own.
type mirror struct {
	guide []string
	frame *screen.Frame
	drawn []string // the window's rows
	cols  int
}

func (m *mirror) take() (release func(), err error) {
	keyboard, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	fmt.Print(ansi.SetModeAltScreenSaveCursor)
	m.show(screen.New(driver.Rows, driver.Cols).Frame())
	return func() {
		fmt.Print(inputModes(screen.Modes{}) + ansi.ShowCursor + ansi.ResetModeAltScreenSaveCursor)
		_ = term.Restore(int(os.Stdin.Fd()), keyboard) // it fails only if the terminal has gone
		for _, row := range drawnRows(m.frame) {
			fmt.Println(printable(strings.TrimRight(row.Text, " ")))
		}
	}, nil
}

func (m *mirror) show(frame *screen.Frame) {
	m.frame = frame
	cols, rows := windowSize()
	if cols != m.cols || rows != len(m.drawn) {
		m.cols = cols
		m.drawn = make([]string, rows)
	}
	guide := m.guide
	if rows < 3*len(guide) {
		guide = nil
	}
	room := rows - len(guide)
	// A window that is too small shows the lowest rows with text, where a client takes input.
	top := max(len(drawnRows(frame))-room, 0)
	var picture strings.Builder
	for y := range rows {
		var row string
		if y >= room {
			row = "\x1b[7m" + printable(guide[y-room])
		} else if top+y < len(frame.Rows) {
			row = styled(frame.Rows[top+y])
		}
		row = ansi.EraseEntireLine + ansi.Truncate(row, cols, "") + ansi.ResetStyle
		if row != m.drawn[y] {
			m.drawn[y] = row
			picture.WriteString(ansi.CursorPosition(1, y+1) + row)
		}
	}
	if at := frame.Cursor; at.Visible && at.Row >= top && at.Row < top+room {
		picture.WriteString(ansi.CursorPosition(at.Col+1, at.Row-top+1) + ansi.ShowCursor)
	}
	fmt.Print(ansi.SetModeSynchronizedOutput + ansi.HideCursor + inputModes(frame.Modes) + picture.String() + ansi.ResetModeSynchronizedOutput)
}

// inputModes makes the window send pastes and arrow keys in the form that the program has asked for.
func inputModes(modes screen.Modes) string {
	paste, arrows := ansi.ResetModeBracketedPaste, ansi.ResetModeCursorKeys
	if modes.BracketedPaste {
		paste = ansi.SetModeBracketedPaste
	}
	if modes.ApplicationCursor {
		arrows = ansi.SetModeCursorKeys
	}
	return paste + arrows
}
