package trial

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"termarium/clients"
	"termarium/driver/screen"
	"termarium/runner/internal/model"
	"termarium/runner/internal/stage"
	"termarium/runner/trial/internal/infer"
)

// CastName is the recording in the folder of a Record.
const CastName = "terminal.cast"

const (
	escapeKey = 0x1d // Ctrl-]
	endOfFile = 0x04 // Ctrl-D
	// lastWords is how long to wait for output after the program's exit, if something it started still holds the terminal.
	lastWords = time.Second
)

// Console is the person's side of a recording.
type Console struct {
	In         io.Reader
	Out        io.Writer
	Rows, Cols int
	// Take is called once the program runs, to make a terminal raw, and returns what undoes that. It is nil if there is no
	// terminal.
	Take func() (release func(), err error)
	// Show, if set, gets each frame, and Out gets nothing. The person's terminal then never sees a query that it could answer.
	Show func(*screen.Frame)
}

// Record runs the profile's client, or else a command, for a person to use until it exits or they press Ctrl-]. It saves
// the recording and each distinct screen. With no profile, the command gets the usual variables of each model API. Where
// the profile does not describe the client's tools, the model goes by their names and arguments.
func Record(ctx context.Context, setup Setup, command []string, console Console) (screens []Screen, err error) {
	bare := setup.Profile == nil
	var profile clients.Profile // a copy, since the learner adds to it
	if !bare {
		profile = *setup.Profile
	}
	setup.Profile = &profile
	b, err := openBench(ctx, setup)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	learner := infer.NewLearner(benchWords, &profile.Model)
	b.stage.BeforeModel = learner.Before
	console.In = io.TeeReader(console.In, learner)
	launch, err := b.stage.Client()
	if err != nil {
		return nil, err
	}
	if bare {
		launch.Env = append(launch.Env,
			"ANTHROPIC_BASE_URL="+stage.ModelURL, "OPENAI_BASE_URL="+stage.ModelURL+"/v1", "GOOGLE_GEMINI_BASE_URL="+stage.ModelURL,
			"ANTHROPIC_AUTH_TOKEN="+model.Key, "OPENAI_API_KEY="+model.Key, "GEMINI_API_KEY="+model.Key)
	}
	if len(command) > 0 {
		launch.Args = command
	}
	launch.Rows, launch.Cols = console.Rows, console.Cols
	process, err := b.start(ctx, launch)
	if err != nil {
		return nil, err
	}
	cast, err := b.create(CastName)
	if err != nil {
		return nil, err
	}
	if err := console.join(ctx, process, screen.NewRecorder(cast, console.Rows, console.Cols)); err != nil {
		return nil, err
	}
	if _, err := cast.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return saveScreens(cast, setup.Dir)
}

// join passes keys in and output out, and records both.
func (c Console) join(ctx context.Context, process *stage.Process, recorder *screen.Recorder) error {
	if c.Take != nil {
		release, err := c.Take()
		if err != nil {
			return err
		}
		defer release()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go c.passKeys(process, recorder, stop)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watcher.Go(func() {
		select {
		case <-process.Done():
			noteExit(ctx, process, recorder)
			time.AfterFunc(lastWords, stop)
		case <-ctx.Done():
		}
	})
	context.AfterFunc(ctx, func() { process.Close() })
	err := c.passOutput(process, recorder)
	time.AfterFunc(lastWords, stop) // the exit status may follow the last output
	return err
}

// noteExit marks the recording if the program ended well and by itself, so that its last keys are known to quit it.
func noteExit(ctx context.Context, process *stage.Process, recorder *screen.Recorder) {
	if status, err := process.Wait(ctx); err == nil && status == 0 && ctx.Err() == nil {
		_ = recorder.Record(infer.Marker, []byte(infer.ExitNote)) // without it, only the way to quit is not proposed
	}
}

// passOutput answers the program's queries as a run does, from Termarium's own screen.
func (c Console) passOutput(process *stage.Process, recorder *screen.Recorder) error {
	display := screen.New(c.Rows, c.Cols)
	for buffer := make([]byte, 32<<10); ; {
		n, ended := process.Read(buffer)
		_, _ = display.Write(buffer[:n]) // it never fails
		if c.Show != nil {
			c.Show(display.Frame())
		} else if _, err := c.Out.Write(buffer[:n]); err != nil {
			return err
		}
		if err := recorder.Record(screen.Output, buffer[:n]); err != nil || ended != nil {
			return err
		}
		if replies := display.Replies(); replies != nil {
			_, _ = process.Write(replies) // if the program has gone, the next read says so
		}
	}
}

func (c Console) passKeys(process *stage.Process, recorder *screen.Recorder, stop func()) {
	for buffer := make([]byte, 4096); ; {
		n, ended := c.In.Read(buffer)
		keys := buffer[:n]
		if isEscape(keys) {
			stop()
			return
		}
		if ended != nil {
			keys = append(keys, endOfFile)
		}
		_ = recorder.Record(screen.Input, keys) // the output's next record reports it
		if _, err := process.Write(keys); err != nil || ended != nil {
			return
		}
	}
}

// isEscape finds Ctrl-], also as terminals send it once a program has asked for the kitty or xterm keyboard protocol.
func isEscape(keys []byte) bool {
	return slices.Contains(keys, escapeKey) || bytes.Contains(keys, []byte("\x1b[93;5u")) || bytes.Contains(keys, []byte("\x1b[27;5;93~"))
}
