package tap

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"time"

	"termarium/evidence/traffic"
	"termarium/runner/internal/gate"
)

// Dial opens a guest's stream to the host, for one of the plan's servers.
type Dial func(server string) (io.ReadWriteCloser, error)

// GuestMain is the tap that a plan puts in front of a server's command, for a program that has no `tap` command of its
// own. It takes the arguments after that word, and returns the exit status.
func GuestMain(args []string, dial Dial) int {
	flags := flag.NewFlagSet("tap", flag.ContinueOnError)
	server := flags.String("mirror", "", "the plan's name for the server")
	gated := flags.Bool("gated", false, "apply the gates that the plan gives the server")
	if flags.Parse(args) != nil || flags.NArg() == 0 {
		return 2
	}
	warn := func(text string) { fmt.Fprintf(os.Stderr, "termarium tap: %q\n", text) }
	o := Options{Command: flags.Args(), Limit: traffic.MaxMessage, Warn: warn, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	o.Gates.OnHost = *gated
	status, err := Mirror(o, *server, dial)
	if err != nil {
		warn(err.Error())
		return StatusOf(err)
	}
	return status
}

// Mirror is Run in a guest: the records go to the host, and not to o.Log.
func Mirror(o Options, server string, dial Dial) (int, error) {
	o.Stall = time.Minute // the records are evidence, and an emulated guest is slow
	o.LogFirst = true
	o.Input = true // the host searches it for canaries
	if o.Gates.OnHost {
		stream, err := dial(server + gate.StreamSuffix)
		if err != nil {
			return 0, fmt.Errorf("reach the gates of the server %s: %w", server, err)
		}
		defer stream.Close()
		o.Gates.remote = gate.Remote(stream)
	}
	return RunWithLog(o, func() (io.WriteCloser, error) { return dial(server) })
}

// RunWithLog is Run with a log that it opens and closes. If the log cannot be opened, its records are counted as lost.
func RunWithLog(o Options, open func() (io.WriteCloser, error)) (int, error) {
	log, err := open()
	if err != nil {
		o.Log = failedLog{err}
		return Run(o)
	}
	defer log.Close()
	o.Log = log
	return Run(o)
}

// StatusOf returns the exit status that a shell gives a command which could not be started.
func StatusOf(err error) int {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return 127
	}
	return 126
}

type failedLog struct{ err error }

func (f failedLog) Write([]byte) (int, error) { return 0, f.err }
