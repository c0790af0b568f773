package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"termarium/driver/screen"
	"termarium/evidence"
)

const (
	watchPoll    = 50 * time.Millisecond  // between looks at a recording
	watchJournal = 500 * time.Millisecond // between looks at the journal
)

func init() {
	var worker int
	cmd := &cobra.Command{
		Use: "watch DIR", Short: "Show a running client's screen, read-only", GroupID: groupCampaign, Args: cobra.ExactArgs(1),
		Long: "Watch follows a running campaign from run to run, and ends with it. No key reaches the client; q or Ctrl-C quits.\n" +
			"If its output is not a terminal, it prints the present screen once.",
		Example: "  termarium watch out\n  termarium watch out --worker 1", ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			w := &watcher{dir: args[0], worker: worker, anyWorker: !cmd.Flags().Changed("worker")}
			if err := w.check(); err != nil {
				return err
			}
			display, err := openDisplay(cmd.OutOrStdout(), stop)
			if err != nil {
				return err
			}
			w.show = display.show
			err = w.follow(ctx)
			if display.close(); err == nil && ctx.Err() == nil {
				cmd.PrintErrf("The campaign in %s has stopped.\n", printable(w.dir))
			}
			return err
		},
	}
	cmd.Flags().IntVar(&worker, "worker", 0, "follow this worker's runs, counted from 0 (default: the run that began first)")
	root.AddCommand(cmd)
}

// watcher follows the recordings of a campaign's unsealed attempts.
type watcher struct {
	dir       string
	worker    int
	anyWorker bool
	show      func(title string, frame *screen.Frame) // the frame is nil if no client is open

	campaign *evidence.Campaign
	readAt   time.Time
}

func (w *watcher) check() error {
	if err := w.read(); err != nil {
		return err
	}
	if !w.campaign.Running() {
		return badInput(fmt.Errorf("%s is not running; `termarium report` replays its finished runs", w.dir))
	}
	if jobs := max(w.campaign.Session.Jobs, 1); w.worker < 0 || w.worker >= jobs {
		return badInput(fmt.Errorf("%s has no worker %d: its workers are numbered 0 to %d", w.dir, w.worker, jobs-1))
	}
	return nil
}

func (w *watcher) read() (err error) {
	if time.Since(w.readAt) >= watchJournal {
		w.campaign, err = evidence.Open(w.dir)
		w.readAt = time.Now()
	}
	return err
}

// current returns the attempt to show: its title, and its latest recording if it has one.
func (w *watcher) current() (title, cast string) {
	var first evidence.Try
	var id string
	for candidate, run := range w.campaign.Runs {
		try, open := run.Unsealed()
		if open && (w.anyWorker || try.Worker == w.worker) && (id == "" || try.Started.Before(first.Started)) {
			first, id = try, candidate
		}
	}
	if id == "" {
		return "waiting for a run", ""
	}
	for n := 1; ; n++ {
		next := filepath.Join(w.dir, evidence.AttemptPath(id, first.Number), evidence.CastFile(n))
		if info, err := os.Lstat(next); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
			return fmt.Sprintf("%s, attempt %d, worker %d", id, first.Number, first.Worker), cast
		}
		cast = next
	}
}

// follow shows one recording after another until the campaign stops or the context ends.
func (w *watcher) follow(ctx context.Context) error {
	for ctx.Err() == nil && w.campaign.Running() {
		title, cast := w.current()
		var err error
		if cast != "" {
			err = w.play(ctx, title, cast)
		} else {
			w.show(title, nil)
			err = w.pause(ctx)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (w *watcher) pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(watchPoll):
		return w.read()
	}
}

var errMovedOn = errors.New("the campaign has moved on")

// play shows a recording each time that it has been read to its end, for as long as it is the current one.
func (w *watcher) play(ctx context.Context, title, cast string) error {
	f, err := os.Open(cast)
	if err != nil {
		return err
	}
	defer f.Close()
	var player *screen.Player
	tail := &growing{file: f, atEnd: func() error {
		if player != nil {
			w.show(title, player.Frame())
		}
		if err := w.pause(ctx); err != nil {
			return err
		}
		if _, now := w.current(); now != cast || !w.campaign.Running() {
			return errMovedOn
		}
		return nil
	}}
	player, err = screen.NewPlayer(cast, tail)
	for err == nil && ctx.Err() == nil {
		_, err = player.Next()
	}
	if errors.Is(tail.err, errMovedOn) {
		return nil
	}
	return err
}

// growing reads a file that is still being written.
type growing struct {
	file  io.Reader
	atEnd func() error // waits for more, or says why not
	err   error
}

func (g *growing) Read(p []byte) (int, error) {
	for g.err == nil {
		if n, err := g.file.Read(p); !errors.Is(err, io.EOF) {
			return n, err
		}
		g.err = g.atEnd()
	}
	return 0, g.err
}

// drawnRows returns a frame's rows down to the last that holds text.
func drawnRows(frame *screen.Frame) []screen.Row {
	if frame == nil {
		return nil
	}
	rows := frame.Rows
	for len(rows) > 0 && strings.TrimSpace(rows[len(rows)-1].Text) == "" {
		rows = rows[:len(rows)-1]
	}
	return rows
}
