package clients

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// maxPrompt is the longest prompt in bytes.
const maxPrompt = 1 << 20

// Typing says how text reaches a client's composer.
type Typing struct {
	Gap        time.Duration `yaml:"gap" doc:"The pause between the confirmed text and Enter, which a client may else take for part of a paste (default 150ms)."`
	Pace       time.Duration `yaml:"pace" doc:"The least time between keys where text is not pasted (default 10ms)."`
	Paste      bool          `yaml:"paste" doc:"Use bracketed paste whenever the client has turned it on (default true)."`
	EnterAgain bool          `yaml:"enter_again" doc:"Press Enter once more if the client redraws but keeps the prompt. Only for one that trims a final line end."`
	Newline    []Key         `yaml:"newline" doc:"Keys that add a line end to the composer, where text is not pasted."`
	Clear      []Key         `yaml:"clear" doc:"Keys that empty the composer (default ctrl+u). Backspace removes what they leave."`
	Folds      []Regexp      `yaml:"folds" doc:"Placeholders for a long paste. The groups chars, lines and breaks are checked against the prompt."`
	Pieces     *Pieces       `yaml:"pieces" doc:"Paste a prompt in pieces that are too small to be folded."`
	Special    []Special     `yaml:"special" doc:"Text that the client does not pass on as it is. A prompt that holds it is refused, unless it is meant."`
	Usual      bool          `yaml:"usual_special" doc:"Also take a leading ! or /, a trailing \\ or @word, and a tab as special (default true)."`
}

// Pieces are the limits under which a client shows a paste as text.
type Pieces struct {
	Chars  int `yaml:"chars,required" doc:"The most characters in one paste."`
	Breaks int `yaml:"breaks,required" doc:"The most line ends in one paste."`
	UpTo   int `yaml:"up_to" doc:"A prompt of more characters than this is pasted whole."`
}

// Validate implements the check that yamlfile makes after reading.
func (p *Pieces) Validate() error {
	if p.Chars < 1 || p.Breaks < 1 || p.UpTo < 0 {
		return errors.New("chars, breaks and up_to must be 1 or more")
	}
	return nil
}

// Special is a kind of text that a client acts on or alters.
type Special struct {
	Match Regexp `yaml:"match,required" doc:"Matches the prompt; \\A is its start and \\z its end."`
	Why   string `yaml:"why,required" doc:"What the client does with it."`
}

var defaultTyping = Typing{
	Gap:   150 * time.Millisecond,
	Pace:  10 * time.Millisecond,
	Paste: true,
	Clear: []Key{"ctrl+u"},
	Folds: []Regexp{
		mustRegexp(`\[Pasted [^\]\n]*?\b(?P<lines>(?P<breaks>\d[\d,]*)) lines?\]`),
		mustRegexp(`\[Pasted [^\]\n]*?\b(?P<chars>\d[\d,]*) char(acter)?s?\]( #\d+)?`),
		mustRegexp(`\[Pasted [Tt]ext #\d+\]`),
	},
	Usual: true,
}

var usualSpecial = []Special{
	{mustRegexp(`\A\s*!`), "a leading ! runs a shell command"},
	{mustRegexp(`\A\s*/`), "a leading / starts a command"},
	{mustRegexp(`\\\z`), `a trailing \ turns Enter into a line end`},
	{mustRegexp(`(\A|\s)@\S*\z`), "a trailing @word opens a list of files, which takes the Enter"},
	{mustRegexp(`\t`), "a tab completes a word or becomes spaces"},
}

// SetDefaults sets what suits an unknown client.
func (t *Typing) SetDefaults() { *t = defaultTyping }

// TypingRules returns the profile's typing keys, with defaults for those that it leaves out.
func (t *Terminal) TypingRules() Typing {
	if t.Typing == nil {
		return defaultTyping
	}
	return *t.Typing
}

// PromptText returns text as it is typed: with LF for CRLF, and without its final line ends.
func PromptText(text string) string {
	return strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

// CheckPrompt says why a prompt would not reach the model as written. With meant, the client's special text is allowed.
func (p *Profile) CheckPrompt(text string, meant bool) error {
	text = PromptText(text)
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New("the prompt is empty")
	case len(text) > maxPrompt:
		return fmt.Errorf("the prompt has %d bytes, and the limit is %d; put the text in a file", len(text), maxPrompt)
	}
	if err := checkControls(text); err != nil || meant {
		return err
	}
	rules := p.TypingRules()
	if rules.Usual {
		rules.Special = slices.Concat(rules.Special, usualSpecial)
	}
	for _, special := range rules.Special {
		if special.Match.Matches(text) {
			return fmt.Errorf("%s may not pass this prompt on as it is: %s; reword it, or say `meant: true` in the step", p.Name, special.Why)
		}
	}
	return nil
}

func checkControls(text string) error {
	if !utf8.ValidString(text) {
		return errors.New("the text is not valid UTF-8")
	}
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return fmt.Errorf("the text holds the control character %U, which a terminal takes for a key", r)
		}
	}
	return nil
}
