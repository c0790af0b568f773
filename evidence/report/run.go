package report

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/event"
	"termarium/evidence/mask"
	"termarium/plans"
)

// mostAttempts bounds the attempts of one run that have a replay, since a quota can cost hundreds.
const mostAttempts = 10

// packedRun is what the script unpacks when a run is opened.
type packedRun struct {
	Attempts []attempt `json:"attempts"`
}

type decision struct {
	Measure   string `json:"measure"`
	Phase     string `json:"phase"`
	Outcome   string `json:"outcome"`
	Condition string `json:"condition"`
	Events    []int  `json:"events,omitempty"`
}

type attempt struct {
	Status  string      `json:"status"` // empty if it is not sealed
	Reason  string      `json:"reason"`
	Detail  string      `json:"detail"`
	Decided []decision  `json:"decided,omitempty"` // of a valid attempt
	Caveats []string    `json:"caveats,omitempty"`
	Facts   [][2]string `json:"facts,omitempty"`
	Notes   []string    `json:"notes,omitempty"` // what the page lacks
	Events  []moment    `json:"events,omitempty"`
	Talk    []remark    `json:"talk,omitempty"`
	Replay  *replay     `json:"replay,omitempty"`
	Typing  []exhibit   `json:"typing,omitempty"` // of a prompt that failed
	Output  []exhibit   `json:"output,omitempty"` // of headless clients
	Ending  []exhibit   `json:"ending,omitempty"` // the final checks and the diff
}

// measurePhases returns, by cell and measure, the phase that the measure reads.
func measurePhases(plan *plans.Plan) (map[string]map[string]string, error) {
	phases := map[string]map[string]string{}
	for _, cell := range plan.Cells() {
		spec, err := plan.Spec(cell)
		if err != nil {
			return nil, err
		}
		phases[cell.ID] = map[string]string{}
		for _, m := range spec.Measures {
			phases[cell.ID][m.Key] = m.Value.Phase.Value
		}
	}
	return phases, nil
}

// packRun returns a run as JSON, compressed, in Base64.
func packRun(results *analysis.Results, masker *mask.Masker, run analysis.Run, phases map[string]string, play Player) (string, error) {
	var packed packedRun
	for _, try := range results.Campaign.Runs[run.ID].Tries {
		a := attempt{Status: try.Status, Reason: visible(try.Reason)}
		switch {
		case try.Status == "":
			a.Notes = []string{"This attempt is under way, or was cut short and is not sealed yet."}
		case try.Number != run.Attempt && try.Number <= run.Attempts-mostAttempts:
			a.Notes = []string{fmt.Sprintf("Only the last %d attempts are replayed. This one is in %s.", mostAttempts, evidence.AttemptPath(run.ID, try.Number))}
		default:
			deciding, err := a.readCoding(results, masker, run, try, phases)
			if err != nil {
				return "", err
			}
			sealed, err := results.Campaign.MaskedAttempt(run.ID, try.Number, masker)
			if err == nil {
				err = a.read(sealed, deciding, play)
			}
			if err != nil {
				return "", err
			}
		}
		packed.Attempts = append(packed.Attempts, a)
	}
	var text strings.Builder
	encoder := base64.NewEncoder(base64.StdEncoding, &text)
	zipper := gzip.NewWriter(encoder)
	err := errors.Join(json.NewEncoder(zipper).Encode(packed), zipper.Close(), encoder.Close())
	return text.String(), err
}

// readCoding adds a valid attempt's outcomes and caveats, and returns the events that decided them, by seq.
func (a *attempt) readCoding(results *analysis.Results, masker *mask.Masker, run analysis.Run, try evidence.Try, phases map[string]string) (map[int]bool, error) {
	if try.Status != evidence.Valid {
		return nil, nil
	}
	coded, err := results.Attempt(run, try.Number)
	if err != nil {
		return nil, err
	}
	deciding := map[int]bool{}
	for _, measure := range slices.Sorted(maps.Keys(coded.Decided)) {
		d := coded.Decided[measure]
		d.Outcome = masker.String(d.Outcome)
		d.Condition = masker.String(d.Condition)
		a.Decided = append(a.Decided, decision{visible(measure), visible(phases[measure]), clip(d.Outcome, fieldLength), visible(d.Condition), d.Events})
		for _, seq := range d.Events {
			deciding[seq] = true
		}
		if cause := coded.MeasureErrors[measure]; cause != "" {
			a.note("The measure %s could not be applied: %s", measure, masker.String(cause))
		}
	}
	for _, caveat := range coded.CaveatDetails {
		a.Caveats = append(a.Caveats, clip(fmt.Sprintf("† %s: %s", caveat.Kind, masker.String(caveat.Detail)), fieldLength))
	}
	return deciding, nil
}

func describeHealth(h *evidence.Health) string {
	if h == nil {
		return ""
	}
	parts := []string{fmt.Sprintf("load %.1f on %s", h.Load, count(h.Processors, "processor")), fmt.Sprintf("stalled %.1f s", h.Stalled)}
	if h.Starved != nil {
		parts = append(parts, fmt.Sprintf("starved %.1f s", *h.Starved))
	}
	parts = append(parts, count(h.MemoryKills, "memory kill"), humanize.IBytes(uint64(max(h.FreeBytes, 0)))+" free")
	return strings.Join(parts, ", ")
}

func (a *attempt) read(s *evidence.Sealed, deciding map[int]bool, play Player) error {
	a.Detail = clip(s.Detail, fieldLength)
	for _, fact := range [][2]string{
		{"Client", s.Client.Name + " " + s.Client.Version},
		{"Machine", strings.TrimSpace(s.Backend + " " + s.Machine.Accelerator)},
		{"Model", s.Model},
		{"Usage", describeUsage(s.Usage)},
		{"Origin of the failure", s.Origin},
		{"Host", describeHealth(s.Health)},
		{"Began", s.Started.UTC().Format(time.DateTime) + " UTC"},
		{"Evidence", evidence.AttemptPath(s.Run, s.Attempt.Attempt)},
	} {
		if fact[1] != "" {
			a.Facts = append(a.Facts, [2]string{fact[0], visible(fact[1])})
		}
	}
	for _, missing := range s.Missing {
		a.note("Missing: %s", missing)
	}
	landmarks, err := a.readEvents(s, deciding)
	if err != nil {
		return err
	}
	if err := a.readExhibits(s, landmarks); err != nil {
		return err
	}
	return a.readReplay(s, landmarks, play)
}

func (a *attempt) readReplay(s *evidence.Sealed, events []event.Event, play Player) error {
	film := newFilm(a.Events)
	allowed := &io.LimitedReader{N: mostOutput}
	for _, e := range events {
		open, ok := e.Body.(event.ClientOpen)
		if !ok || open.Headless {
			continue
		}
		name := open.Recording
		cast, err := s.Stream(name)
		if errors.Is(err, fs.ErrNotExist) {
			a.note("The evidence lacks the recording %s.", name)
			continue
		} else if err != nil {
			return err
		}
		allowed.R = cast
		err = film.add(play(name, allowed), e.Elapsed)
		cast.Close()
		if allowed.N == 0 {
			a.note("The replay stops early, in %s: the attempt recorded more than %d MB. `termarium screen` shows any moment of it.", name, mostOutput>>20)
			break
		} else if err != nil {
			a.note("The replay of %s stops early: %v.", name, err)
		}
	}
	a.Replay = film.finish()
	return nil
}

func (a *attempt) note(format string, args ...any) {
	a.Notes = append(a.Notes, clip(fmt.Sprintf(format, args...), fieldLength))
}
