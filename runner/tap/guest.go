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
)

// Dial opens a guest's stream to the host, for one of the plan's servers.
type Dial func(server string) (io.ReadWriteCloser, error)

// GuestMain is the tap that a plan puts in front of a server's command, for a program that has no `tap` command of its
// own. It takes the arguments after that word, and returns the exit status.
func GuestMain(args []string, dial Dial) int {
	flags := flag.NewFlagSet("tap", flag.ContinueOnError)
	server := flags.String("mirror", "", "the plan's name for the server")
	if flags.Parse(args) != nil || flags.NArg() == 0 {
		return 2
	}
	warn := func(text string) { fmt.Fprintf(os.Stderr, "termarium tap: %q\n", text) }
	o := Options{Command: flags.Args(), Limit: traffic.MaxMessage, Warn: warn, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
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
	host, err := dial(server)
	if err != nil {
		o.Log = FailedLog(err)
		return Run(o)
	}
	defer host.Close()
	o.Log = host
	return Run(o)
}

// StatusOf returns the exit status that a shell gives a command which could not be started.
func StatusOf(err error) int {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return 127
	}
	return 126
}

// FailedLog stands for a log that could not be opened, so that its records are counted as lost.
func FailedLog(err error) io.Writer { return failedLog{err} }

type failedLog struct{ err error }

func (f failedLog) Write([]byte) (int, error) { return 0, f.err }
