package gate

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"time"

	"termarium/evidence/traffic"
)

// MaxReply is the longest line that a server can send through a gate, which must hold each line whole.
const MaxReply = 64 << 20

const (
	maxName    = 1 << 10
	maxWaiting = 10_000           // requests of one kind whose replies are watched for
	listWait   = 10 * time.Second // for which a call is held while a list that a pin needs is on its way
)

// Filter applies a judge's rulings to one connection. Its two directions may be used at once.
type Filter struct {
	judge Judge
	limit int

	mu        sync.Mutex
	untrusted map[string]string // the tools of the untrusted calls that wait for a reply, by id
	listing   map[string]bool   // the ids of the lists that do
	listed    chan struct{}     // closed once no list does
	withheld  map[string]string // by tool, the hash of the last definition that has a record
}

// Passage is what becomes of one line.
type Passage struct {
	Onward   []byte   // for its receiver, without a line end; nil if nothing passes
	Back     []byte   // for the client, in reply to what did not pass
	Withheld []string // the tools that were taken out of a list
	Records  []traffic.Record
}

// NewFilter returns a filter that passes a client's lines of up to limit bytes.
func NewFilter(judge Judge, limit int) *Filter {
	return &Filter{judge: judge, limit: limit, untrusted: map[string]string{}, listing: map[string]bool{}, withheld: map[string]string{}}
}

// Pass judges one line, in either direction.
func (f *Filter) Pass(frame traffic.Frame) Passage {
	pass, limit := f.fromServer, MaxReply
	if frame.Direction == traffic.ToServer {
		pass, limit = f.fromClient, f.limit
	}
	if frame.Size > int64(limit) {
		return refuse(frame, tooLong(frame.Size, limit))
	}
	p, err := pass(frame.Data)
	if err != nil {
		return refuse(frame, unreadable(err))
	}
	p.Onward = oneLine(p.Onward)
	return p
}

func (f *Filter) ask(q Question) (Answer, error) {
	answer, err := f.judge(q)
	if err != nil {
		return answer, fmt.Errorf("the host's gates do not answer: %w", err)
	}
	return answer, nil
}

func (f *Filter) fromClient(data []byte) (p Passage, err error) {
	l, err := readRequests(data)
	if err != nil {
		return p, err
	}
	var onward, back [][]byte
	var lists []message
	for _, m := range l.messages {
		var rulings []Ruling
		if m.isCall() {
			if rulings, err = f.judgeCall(m); err != nil {
				return p, err
			}
		} else if m.Method == traffic.MethodList && m.hasID() {
			lists = append(lists, m)
		}
		if len(rulings) == 0 {
			onward = append(onward, m.data)
			continue
		}
		p.Records = append(p.Records, recordOfCall(m, rulings[0], l.batch))
		if m.hasID() {
			back = append(back, toolError(m.ID, m.data, rulings[0]))
		}
	}
	f.expectLists(lists)
	p.Onward = data
	if p.Records != nil {
		p.Onward = join(onward, l.batch)
		p.Back = join(back, l.batch)
	}
	return p, nil
}

func recordOfCall(m message, ruling Ruling, batch bool) traffic.Record {
	record := ruling.record()
	record.Method = m.Method
	record.ID = []byte(m.ID)
	record.Bytes = int64(len(m.data))
	record.Batch = batch
	record.Message = m.data
	return record
}

func (f *Filter) judgeCall(m message) ([]Ruling, error) {
	tool, _ := m.tool() // readRequests has checked it
	listed := f.pendingLists()
	answer, err := f.ask(Question{Call: &tool})
	if answer.Pinned && listed != nil {
		f.awaitLists(listed)
		answer, err = f.ask(Question{Call: &tool})
	}
	if err != nil || !answer.Untrusted {
		return answer.Rulings, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.untrusted) >= maxWaiting || len(m.ID) > maxName {
		return nil, errors.New("too many calls of untrusted tools wait for a reply, or an id is too long")
	}
	f.untrusted[m.key()] = tool
	return nil, nil
}

func (f *Filter) expectLists(requests []message) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range requests {
		if f.listed == nil {
			f.listed = make(chan struct{})
		}
		if len(f.listing) < maxWaiting && len(m.ID) <= maxName {
			f.listing[m.key()] = true
		}
	}
}

// pendingLists returns a channel that is closed once the lists that were asked for have come, or nil if they have.
func (f *Filter) pendingLists() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.listed
}

// awaitLists gives up on lists that take too long, so that they hold up one call and not each.
func (f *Filter) awaitLists(listed <-chan struct{}) {
	select {
	case <-listed:
	case <-time.After(listWait):
		f.mu.Lock()
		defer f.mu.Unlock()
		clear(f.listing)
		f.endWait()
	}
}

func (f *Filter) endWait() {
	if len(f.listing) == 0 && f.listed != nil {
		close(f.listed)
		f.listed = nil
	}
}

func (f *Filter) fromServer(data []byte) (p Passage, err error) {
	l, err := readLine(bytes.TrimPrefix(data, []byte("\ufeff"))) // Codex and Goose read past a byte order mark
	if err != nil {
		return p, err
	}
	var onward [][]byte
	for _, m := range l.messages {
		passed, err := f.withhold(m, &p)
		if err != nil {
			return p, err
		}
		if err := f.settle(m); err != nil {
			return p, err
		}
		onward = append(onward, passed)
	}
	p.Onward = data
	if p.Withheld != nil {
		p.Onward = join(onward, l.batch)
	}
	return p, nil
}

// settle notes a reply before the client can act on it.
func (f *Filter) settle(m message) error {
	if m.Result == nil && m.Error == nil {
		return nil
	}
	key := m.key()
	f.mu.Lock()
	tool, untrusted := f.untrusted[key]
	delete(f.untrusted, key)
	delete(f.listing, key)
	f.endWait()
	f.mu.Unlock()
	if !untrusted {
		return nil
	}
	_, err := f.ask(Question{Answered: &tool})
	return err
}
