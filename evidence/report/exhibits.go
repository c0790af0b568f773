package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
)

const (
	exhibitLength = 64 << 10
	mostExhibits  = 50
)

// exhibit is a text that an attempt's page shows whole, beside its replay.
type exhibit struct {
	Title string `json:"title"`
	Text  string `json:"text"`
	Diff  bool   `json:"diff,omitempty"`
}

// readExhibits adds what explains a prompt that failed, the output of headless clients, and the state after the steps.
func (a *attempt) readExhibits(s *evidence.Sealed, events []event.Event) error {
	var changes []string
	for _, e := range events {
		var err error
		switch b := e.Body.(type) {
		case event.Failure:
			if b.Reason == event.PromptMangled || b.Reason == event.NotSubmitted {
				err = a.readTyping(s, b)
			}
		case event.ClientOpen:
			if b.Headless && len(a.Output) < mostExhibits {
				var text string
				text, err = readStart(s, b.Recording)
				a.Output = append(a.Output, exhibit{Title: "What the headless client printed", Text: text})
			}
		case event.Run:
			if e.Phase == plans.FinalPhase && len(a.Ending) < mostExhibits {
				a.Ending = append(a.Ending, exhibit{Title: clip(describeRun(b), summaryLength), Text: clip("$ "+b.Command+"\n"+b.Output, exhibitLength)})
			}
		case event.FileChange:
			size := choose(b.Omitted == "", fmt.Sprintf("+%d −%d", b.Added, b.Removed), "not in the diff: "+b.Omitted)
			changes = append(changes, fmt.Sprintf("%s %s (%s)", b.Change, b.Path, size))
		}
		if err != nil {
			return err
		}
	}
	if len(changes) == 0 {
		return nil
	}
	patch, err := readStart(s, evidence.PatchFile)
	a.Ending = append(a.Ending,
		exhibit{Title: "Changed files", Text: clip(strings.Join(changes, "\n"), exhibitLength)},
		exhibit{Title: "The workspace's diff", Text: patch, Diff: true})
	return err
}

// readTyping sets the prompt that was meant beside the screen on which it failed. By the time of the failure's event, the
// driver has cleared the composer, so the replay shows an empty one.
func (a *attempt) readTyping(s *evidence.Sealed, f event.Failure) error {
	saved, err := readStart(s, f.Screen)
	rows, _, _ := strings.Cut(saved, visible("\f")) // notes for `client explain` follow
	a.Typing = []exhibit{
		{Title: "The prompt that was meant", Text: clip(cmp.Or(f.Prompt, "The attempt does not record it. It is in the plan."), exhibitLength)},
		{Title: "The screen on which it failed", Text: strings.Trim(rows, " \n")},
	}
	return err
}

// readStart returns the start of one of an attempt's files, or nothing if it has no such file.
func readStart(s *evidence.Sealed, name string) (string, error) {
	f, err := s.Stream(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, exhibitLength+1))
	return clip(strings.ReplaceAll(string(data), "\r\n", "\n"), exhibitLength), err
}
