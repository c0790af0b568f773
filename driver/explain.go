package driver

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/driver/internal/reading"
	"termarium/driver/screen"
)

// Explanation is the decision on one screen, with its grounds. Rows count from 1.
type Explanation struct {
	State      string            `json:"state"`          // ready, busy, dialog or unknown
	Kind       string            `json:"kind,omitempty"` // of the dialog
	Rule       string            `json:"rule"`           // the key of the profile that decided
	Rows       []int             `json:"rows"`
	Reason     string            `json:"reason"`
	Captures   map[string]string `json:"captures,omitempty"`
	Text       string            `json:"text,omitempty"` // of the dialog
	Abridged   bool              `json:"abridged,omitempty"`
	Offered    []string          `json:"offered,omitempty"`    // the dialog's meanings that can be chosen
	Withheld   map[string]string `json:"withheld,omitempty"`   // those on the screen that cannot, each with the reason
	Unlabelled bool              `json:"unlabelled,omitempty"` // the dialog may have an option that no meaning names
	Keys       map[string]string `json:"keys,omitempty"`       // how each offered meaning would be chosen
	Composer   *string           `json:"composer,omitempty"`   // what the composer holds, if there is one
	Misses     []string          `json:"misses,omitempty"`     // the rules that match only in part, each with the part that fails
	Matches    map[string][]int  `json:"matches"`              // the rows of every rule that matched
	Lines      []string          `json:"-"`
}

// Explain reads a saved screen, or one copied from a terminal, as a session would.
func Explain(p *clients.Profile, text string) Explanation { return explain(reading.Load(p, text)) }

// ExplainRecording reads the screen that a recording shows at a second, which may be infinite.
func ExplainRecording(p *clients.Profile, name string, cast io.Reader, at float64) (Explanation, error) {
	player, err := screen.NewPlayer(name, cast)
	reader := reading.Reader{Profile: p}
	var typed strings.Builder
	unwrap := strings.NewReplacer(pasteStart, "", pasteEnd, "")
	for err == nil {
		var e screen.Event
		if e, err = player.NextUntil(at); err != nil || e.Kind != screen.Input {
			continue
		}
		if input := unwrap.Replace(e.Data); input == "\r" {
			reader.Typing(typed.String())
			typed.Reset()
			if v := reader.Read(player.Frame()); v.Dialog != nil {
				reader.Answered(v)
			}
		} else if !strings.HasPrefix(input, "\x1b") {
			typed.WriteString(input)
		}
	}
	if !errors.Is(err, io.EOF) {
		return Explanation{}, err
	}
	reader.Typing(typed.String())
	return explain(reader.Read(player.Frame())), nil
}

func explain(v *reading.View) Explanation {
	e := Explanation{State: v.State, Rule: "none", Rows: []int{}, Reason: v.Reason, Matches: map[string][]int{}, Lines: v.Drawn.Lines()}
	e.Misses = v.Misses()
	if v.Composer >= 0 && v.Dialog == nil {
		e.Composer = new(v.Held())
	}
	add := func(rows []int, m reading.Match) []int {
		for y := m.First; y <= m.Last; y++ {
			rows = append(rows, y+1)
		}
		slices.Sort(rows)
		return slices.Compact(rows)
	}
	for _, m := range v.Decisive {
		e.Rule, e.Rows = v.Decisive[0].Rule, add(e.Rows, m)
	}
	for _, m := range append(v.Matches(), v.Decisive...) {
		e.Matches[m.Rule] = add(e.Matches[m.Rule], m)
	}
	if d := v.Dialog; d != nil {
		e.Kind, e.Captures, e.Offered = d.Kind, maps.Clone(d.Captures), d.Offered()
		shown := v.Content()
		e.Text, e.Abridged = shown.Text, shown.Abridged
		maps.Copy(e.Captures, shown.Details)
		e.Withheld, e.Unlabelled = withheld(d), !d.KnowsEveryOption()
		e.Keys = map[string]string{}
		for _, meaning := range e.Offered {
			e.Keys[meaning] = keysFor(d, meaning)
		}
	}
	return e
}

// keysFor describes the keys that would choose a meaning which a dialog offers.
func keysFor(d *reading.Dialog, meaning string) string {
	c, _ := choose(d, []string{meaning})
	var keys []string
	switch {
	case c.option.Type != "":
		keys = []string{fmt.Sprintf("type %q", c.option.Type), "enter"}
	case len(c.option.Keys) > 0:
		for _, key := range c.option.Keys {
			keys = append(keys, string(key))
		}
	default:
		steps := max(c.row-d.Selected, d.Selected-c.row)
		keys = append(slices.Repeat([]string{string(arrowTowards(d, c.row))}, steps), "enter")
	}
	if c.option.Confirm != nil {
		keys = append(keys, "then its confirmation")
	}
	return strings.Join(keys, ", ")
}

func withheld(d *reading.Dialog) map[string]string {
	obstacles := map[string]string{}
	for _, meaning := range d.Options.Keys() {
		if obstacle := d.Obstacle(meaning); obstacle != "" {
			obstacles[meaning] = obstacle
		}
	}
	return obstacles
}

// ScreenCheck is the result of reading one saved screen.
type ScreenCheck struct {
	File string
	Err  error // nil if the screen reads as its name says
}

// CheckScreens reads each screen in a folder, and compares the decision with its name: STATE--anything.txt, or
// dialog-KIND--anything.txt. In place of a state, notice-NAME, error or quota says that this cue matches.
func CheckScreens(p *clients.Profile, folder fs.FS) ([]ScreenCheck, error) {
	files, err := fs.Glob(folder, "*.txt")
	if err != nil {
		return nil, err
	}
	var checks []ScreenCheck
	for _, file := range files {
		text, err := fs.ReadFile(folder, file)
		if err != nil {
			return nil, err
		}
		want, _, _ := strings.Cut(strings.TrimSuffix(file, path.Ext(file)), "--")
		checks = append(checks, ScreenCheck{file, Explain(p, string(text)).check(want)})
	}
	return checks, nil
}

func (e Explanation) check(want string) error {
	got := strings.TrimSuffix(e.State+"-"+e.Kind, "-")
	switch state, name, _ := strings.Cut(want, "-"); state {
	case "notice", "error", "quota":
		rule := "screen." + state
		if state == "notice" {
			rule = "notice " + name
		}
		if e.Matches[rule] == nil {
			return fmt.Errorf("%s does not match", rule)
		}
	case reading.Ready, reading.Busy, reading.Asking, reading.Unknown:
		if want != got && want != e.State {
			return fmt.Errorf("it reads as %s: %s", got, e.Reason)
		}
		if len(e.Offered) == 0 && len(e.Withheld) > 0 {
			meaning := slices.Min(slices.Collect(maps.Keys(e.Withheld)))
			return fmt.Errorf("no option can be chosen; for %s, %s", meaning, e.Withheld[meaning])
		}
		if e.State == reading.Asking && len(e.Offered) == 0 {
			return errors.New("no option's label matches")
		}
	default:
		return errors.New("the name must start with ready, busy, unknown, dialog-KIND, notice-NAME, error or quota, and then --")
	}
	return nil
}
