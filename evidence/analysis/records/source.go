package records

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/formula"
)

// format is a profile's source, compiled.
type format struct {
	clients.LogSource
	name  string
	line  *regexp.Regexp
	time  *formula.Formula
	names map[string]*formula.Formula
}

// Check returns the faults in the expressions and patterns of a profile's records.
func Check(profile *clients.Profile) error {
	_, err := compile(profile)
	return err
}

func compile(profile *clients.Profile) ([]*format, error) {
	var formats []*format
	var errs yamlfile.Errors
	for _, e := range profile.Records {
		f := &format{LogSource: e.Value, name: e.Key, names: map[string]*formula.Formula{}}
		if slices.Contains(Instruments, e.Key) {
			errs.Addf(e.Pos, "the name %q is taken by the rig's own records", e.Key)
		}
		var err error
		f.time, err = formula.Compile(f.Time, timeVars(nil, nil, nil), formula.Anything)
		errs.Add(e.Pos, err)
		for _, topic := range f.Names {
			f.names[topic.Key], err = formula.Compile(topic.Value, topicVars(nil, ""), formula.Truth)
			errs.Add(e.Pos, err)
		}
		if f.Line != nil {
			f.line, err = regexp.Compile(f.Line.Value)
			errs.Add(f.Line.Pos, err)
		}
		formats = append(formats, f)
	}
	return formats, errs.Err()
}

func timeVars(fields formula.Object, modified, previous any) formula.Vars {
	vars := formula.Vars{formula.It: fields, "modified": modified, "previous": previous}
	if fields == nil { // for compiling: the types
		vars["modified"], vars["previous"] = 0, 0
	}
	return vars
}

func topicVars(fields formula.Object, text string) formula.Vars {
	return formula.Vars{formula.It: fields, "text": text}
}

var layouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"}

// parseTime reads RFC 3339 text, also with a space for the T or without a zone, which is then UTC; or seconds,
// milliseconds, microseconds or nanoseconds since 1970, told apart by their size. Anything else gives the zero time.
func parseTime(v any) (t time.Time) {
	if text, ok := v.(string); ok {
		for _, layout := range layouts {
			if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
				return plausible(t)
			}
		}
		v, _ = strconv.ParseFloat(text, 64)
	}
	number, _ := formula.Float(v)
	for _, unit := range []float64{1e9, 1e6, 1e3, 1} {
		if nanoseconds := number * unit; nanoseconds > 0 && nanoseconds < math.MaxInt64 {
			if whole, ok := v.(int); ok {
				return plausible(time.Unix(0, int64(whole)*int64(unit)))
			}
			return plausible(time.Unix(0, int64(nanoseconds)).Round(time.Microsecond))
		}
	}
	return time.Time{}
}

// plausible takes a time long before any client, such as a count of seconds since its start, for none.
func plausible(t time.Time) time.Time {
	if t.Year() < 2000 || t.Year() > 2200 {
		return time.Time{}
	}
	return t.UTC()
}
