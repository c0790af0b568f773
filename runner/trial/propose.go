package trial

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"termarium/clients"
	"termarium/evidence"
	"termarium/runner/trial/internal/draft"
	"termarium/runner/trial/internal/infer"
)

// Guide tells a person what to do in a recording from which a profile is to be proposed.
const Guide = "Enter these in turn, each when the client is idle:  hello   slow   slow   shell   edit   call   (a paste of 30 lines)\n" +
	"In a dialog, press an arrow key and its opposite, then answer. End with the client's own way to quit, or Ctrl-]."

// benchWords are those of bench.yaml, and the scripted model's default answer.
var benchWords = infer.Bench{Server: "bench", Tool: "ping", File: notesFile, Command: "touch made-by-shell", Answer: "Done."}

// Proposal is what a recording gave a profile.
type Proposal struct {
	Written []string // keys that the profile now has from this recording
	Kept    []string // keys that the profile keeps as it had them
	Gaps    []string // what could not be inferred
	File    string   // holds all that was proposed
	// Screens has a check for each screen whose meaning the recording shows. Its name is the file that holds the screen.
	Screens []Check
}

// Propose infers what it can from the folder of a Record, adds it to a profile's file, and reads the recording's screens
// with the result. It changes no line that the user wrote.
func Propose(file, dir string) (Proposal, error) {
	recording, err := readRecording(dir)
	if err != nil {
		return Proposal{}, err
	}
	sections := recording.Propose()
	p := Proposal{File: filepath.Join(dir, "proposal.yaml")}
	if err := os.WriteFile(p.File, []byte(draft.Proposal(sections)), 0o644); err != nil {
		return p, err
	}
	profile, kept, err := addSections(file, sections)
	if err != nil {
		return p, fmt.Errorf("%w\nThe proposal is in %s", err, p.File)
	}
	for _, s := range sections {
		if slices.Contains(kept, s.Key) {
			p.Kept = append(p.Kept, s.Key)
			continue
		}
		p.Gaps = append(p.Gaps, s.Gaps...)
		if s.Found {
			p.Written = append(p.Written, s.Key)
		}
	}
	if profile.CheckScreen() == nil {
		p.Screens, err = saveReadings(recording.Check(profile), filepath.Join(dir, "screens"))
	}
	return p, err
}

func readRecording(dir string) (*infer.Recording, error) {
	cast, err := os.Open(filepath.Join(dir, CastName))
	if err != nil {
		return nil, err
	}
	defer cast.Close()
	log, err := os.Open(filepath.Join(dir, evidence.ModelFile))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	return infer.Read(benchWords, cast.Name(), cast, log.Name(), log)
}

// addSections leaves the file as it was, unless the result loads.
func addSections(file string, sections []infer.Section) (profile *clients.Profile, kept []string, err error) {
	before, err := clients.LoadFile(file)
	if err != nil {
		return nil, nil, err
	}
	old := before.Sources[0].Data
	merged, kept := draft.Merge(string(old), sections)
	if file, err = filepath.EvalSymlinks(file); err != nil {
		return nil, nil, err
	}
	if err := renameio.WriteFile(file, []byte(merged), 0o644); err != nil {
		return nil, nil, err
	}
	if profile, err = clients.LoadFile(file); err != nil {
		err = fmt.Errorf("%s is left as it was, since it does not load with the proposal:\n%w", file, err)
		return nil, nil, errors.Join(err, renameio.WriteFile(file, old, 0o644))
	}
	return profile, kept, nil
}

// saveReadings names each screen as `client test` wants it.
func saveReadings(readings []infer.Reading, dir string) (checks []Check, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	for _, r := range readings {
		check := Check{Name: filepath.Join(dir, fmt.Sprintf("%s--%06.2f.txt", r.Want, r.Second)), Status: Passed, Detail: r.Wrong}
		if r.Wrong != "" {
			check.Status = Failed
		}
		if err := os.WriteFile(check.Name, []byte(r.Text), 0o644); err != nil {
			return nil, err
		}
		checks = append(checks, check)
	}
	return checks, nil
}
