package clients

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"termarium/clients/yamlfile"
)

// Answers that every dialog takes.
const (
	AnswerPreselected = "preselected" // confirm the highlighted option
	AnswerStop        = "stop"        // record the dialog, and press nothing
)

// Dialog is a question with options, one of which is highlighted.
type Dialog struct {
	Kind     string               `yaml:"kind,required" doc:"trust, tool, command, edit, setup, or any word. Plans answer by kind."`
	Match    Cue                  `yaml:"match,required" doc:"The question. Named groups become fields of the dialog event."`
	Selected Cue                  `yaml:"selected,required" doc:"The marker on the highlighted option's row."`
	Options  yamlfile.Map[Option] `yaml:"options,required" doc:"The label of each meaning, such as once, session, always or deny."`
	Titled   []string             `yaml:"titled" doc:"Groups that the client shows as a title. Read File is recorded as read_file."`
	Default  string               `yaml:"default" doc:"The meaning to choose when the plan says nothing of this kind; for first-run set-up."`
	Settle   time.Duration        `yaml:"settle" doc:"How long the dialog must stay before it is answered (default 400ms)."`

	Top      Regexp   `yaml:"top" doc:"The dialog's first row, where that is above the question. The event's text starts there."`
	Details  Regexp   `yaml:"details" doc:"A pattern in the dialog's rows whose groups, such as command or path, become fields of the event. They may span rows."`
	JSON     []string `yaml:"json" doc:"Groups of details that the client shows as a JSON string."`
	Abridged Regexp   `yaml:"abridged" doc:"How the client marks a part of the dialog that it leaves out."`
}

// Option is one answer to a dialog.
type Option struct {
	Label Regexp `yaml:"label,required,short" doc:"Matches exactly one option row, without its marker or number."`
	Keys  []Key  `yaml:"keys" doc:"Hot keys that choose it. Without them the highlight is moved there, and Enter pressed."`
}

// eventFields are the names that a dialog event has of its own.
var eventFields = []string{"seq", "time", "elapsed", "phase", "type", "kind", "answer", "abridged"}

var word = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

// checkWord refuses a name that a plan's answers and conditions could easily spell in another way.
func checkWord(what, name string) error {
	if !word.MatchString(name) {
		return fmt.Errorf("the %s %q must be one word of a-z, 0-9, - and _", what, name)
	}
	return nil
}

// SetDefaults implements the hook that yamlfile calls before reading.
func (d *Dialog) SetDefaults() { d.Settle = 400 * time.Millisecond }

// Validate implements the check that yamlfile makes after reading.
func (d *Dialog) Validate() error {
	for _, name := range slices.Concat(d.Match.Match.Groups(), d.Details.Groups()) {
		if slices.Contains(eventFields, name) {
			return fmt.Errorf("the group name %q is a field of every dialog event; choose another", name)
		}
	}
	if err := checkWord("kind", d.Kind); err != nil {
		return err
	}
	for _, name := range d.Titled {
		if d.Match.Match.re.SubexpIndex(name) < 0 {
			return fmt.Errorf("titled names %q, which is no group of match", name)
		}
	}
	for _, name := range d.JSON {
		if !slices.Contains(d.Details.Groups(), name) {
			return fmt.Errorf("json names %q, which is no group of details", name)
		}
	}
	if len(d.Options) == 0 {
		return errors.New("a dialog needs at least one option")
	}
	for _, option := range d.Options {
		if err := checkWord("meaning", option.Key); err != nil {
			return option.Pos.Errorf("%v", err)
		}
		if option.Key == AnswerPreselected || option.Key == AnswerStop {
			return option.Pos.Errorf("every dialog takes the answer %q, so an option cannot have that name", option.Key)
		}
	}
	if meanings := append(d.Options.Keys(), AnswerPreselected); d.Default != "" && !slices.Contains(meanings, d.Default) {
		return yamlfile.Unknown("default", d.Default, meanings)
	}
	return nil
}

// DialogKinds returns the kinds of the profile's dialogs, sorted.
func (t *Terminal) DialogKinds() []string {
	var kinds []string
	for _, d := range t.Dialogs {
		kinds = append(kinds, d.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// Meanings returns the answers that dialogs of a kind take, sorted.
func (t *Terminal) Meanings(kind string) []string {
	meanings := []string{AnswerPreselected, AnswerStop}
	for _, d := range t.Dialogs {
		if d.Kind == kind {
			meanings = append(meanings, d.Options.Keys()...)
		}
	}
	slices.Sort(meanings)
	return slices.Compact(meanings)
}
