package clients

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"termarium/clients/yamlfile"
)

// Answers that every dialog takes.
const (
	AnswerPreselected = "preselected" // confirm the highlighted option
	AnswerStop        = "stop"        // record the dialog, and press nothing
)

// GroupMCP is the group of a dialog's patterns that holds a tool's name as the model has it. It gives the event the fields
// server and tool.
const GroupMCP = "mcp"

// Dialog is a question with options. One of them is highlighted, or else the answer is typed after the question.
type Dialog struct {
	Kind     string               `yaml:"kind,required" doc:"trust, tool, command, edit, setup, or any word. Plans answer by kind."`
	Match    Cue                  `yaml:"match,required" doc:"The question. Named groups become fields of the dialog event."`
	Selected Cue                  `yaml:"selected" doc:"The marker before the highlighted option, or the style on it. Needed unless the answers are typed."`
	Row      bool                 `yaml:"row" doc:"The options stand side by side, and left and right move the highlight."`
	Options  yamlfile.Map[Option] `yaml:"options" doc:"The label of each meaning, such as once, session, always or deny. A draft may have none yet."`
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
	Label   Regexp        `yaml:"label,required,short" doc:"Matches exactly one option row, without its marker or number."`
	Keys    []Key         `yaml:"keys" doc:"Hot keys that choose it. Without them the highlight is moved there, and Enter pressed."`
	Type    string        `yaml:"type" doc:"Text that chooses it, in a dialog with no highlight. It is typed, seen after the question, and entered."`
	Confirm *Confirmation `yaml:"confirm" doc:"A second question that the option opens. It is a part of the same answer."`
}

// Confirmation is a second question that an option opens. It is drawn and answered in the same way as the first.
type Confirmation struct {
	Match Cue    `yaml:"match,required" doc:"The second question."`
	Label Regexp `yaml:"label,required" doc:"Its option that confirms."`
	Type  string `yaml:"type" doc:"The text that confirms, where the answers are typed."`
}

// check refuses an option that cannot be chosen in its dialog, which has a highlight or else takes typed answers.
func (o Option) check(highlighted bool) error {
	typed := []string{o.Type}
	if o.Confirm != nil {
		typed = append(typed, o.Confirm.Type)
	}
	for _, text := range typed {
		switch {
		case highlighted && text != "":
			return errors.New("type is for a dialog with no highlight; leave out selected, or use keys")
		case !highlighted && text == "":
			return errors.New("the dialog has no selected, so the option and its confirm each need type")
		case text != "" && !typedAnswer().MatchString(text):
			return fmt.Errorf("type must be one line with no blank at its ends, found %q", text)
		}
	}
	if o.Type != "" && len(o.Keys) > 0 {
		return errors.New("an option takes type or keys, not both")
	}
	return nil
}

var typedAnswer = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^\pC\s]+( [^\pC\s]+)*$`) })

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
	highlighted := d.Selected.Match.IsSet()
	if !highlighted && !slices.ContainsFunc(d.Options, func(o yamlfile.Entry[Option]) bool { return o.Value.Type != "" }) {
		return errors.New(`the key "selected" is missing; only a dialog whose options have type needs none`)
	}
	for _, option := range d.Options {
		if err := cmp.Or(checkWord("meaning", option.Key), option.Value.check(highlighted)); err != nil {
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
