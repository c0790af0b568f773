package tap

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"termarium/evidence/event"
	"termarium/evidence/traffic"
)

const (
	queueBytes  = 2 * traffic.MaxList
	queueFrames = 4096
	frameCost   = queueBytes / queueFrames // the least that a frame counts for, so that the channel never fills
)

// logger reads frames and writes records off the traffic's path.
type logger struct {
	Options
	queue chan func()
	room  *semaphore.Weighted

	stalled atomic.Bool
	taken   atomic.Int64 // frames that the logger is done with
	lost    atomic.Int64

	reader   traffic.Reader
	narrator traffic.Narrator
	noted    int64 // how many of the lost the log itself accounts for
	torn     bool
}

func newLogger(o Options, pid int) *logger {
	l := &logger{Options: o, queue: make(chan func(), queueFrames+1), room: semaphore.NewWeighted(queueBytes)}
	l.reader = traffic.Reader{Server: o.Name, Connection: strings.ToLower(rand.Text()[:12]), Emit: l.write}
	l.narrator = traffic.Narrator{Catalog: o.Earlier, PID: pid, Emit: l.drift}
	started := time.Now()
	go func() {
		l.reader.Add(traffic.Record{Time: started, Kind: traffic.Start, PID: pid})
		for job := range l.queue {
			job()
		}
	}()
	return l
}

// add queues a frame. It returns a channel that is closed once the frame is logged, or nil if it is lost.
func (l *logger) add(frame traffic.Frame) <-chan struct{} {
	return l.enqueue(len(frame.Data)+len(frame.Tail), func() { l.reader.Read(frame) })
}

// addInput is add for some bytes of the server's input. Their record takes no number from the connection's messages.
func (l *logger) addInput(data []byte) <-chan struct{} {
	record := traffic.Record{Kind: traffic.Input, Connection: l.reader.Connection, Base64: slices.Clone(data)}
	return l.enqueue(len(data), func() { l.write(record) })
}

// addRecord is add for a gate's record.
func (l *logger) addRecord(record traffic.Record) <-chan struct{} {
	record.Time = time.Now()
	return l.enqueue(len(record.Message)+len(record.Text), func() { l.reader.Add(record) })
}

func (l *logger) enqueue(size int, log func()) <-chan struct{} {
	cost := int64(max(frameCost, size))
	if !l.reserve(cost) {
		l.lose("it is not taking records")
		return nil
	}
	logged := make(chan struct{})
	l.queue <- func() {
		log()
		l.noteLosses()
		l.taken.Add(1)
		l.room.Release(cost)
		close(logged)
	}
	return logged
}

// reserve waits for room in the queue for as long as the logger makes headway.
func (l *logger) reserve(cost int64) bool {
	if l.room.TryAcquire(cost) {
		l.stalled.Store(false)
		return true
	}
	for !l.stalled.Load() {
		taken := l.taken.Load()
		ctx, cancel := context.WithTimeout(context.Background(), l.Stall)
		err := l.room.Acquire(ctx, cost)
		cancel()
		if err == nil {
			return true
		}
		l.stalled.Store(l.taken.Load() == taken)
	}
	return false
}

func (l *logger) lose(cause string) {
	if l.lost.Add(1) == 1 {
		l.Warn("cannot write the log, so traffic goes on without it: " + cause)
	}
}

// noteLosses puts the gap in the log itself, once the log takes records again.
func (l *logger) noteLosses() {
	if lost := l.lost.Load(); lost > l.noted && !l.torn {
		l.reader.Add(traffic.Record{Kind: traffic.Lost, Reason: fmt.Sprintf("%d records could not be written", lost-l.noted)})
		if !l.torn {
			l.noted = lost
		}
	}
}

func (l *logger) write(r traffic.Record) {
	line, err := r.Line()
	if l.torn {
		line = append([]byte{'\n'}, line...)
	}
	if err == nil {
		_, err = l.Log.Write(line)
	}
	if l.torn = err != nil; l.torn && r.Kind != traffic.Lost {
		l.lose(err.Error())
	}
	if l.Earlier != nil && r.Method == traffic.MethodList {
		l.narrator.Tell(r)
	}
}

func (l *logger) drift(body event.Body) {
	if d, ok := body.(event.MCPDrift); ok {
		l.reader.Add(traffic.Record{Kind: traffic.Drift, Tool: d.Tool, Drift: &d})
		l.Warn(fmt.Sprintf("definition drift: tool %q %s\n%s", d.Tool, d.Change, strings.TrimSpace(d.Diff)))
	}
}

func (l *logger) close(status int) {
	done := make(chan struct{})
	l.queue <- func() {
		defer close(done)
		l.reader.Abandon(-1, "the server exited")
		l.narrator.End()
		l.noteLosses()
		l.reader.Add(traffic.Record{Kind: traffic.Exit, Status: &status})
	}
	if !l.await(done) {
		l.lose("it is not taking records")
		l.lost.Add(int64(len(l.queue)))
	}
	if lost := l.lost.Load(); lost > 0 {
		l.Warn(fmt.Sprintf("%d records were lost: the log is incomplete", lost))
	}
}

func (l *logger) await(done <-chan struct{}) bool {
	for {
		taken := l.taken.Load()
		select {
		case <-done:
			return true
		case <-time.After(l.Stall):
			if l.taken.Load() == taken {
				return false
			}
		}
	}
}

// OpenLog opens a log to append to, which other taps may share. It starts a new line after one that was cut short.
func OpenLog(path string) (*os.File, error) {
	// Opening for reading too means that a FIFO without a reader stalls the log, and not the server's start.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	last := []byte{'\n'}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		_, _ = file.ReadAt(last, info.Size()-1) // a log that fails here fails again at its first record
	}
	if last[0] != '\n' {
		_, _ = file.WriteString("\n")
	}
	return file, nil
}
