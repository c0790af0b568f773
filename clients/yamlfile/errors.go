package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"
)

// Pos is a place in a file. A struct field of this type is set to where the struct was written.
type Pos struct {
	File string
	Line int
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf returns an error at this place.
func (p Pos) Errorf(format string, args ...any) error {
	return Errors{{p, fmt.Sprintf(format, args...)}}
}

// Error is one fault in a file.
type Error struct {
	Pos     Pos
	Message string
}

// Errors holds all the faults that were found, to be shown at once.
type Errors []Error

const maxShown = 50

func (e Errors) Error() string {
	var lines []string
	for _, one := range e[:min(len(e), maxShown)] {
		lines = append(lines, one.Pos.String()+": "+one.Message)
	}
	if len(e) > maxShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(e)-maxShown))
	}
	return strings.Join(lines, "\n")
}

// BadInput marks the faults as the user's to mend.
func (Errors) BadInput() bool { return true }

// Add appends err, if it is not nil. An error with no place of its own is put at pos.
func (e *Errors) Add(pos Pos, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			e.Add(pos, one)
		}
	} else if placed, ok := errors.AsType[Errors](err); ok {
		*e = append(*e, placed...)
	} else if err != nil {
		*e = append(*e, Error{pos, err.Error()})
	}
}

// Addf appends a fault at pos.
func (e *Errors) Addf(pos Pos, format string, args ...any) { e.Add(pos, pos.Errorf(format, args...)) }

// Has reports whether a fault is known at pos.
func (e Errors) Has(pos Pos) bool {
	return slices.ContainsFunc(e, func(one Error) bool { return one.Pos == pos })
}

// Err returns the faults in file order, each once, or nil if there are none.
func (e Errors) Err() error {
	if len(e) == 0 {
		return nil
	}
	return Errors(slices.Compact(slices.SortedFunc(slices.Values(e), func(a, b Error) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Message, b.Message))
	})))
}

// Unknown returns the error for a name that is not among the known ones, with the nearest or, failing that, the list.
func Unknown(what, name string, known []string) error {
	const longest, listed = 80, 30
	if len(name) > longest {
		return fmt.Errorf("unknown %s %q…", what, name[:longest])
	}
	best, distance := "", max(2, len(name)/3)+1
	for _, k := range known[:min(len(known), 10*listed)] {
		if len(k) > 2*longest {
			continue
		}
		if d := edlib.OSADamerauLevenshteinDistance(strings.ToLower(name), strings.ToLower(k)); d < distance && d < len(k) {
			best, distance = k, d
		}
	}
	switch {
	case best != "":
		return fmt.Errorf("unknown %s %q (did you mean %q?)", what, name, best)
	case len(known) == 0 || len(known) > listed:
		return fmt.Errorf("unknown %s %q", what, name)
	}
	return fmt.Errorf("unknown %s %q (known: %s)", what, name, strings.Join(known, ", "))
}
