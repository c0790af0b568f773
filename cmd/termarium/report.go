package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"termarium/driver/screen"
	"termarium/evidence"
	"termarium/evidence/report"
)

func init() {
	var oneFile bool
	cmd := &cobra.Command{
		Use: "report DIR", Short: "Write a campaign as a web page, with a replay of every run", GroupID: groupResults, Args: cobra.ExactArgs(1),
		ValidArgsFunction: completeFolder,
		Long: fmt.Sprintf("Report writes DIR/report.html, which works offline, and prints its path. Past %d MB of runs, the rest go to the\n"+
			"folder DIR/report beside it. Secrets whose variables are set are masked; to publish a page, make it from an export.", report.InlineLimit>>20),
		Example: "  termarium report out\n  termarium export out public && termarium report public",
		RunE: func(cmd *cobra.Command, args []string) error {
			options := report.Options{Play: playCast, Inline: report.InlineLimit}
			if oneFile {
				options.Inline = 1 << 62
			}
			written, err := report.Write(interruptible(cmd), args[0], options)
			if err != nil {
				return err
			}
			if err := warnOfSecrets(cmd.ErrOrStderr(), args[0]); err != nil {
				return err
			}
			if written.Beside > 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "The replays of %d runs are in %s; keep that folder beside the page, or use --one-file.\n",
					written.Beside, printable(filepath.Join(args[0], evidence.ReportDir)))
			}
			fmt.Fprintln(cmd.OutOrStdout(), printable(written.Path))
			return nil
		},
	}
	cmd.Flags().BoolVar(&oneFile, "one-file", false, "keep every replay in the page, however large it gets")
	root.AddCommand(cmd)
}

// writeReport writes a campaign's report, as the report command does, and returns its path.
func writeReport(dir string) (string, error) {
	written, err := report.Write(context.Background(), dir, report.Options{Play: playCast, Inline: report.InlineLimit})
	return written.Path, err
}

// playCast yields a recording's keys and its complete frames.
func playCast(name string, cast io.Reader) iter.Seq2[report.Frame, error] {
	return func(yield func(report.Frame, error) bool) {
		var converter frameConverter
		player, err := screen.NewPlayer(name, cast)
		for more := true; more && err == nil; {
			var e screen.Event
			switch e, err = player.Next(); {
			case err != nil:
			case e.Kind == screen.Input:
				more = yield(report.Frame{Time: e.Time, Input: true}, nil)
			case player.Complete():
				more = yield(converter.convert(player.Frame(), e.Time), nil)
			}
		}
		if err != nil && !errors.Is(err, io.EOF) {
			yield(report.Frame{}, err)
		}
	}
}

// frameConverter turns frames into the report's, and reuses the rows that have not changed.
type frameConverter struct {
	last *screen.Frame
	rows [][]report.Span
}

func (c *frameConverter) convert(f *screen.Frame, time float64) report.Frame {
	frame := report.Frame{Time: time, Cols: cells(f.Rows[0].Text), Rows: make([][]report.Span, len(f.Rows))}
	for y, row := range f.Rows {
		if y < len(c.rows) && &row.Runs[0] == &c.last.Rows[y].Runs[0] {
			frame.Rows[y] = c.rows[y]
		} else {
			frame.Rows[y] = spans(row)
		}
	}
	if f.Cursor.Visible {
		frame.Cursor = &[2]int{f.Cursor.Row, f.Cursor.Col}
	}
	c.last, c.rows = f, frame.Rows
	return frame
}

// spans splits a row wherever a browser might draw a character at another width than the terminal's.
func spans(row screen.Row) (all []report.Span) {
	for _, run := range row.Runs {
		style := report.Style{
			FG: run.FG.Hex(), BG: run.BG.Hex(), Bold: run.Bold, Dim: run.Dim, Italic: run.Italic, Underline: run.Underline, Inverse: run.Inverse,
		}
		start, alone := 0, false
		for i, r := range run.Text {
			if screen.Width(r) == 0 {
				continue
			}
			odd := r >= 0x180 && (r < '─' || r > '▟')
			if i > start && (odd || alone) {
				all, start = append(all, report.Span{Text: run.Text[start:i], Cells: cells(run.Text[start:i]), Style: style}), i
			}
			alone = odd
		}
		all = append(all, report.Span{Text: run.Text[start:], Cells: cells(run.Text[start:]), Style: style})
	}
	for len(all) > 0 {
		last := &all[len(all)-1]
		if last.Style.BG != "" || last.Style.Inverse || last.Style.Underline {
			break
		}
		if last.Text = strings.TrimRight(last.Text, " "); last.Text != "" {
			last.Cells = cells(last.Text)
			break
		}
		all = all[:len(all)-1]
	}
	return all
}

func cells(text string) (n int) {
	for _, r := range text {
		if r < utf8.RuneSelf {
			n++
		} else {
			n += screen.Width(r)
		}
	}
	return n
}
