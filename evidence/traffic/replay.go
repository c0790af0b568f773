package traffic

import (
	"errors"
	"maps"
	"os"
	"slices"

	"termarium/evidence/event"
)

// Replay turns stored records, of any number of connections, into the events that they were at the time.
type Replay struct {
	Catalog Catalog
	Emit    func(event.Event)

	open map[string]*Narrator
	last Record
	seq  int
}

// Take reads the next record.
func (p *Replay) Take(r Record) {
	p.last = r
	n := p.open[r.Connection]
	if n == nil {
		if p.open == nil {
			p.open = map[string]*Narrator{}
		}
		n = &Narrator{Catalog: &p.Catalog, PID: r.PID, Emit: p.emit}
		p.open[r.Connection] = n
		p.emit(event.MCPStart{MCP: event.MCP{Server: r.Server, Connection: r.Connection, PID: r.PID, Revision: r.Revision}})
	}
	n.Tell(r)
	if r.Kind == Exit {
		n.End()
		delete(p.open, r.Connection)
		p.emit(event.MCPExit{MCP: n.at})
	}
}

// End settles the calls of connections that never ended, as when their tap was killed.
func (p *Replay) End() {
	for _, id := range slices.Sorted(maps.Keys(p.open)) {
		p.open[id].End()
	}
	clear(p.open)
}

func (p *Replay) emit(body event.Body) {
	p.seq++
	p.Emit(event.Event{Seq: p.seq, Time: p.last.Time, Type: body.Type(), Body: body})
}

// ErrNotALog is the error for a file that has lines, but no record among them.
var ErrNotALog = errors.New("not a traffic log: no line is a record that `termarium tap` writes")

// ScanFile is Scan for a file. It returns the numbers of the lines that are not records.
func ScanFile(path string, take func(Record)) (damaged []int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	records := 0
	err = Scan(file, func(r Record) { records++; take(r) }, func(line int) { damaged = append(damaged, line) })
	if err == nil && records == 0 && len(damaged) > 0 {
		err = ErrNotALog
	}
	if err != nil {
		return nil, err
	}
	return damaged, nil
}
