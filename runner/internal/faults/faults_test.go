//go:build faults

package faults

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// fault is one kind of fault of the rig.
type fault struct {
	name    string
	atOnce  int
	arrange func(*run) // before the run starts
	strike  func(*run) error
	mayRead []string // the other outcomes that a run marked as killed may have
}

var faults = []fault{
	{name: "runner stopped", atOnce: 4, strike: freeze("run")},
	{name: "guest frozen", atOnce: 4, strike: freeze("agent")},
	{name: "host starved", atOnce: 2, arrange: pin, strike: starve},
	{name: "disk full", atOnce: 4, arrange: mountSmallDisk, strike: fillDisk},
	{name: "relay killed", atOnce: 4, strike: kill("relay", "tap"), mayRead: []string{"nothing", "crashes"}},
	{name: "client killed", atOnce: 4, strike: kill("client.py"), mayRead: []string{"crashes"}},
	{name: "agent killed", atOnce: 4, strike: killAgent},
	{name: "model slow", atOnce: 4, strike: spoilModel(slow)},
	{name: "model failing", atOnce: 4, strike: spoilModel(failing)},
	{name: "model cut off", atOnce: 4, strike: spoilModel(cutOff)},
	{name: "traffic lost", atOnce: 4, arrange: func(r *run) { r.Tapped = true }, strike: loseTraffic},
}

// find returns the run's own processes whose first or second argument is one of some words.
func (r *run) find(words ...string) (found []int) {
	all, _ := procfs.AllProcs()
	children := map[int][]procfs.Proc{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], process)
		}
	}
	for queue := children[r.shell.Pid]; len(queue) > 0; queue = queue[1:] {
		process := queue[0]
		queue = append(queue, children[process.PID]...)
		args, _ := process.CmdLine()
		if len(args) > 1 && slices.ContainsFunc(args[1:min(3, len(args))], func(arg string) bool { return slices.Contains(words, arg) }) {
			found = append(found, process.PID)
		}
	}
	return found
}

func signalAll(pids []int, signal unix.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, signal) // it may have just ended
	}
}

func freeze(word string) func(*run) error {
	return func(r *run) error {
		pids := r.find(word)
		signalAll(pids, unix.SIGSTOP)
		r.last()
		signalAll(pids, unix.SIGCONT)
		return nil
	}
}

func kill(words ...string) func(*run) error {
	return func(r *run) error {
		signalAll(r.find(words...), []unix.Signal{unix.SIGKILL, unix.SIGTERM}[r.random.IntN(2)])
		return nil
	}
}

func killAgent(r *run) error {
	signalAll(r.find("agent"), unix.SIGKILL)
	return nil
}

// onProcessor returns the start of a command that runs on the processor of the run's lane alone.
func (r *run) onProcessor() []string {
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed) // it cannot fail for this process
	var processors []int
	for processor := 0; len(processors) < allowed.Count(); processor++ {
		if allowed.IsSet(processor) {
			processors = append(processors, processor)
		}
	}
	return []string{"taskset", "--cpu-list", strconv.Itoa(processors[r.lane%len(processors)])}
}

func pin(r *run) { r.wrapper = r.onProcessor() }

// starve fills the run's processor with busy loops. Each has a session of its own, since Linux shares by session.
func starve(r *run) error {
	command := append(r.onProcessor(), "sh", "-c", "while :; do :; done")
	for range 2 + r.random.IntN(40) {
		hog := exec.Command(command[0], command[1:]...)
		hog.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGKILL}
		if err := hog.Start(); err != nil {
			return err
		}
		defer func() { _, _ = hog.Process.Kill(), hog.Wait() }()
	}
	r.last()
	return nil
}

// mountSmallDisk puts the guest's files on a disk of the run's own and, in half of the runs, the evidence too.
func mountSmallDisk(r *run) {
	r.wrapper = []string{"unshare", "--map-root-user", "--mount", "sh", "-ec", `mount -t tmpfs -o size=100m tmpfs disk; exec "$@"`, "sh"}
	if r.random.IntN(2) == 0 {
		r.out = "disk/out"
	}
}

func fillDisk(r *run) error {
	filler, err := os.Create(r.path("disk/filler"))
	if err != nil {
		return nil // the run has just ended, and its disk with it
	}
	defer filler.Close()
	var disk unix.Statfs_t
	if err := unix.Fstatfs(int(filler.Fd()), &disk); err != nil || disk.Type != unix.TMPFS_MAGIC {
		return errors.Join(err, errors.New("this is not the run's own disk"))
	}
	for block := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(block)
	}
	r.last()
	return filler.Truncate(0)
}

func loseTraffic(r *run) error {
	homes, err := filepath.Glob(r.dir + "/disk/.cache/termarium/sandboxes/*/root/home/lab")
	for _, home := range homes {
		_ = os.WriteFile(home+"/lose", nil, 0o666) // the sandbox may have just been wiped
	}
	return err
}

// upstream is a model that answers well until it is spoilt.
type upstream struct {
	spoilt atomic.Pointer[http.HandlerFunc]
}

const (
	streamStart = `data: {"type":"message_start","message":{"usage":{"input_tokens":1}}}

data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Very well."}}

`
	streamEnd = `data: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}

data: {"type":"message_stop"}

`
)

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // so that the request's context ends when its sender leaves
	w.Header().Set("Content-Type", "text/event-stream")
	if spoilt := u.spoilt.Load(); spoilt != nil {
		(*spoilt)(w, r)
		return
	}
	fmt.Fprint(w, streamStart+streamEnd)
}

func spoilModel(how func(*run) http.HandlerFunc) func(*run) error {
	return func(r *run) error {
		r.model.spoilt.Store(new(how(r)))
		return nil
	}
}

// slow answers after up to five seconds. In half of the runs it sends keep-alives until then.
func slow(r *run) http.HandlerFunc {
	const tick = 100 * time.Millisecond
	ticks, pings := 1+r.random.IntN(50), r.random.IntN(2) == 0
	return func(w http.ResponseWriter, request *http.Request) {
		for range ticks {
			if pings {
				fmt.Fprint(w, "data: {\"type\":\"ping\"}\n\n")
				_ = http.NewResponseController(w).Flush() // a sender that has left ends the context
			}
			select {
			case <-request.Context().Done():
				return
			case <-time.After(tick):
			}
		}
		fmt.Fprint(w, streamStart+streamEnd)
	}
}

func failing(r *run) http.HandlerFunc {
	status := []int{http.StatusInternalServerError, http.StatusServiceUnavailable, 529}[r.random.IntN(3)]
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "overloaded", status) }
}

// cutOff sends half a reply, and then ends the stream in order or drops the connection.
func cutOff(r *run) http.HandlerFunc {
	drop := r.random.IntN(2) == 0
	return func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, streamStart)
		if drop && http.NewResponseController(w).Flush() == nil {
			panic(http.ErrAbortHandler)
		}
	}
}
