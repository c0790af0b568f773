package clients

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"termarium/clients/yamlfile"
)

// Recording holds the keys of a profile that say how the client's logs become records.
type Recording struct {
	Records yamlfile.Map[LogSource] `yaml:"records" doc:"The client's logs, by a name that rules use. Their files must be among those of logs."`
}

// LogSource says how one kind of log becomes timed records with fields.
type LogSource struct {
	Pos     yamlfile.Pos
	Files   []string `yaml:"files,required" doc:"Its files, as globs."`
	Format  string   `yaml:"format,required" enum:"jsonl,json,text,sqlite" doc:"How the files are written."`
	Rotates bool     `yaml:"rotates" doc:"The client deletes or overwrites these files as it goes, so they are copied during the run."`
	Gaps    bool     `yaml:"gaps" doc:"The client drops some of its records, so a silence between two of them proves nothing."`

	List      string               `yaml:"list" doc:"For json: the top-level key that holds the list of records. Without it the file is a list, or one record."`
	Line      *yamlfile.At[string] `yaml:"line" doc:"For text: the pattern of a record's line. Its named groups become fields."`
	Multiline bool                 `yaml:"multiline" doc:"For text: a line that does not match continues the record before it."`
	Query     string               `yaml:"query" doc:"For sqlite: a SELECT. Each row is a record."`
	JSON      []string             `yaml:"json" doc:"Fields whose text is JSON, to be read as such."`

	Time       yamlfile.At[string]               `yaml:"time,required" doc:"An expression that gives a record's time: RFC 3339 text, or a number since 1970. It may use modified and previous."`
	Resolution time.Duration                     `yaml:"resolution" doc:"By how much a time may be too early, since its last digits are cut off. 1ms unless given."`
	Names      yamlfile.Map[yamlfile.At[string]] `yaml:"names" doc:"Conditions under which a record names a server's start, a tool list or a definition: start, list, definition."`
}

// LogTopics are what the inventory of logs looks for.
var LogTopics = []string{"start", "list", "definition"}

// SetDefaults implements yamlfile's hook.
func (s *LogSource) SetDefaults() { s.Resolution = time.Millisecond }

// Validate implements yamlfile's hook. The expressions are left to their evaluator.
func (s *LogSource) Validate() error {
	var errs yamlfile.Errors
	for _, glob := range s.Files {
		if !doublestar.ValidatePattern(glob) || !strings.HasPrefix(glob, "~/") && !strings.HasPrefix(glob, "/") {
			errs.Addf(s.Pos, "%q is not a valid pattern that starts with ~/ or /", glob)
		}
	}
	for format, used := range map[string]bool{"json": s.List != "", "text": s.Line != nil || s.Multiline, "sqlite": s.Query != ""} {
		if used && format != s.Format {
			errs.Add(s.Pos, fmt.Errorf("a key for the format %s is set, but the format is %s", format, s.Format))
		}
	}
	switch {
	case s.Format == "text" && s.Line == nil:
		errs.Add(s.Pos, errors.New("the format text needs line, the pattern of a record"))
	case s.Format == "sqlite" && s.Query == "":
		errs.Add(s.Pos, errors.New("the format sqlite needs a query"))
	case strings.Contains(strings.TrimRight(s.Query, "; \n"), ";"):
		errs.Add(s.Pos, errors.New("the query must be one SELECT, with no semicolon inside it; char(59) is one"))
	}
	for _, topic := range s.Names {
		if !slices.Contains(LogTopics, topic.Key) {
			errs.Add(topic.Pos, yamlfile.Unknown("topic", topic.Key, LogTopics))
		}
	}
	return errs.Err()
}

// RotatedLogs returns the globs of the files that must be copied during a run.
func (r *Recording) RotatedLogs() (globs []string) {
	for _, source := range r.Records {
		if source.Value.Rotates {
			globs = append(globs, source.Value.Files...)
		}
	}
	return globs
}
