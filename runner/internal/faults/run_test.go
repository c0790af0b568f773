//go:build faults

package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"text/template"
	"time"
)

// run is a campaign of one run, made by a process of its own.
type run struct {
	// The plan's template reads these.
	Behaviour      string
	InLoop, Tapped bool
	Upstream       string

	instant time.Duration // of the fault, after the client's start
	random  *rand.Rand
	lane    int // no other run that is under way has it

	dir     string
	out     string // the campaign's folder
	wrapper []string
	shell   *os.Process
	ended   chan struct{}
	model   upstream
}

func (r *run) String() string {
	return fmt.Sprintf("%s (in a loop: %t, tapped: %t), with the fault at %s", r.Behaviour, r.InLoop, r.Tapped, r.instant)
}

// result is a run as `results --json` gives it.
type result struct {
	Status, Reason, Detail string
	Caveats                []string
	Measures               struct{ Behaviour string }
}

// script runs the campaign, which may end valid, invalid or paused, and prints its results.
const script = `"$0" run plan.yaml --out "$1" >&2; case $? in 0|3|4) ;; *) exit 1;; esac; "$0" results "$1" --json`

func (r *run) make(kind fault) (got result, err error) {
	if r.dir, err = os.MkdirTemp("", "termarium-fault"); err != nil {
		return got, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.dir)) }()
	server := httptest.NewServer(&r.model)
	defer server.Close()
	r.Upstream = server.URL
	r.out = "out"
	r.ended = make(chan struct{})
	if kind.arrange != nil {
		kind.arrange(r)
	}
	if err := r.writeStudy(); err != nil {
		return got, err
	}

	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	var results, log bytes.Buffer
	r.wrapper = append(r.wrapper, "sh", "-c", script, *binary, r.out)
	cmd := exec.CommandContext(ctx, r.wrapper[0], r.wrapper[1:]...)
	cmd.Dir = r.dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + r.dir + "/disk"}
	cmd.Stdout, cmd.Stderr = &results, &log
	if err := cmd.Start(); err != nil {
		return got, err
	}
	r.shell = cmd.Process
	struck := make(chan error)
	go func() { struck <- r.strikeInTime(kind) }()
	err = cmd.Wait()
	close(r.ended)
	var runs []result
	if err = errors.Join(err, <-struck); err == nil {
		err = json.Unmarshal(results.Bytes(), &runs)
	}
	if err != nil {
		return got, fmt.Errorf("%s: %w\n%s", r, err, &log)
	}
	return runs[0], nil
}

func (r *run) writeStudy() error {
	var plan bytes.Buffer
	return errors.Join(
		os.CopyFS(r.dir, os.DirFS("testdata")),
		os.Mkdir(r.dir+"/disk", 0o777),
		template.Must(template.ParseFiles("testdata/plan.yaml")).Execute(&plan, r),
		os.WriteFile(r.dir+"/plan.yaml", plan.Bytes(), 0o666),
	)
}

// path returns a path in the run's folder, as the run's own mounts show it.
func (r *run) path(name string) string {
	return filepath.Join(fmt.Sprintf("/proc/%d/root", r.shell.Pid), r.dir, name)
}

func (r *run) strikeInTime(kind fault) error {
	for {
		events, _ := os.ReadFile(r.path(r.out + "/runs/subject__r1/1/events.jsonl"))
		if bytes.Contains(events, []byte(`"client.open"`)) {
			break
		}
		if !r.sleep(10 * time.Millisecond) {
			return errors.New("the client was never started")
		}
	}
	if !r.sleep(r.instant) {
		return nil
	}
	return kind.strike(r)
}

// sleep reports whether the run is still under way.
func (r *run) sleep(d time.Duration) bool {
	select {
	case <-r.ended:
		return false
	case <-time.After(d):
		return true
	}
}

// last lets a fault last for a random time, which may or may not outlast the turn's time-out.
func (r *run) last() {
	const shortest, longest = 300 * time.Millisecond, 5 * time.Second
	r.sleep(shortest + time.Duration(r.random.Int64N(int64(longest-shortest))))
}
