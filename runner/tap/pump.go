package tap

import (
	"io"
	"sync"

	"termarium/evidence/traffic"
	"termarium/runner/internal/gate"
)

// carrier takes one direction of the traffic to its receiver.
type carrier interface {
	carry(data []byte) error
	flush() // at the end of the stream
}

// drain carries one direction to its own end. It closes both ends when either fails, so that each side sees what it would
// have seen without the tap.
func drain(dst io.Closer, src io.ReadCloser, c carrier) {
	defer dst.Close()
	defer src.Close()
	defer c.flush()
	buf := make([]byte, chunk)
	for {
		n, err := src.Read(buf)
		if n > 0 && c.carry(buf[:n]) != nil || err != nil {
			return
		}
	}
}

// pump logs one direction, and passes every byte on.
type pump struct {
	dst       io.Writer
	log       *logger
	logsBytes bool

	mu     sync.Mutex
	framer traffic.Framer
}

func (p *pump) carry(data []byte) error {
	return p.forward(data, gate.Passage{}, func() error {
		_, err := p.dst.Write(data)
		return err
	})
}

// forward queues the frames in data, and the records of their passage through any gates, before it writes, so that
// a reply is never logged ahead of its request.
func (p *pump) forward(data []byte, passage gate.Passage, write func() error) error {
	// Whoever needs the outcome first does the write: the logger must not wait on a pump that waits for room in its queue.
	write = sync.OnceValue(write)
	p.mu.Lock()
	var logged <-chan struct{}
	if p.logsBytes && len(data) > 0 {
		logged = p.log.addInput(data)
	}
	for _, frame := range p.framer.Cut(data) {
		frame.Written = write
		frame.Withheld = passage.Withheld
		logged = p.log.add(frame)
	}
	for _, record := range passage.Records {
		logged = p.log.addRecord(record)
	}
	p.mu.Unlock()
	if p.log.LogFirst && logged != nil {
		p.log.await(logged)
	}
	return write()
}

func (p *pump) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, frame := range p.framer.End() {
		p.log.add(frame)
	}
}
