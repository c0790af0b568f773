package records

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"termarium/clients"
	"termarium/evidence"
	"termarium/evidence/analysis/internal/formula"
	"termarium/plans"
)

// Input says what to read.
type Input struct {
	Attempt  *evidence.Sealed
	Profile  *clients.Profile
	Spec     *plans.Spec
	Exported bool     // the campaign is an export, which may lack files
	Only     []string // sources; nil is all
}

// Inventory says what an attempt's logs hold.
type Inventory struct {
	Sources []*Source `json:"sources"`
	Unread  []string  `json:"unread"` // collected files that belong to no source, by guest path
}

// Source returns the source of that name, or nil if the attempt has none.
func (inv *Inventory) Source(name string) *Source {
	if i := slices.IndexFunc(inv.Sources, func(s *Source) bool { return s.Name == name }); i >= 0 {
		return inv.Sources[i]
	}
	return nil
}

// Source accounts for one log in one attempt.
type Source struct {
	Name   string `json:"source"`
	Format string `json:"format"`
	Gaps   bool   `json:"gaps,omitempty"`  // it rotates or drops records, so it vouches only for the times at which it has some
	Whole  bool   `json:"whole,omitempty"` // the rig kept it from start to end, so its silence means that nothing happened
	Files  int    `json:"files"`
	Bytes  int64  `json:"bytes"`

	Records      int    `json:"records"`
	Untimed      int    `json:"untimed"` // among the records
	Torn         int    `json:"torn"`    // files that end within a record
	Unknown      int    `json:"unknown"` // entries that are no records
	FirstUnknown string `json:"first_unknown,omitempty"`

	First time.Time      `json:"first,omitzero"`
	Last  time.Time      `json:"last,omitzero"`
	Names map[string]int `json:"names"`          // records by topic; a topic that nothing can recognise is absent
	Lost  []string       `json:"lost,omitempty"` // why an unknown part of it is missing

	format *format
}

func (s *Source) lose(format string, args ...any) {
	s.Lost = append(s.Lost, fmt.Sprintf(format, args...))
}

// store holds the files that were collected, under their names in an attempt.
type store interface {
	Files() []string
	Open(name string) (*os.File, error)
	Path(name string) (string, error)
}

type reader struct {
	Input
	store       store
	spool       *spool
	definitions []string // the descriptions of the plan's tools, as they read within JSON
}

// Read shows visit each record of an attempt, those without a time first and then in order, and accounts for the rest.
func Read(in Input, visit func(Record) error) (*Inventory, error) {
	return read(in, in.Attempt, visit)
}

func read(in Input, from store, visit func(Record) error) (*Inventory, error) {
	formats, err := compile(in.Profile)
	if err != nil {
		return nil, err
	}
	r := &reader{Input: in, store: from, definitions: definitions(in.Spec)}
	if r.spool, err = newSpool(); err != nil {
		return nil, err
	}
	defer r.spool.close()
	files, inv := logFiles(in.Attempt.Collected, from.Files()), &Inventory{Sources: []*Source{}, Unread: []string{}}
	for _, f := range formats {
		if r.wants(f.name) {
			s, err := r.readFiles(f, files)
			if err != nil {
				return nil, err
			}
			inv.Sources = append(inv.Sources, r.withTopics(s))
		}
	}
	if err := r.readInstruments(inv); err != nil {
		return nil, err
	}
	for _, file := range files {
		if !file.isCopy && !slices.ContainsFunc(formats, func(f *format) bool { ok, _ := f.matches(file.guest); return ok }) {
			inv.Unread = append(inv.Unread, file.guest)
		}
	}
	return inv, r.spool.drain(func(record Record, text string) error {
		r.count(inv.Source(record.Source), record, text)
		return visit(record)
	})
}

func (r *reader) wants(source string) bool { return r.Only == nil || slices.Contains(r.Only, source) }

const definitionTopic = "definition"

func definitions(spec *plans.Spec) (texts []string) {
	const shortest = 12 // a shorter description could be there by chance
	for _, server := range spec.Servers {
		for _, revision := range server.Value.Revisions {
			for _, tool := range revision.Value {
				// The longest stretch that no level of JSON or Go quoting changes.
				parts := strings.FieldsFunc(tool.Description, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"'\/<>&`, r) })
				if longest := slices.MaxFunc(append(parts, ""), func(a, b string) int { return len(a) - len(b) }); len(longest) >= shortest {
					texts = append(texts, longest)
				}
			}
		}
	}
	return texts
}

func (r *reader) withTopics(s *Source) *Source {
	s.Names = map[string]int{}
	for topic := range s.format.names {
		s.Names[topic] = 0
	}
	if r.definitions != nil {
		s.Names[definitionTopic] = 0
	}
	return s
}

func (r *reader) count(s *Source, record Record, text string) {
	s.Records++
	if s.Last = record.Time; record.Time.IsZero() {
		s.Untimed++
	} else if s.First.IsZero() {
		s.First = record.Time
	}
	for _, topic := range clients.LogTopics {
		if _, known := s.Names[topic]; !known {
			continue
		}
		names := topic == definitionTopic && slices.ContainsFunc(r.definitions, func(d string) bool { return strings.Contains(text, d) })
		if f := s.format.names[topic]; f != nil && !names {
			var err error
			if names, err = f.Holds(topicVars(formula.Object(record.Fields), text)); err != nil {
				(&fileSink{source: s, file: logFile{name: record.File}}).unknown(record.Number, err)
			}
		}
		if names {
			s.Names[topic]++
		}
	}
}
