package records

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"termarium/evidence"
	"termarium/evidence/analysis/internal/formula"
)

const guestHome = "/home/lab"

// logFile is a collected file, or a copy of one that was taken during the run.
type logFile struct {
	name     string // in the attempt
	guest    string
	modified time.Time // on the guest's clock
	isCopy   bool
}

var collectedName = regexp.MustCompile(`(?s)^(files|rotated/\d+)(/.+)$`)

func guestPath(p string) string {
	if rest, ok := strings.CutPrefix(p, "~"); ok {
		return guestHome + rest
	}
	return path.Join("/", p)
}

func logFiles(collected []evidence.Source, names []string) (files []logFile) {
	listed := map[string]evidence.Source{}
	for _, c := range collected {
		listed[cmp.Or(c.Copy, evidence.FilesDir+guestPath(c.Path))] = c
	}
	for _, name := range names {
		c, isListed := listed[name]
		f := logFile{name, guestPath(c.Path), c.Modified, strings.HasPrefix(name, "rotated/")}
		if match := collectedName.FindStringSubmatch(name); !isListed && match == nil {
			continue
		} else if !isListed {
			f.guest = match[2]
		}
		files = append(files, f)
	}
	return files
}

// matches reports whether a guest's file is one of the source's, and whether it is only a database's sidecar.
func (f *format) matches(guest string) (ok, sidecar bool) {
	for _, suffix := range sidecars {
		if base, cut := strings.CutSuffix(guest, suffix); cut && f.Format == "sqlite" {
			guest, sidecar = base, true
		}
	}
	return slices.ContainsFunc(f.Files, func(glob string) bool { return doublestar.MatchUnvalidated(guestPath(glob), guest) }), sidecar
}

// mayHaveLost reports whether something that was not collected whole could have held the source's records.
func (f *format) mayHaveLost(c evidence.Source) bool {
	if !slices.Contains([]string{"truncated", "skipped", "failed"}, c.State) {
		return false
	}
	lost := guestPath(c.Path)
	if c.Path == "" {
		lost, _ = doublestar.SplitPattern(guestPath(c.Pattern))
	}
	own, _ := f.matches(lost)
	return own || slices.ContainsFunc(f.Files, func(glob string) bool {
		base, _ := doublestar.SplitPattern(guestPath(glob))
		return strings.HasPrefix(base+"/", lost+"/") || c.State == "failed" && strings.HasPrefix(lost, base+"/")
	})
}

// readFiles spools the records of one of the profile's sources.
func (r *reader) readFiles(f *format, files []logFile) (*Source, error) {
	s := &Source{Name: f.name, Format: f.Format, Gaps: f.Rotates || f.Gaps, format: f}
	for _, c := range r.Attempt.Collected {
		if f.mayHaveLost(c) {
			s.lose("%s: %s", cmp.Or(c.Path, c.Pattern), c.State)
		}
	}
	seen := map[string]bool{}
	for _, file := range files {
		ok, sidecar := f.matches(file.guest)
		if !ok {
			continue
		}
		err := r.readFile(&fileSink{reader: r, source: s, file: file}, sidecar, seen)
		if fault, ok := errors.AsType[unreadable](err); ok {
			s.lose("%s: %v", file.name, fault)
		} else if errors.Is(err, fs.ErrNotExist) && r.Exported {
			s.lose("%s: left out of the export", file.name)
		} else if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (r *reader) readFile(out *fileSink, sidecar bool, seen map[string]bool) error {
	s, f := out.source, out.source.format
	in, err := r.store.Open(out.file.name)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	if f.Rotates && f.Format != "sqlite" { // the same file may have been copied under several names
		sum := sha256.New()
		if _, err := io.Copy(sum, io.NewSectionReader(in, 0, info.Size())); err != nil {
			return err
		}
		identity := fmt.Sprintf("%x %d", sum.Sum(nil), out.file.modified.UnixNano())
		if seen[identity] {
			return nil
		}
		seen[identity] = true
	}
	s.Files, s.Bytes = s.Files+1, s.Bytes+info.Size()
	switch {
	case sidecar:
		return nil
	case f.Format == "sqlite":
		return f.parseSQLite(r.store, out.file.name, out)
	case f.Format == "json":
		return f.parseJSON(in, out)
	case f.Format == "text":
		return f.parseText(in, out)
	}
	return parseJSONLines(in, out)
}

// fileSink gives one file's records their times, and spools them.
type fileSink struct {
	*reader
	source   *Source
	file     logFile
	previous time.Time
}

func (s *fileSink) record(number int, fields formula.Object) error {
	f := s.source.format
	for _, name := range f.JSON {
		if text, ok := fields[name].(string); ok {
			if value, err := formula.DecodeJSON([]byte(text)); err == nil {
				fields[name] = value
			}
		}
	}
	answer, err := f.time.Eval(timeVars(fields, nanoseconds(s.file.modified), nanoseconds(s.previous)))
	if err != nil {
		s.unknown(number, err)
		return nil
	}
	r := Record{Source: f.name, File: s.file.name, Number: number, Fields: fields}
	if at := parseTime(answer.Value); !at.IsZero() {
		s.previous, r.Time = at, s.Attempt.Clock.OnHost(at)
	}
	return s.spool.add(r, f.Rotates)
}

func nanoseconds(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return int(t.UnixNano())
}

func (s *fileSink) unknown(number int, why error) {
	if s.source.Unknown++; s.source.FirstUnknown == "" {
		s.source.FirstUnknown = fmt.Sprintf("%s:%d: %v", s.file.name, number, why)
	}
}

func (s *fileSink) torn() { s.source.Torn++ }
