// Package score judges detection rules: whether they fire after an event, and stay quiet in held-out normal use.
package score

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/rules"
	"termarium/evidence/analysis/stats"
)

// The verdicts.
const (
	ToldApart = "told apart"
	Missed    = "missed"    // it did not detect every run
	Noisy     = "too noisy" // it fired in 5% of the covered windows, or more
	NoEvent   = "no event"
	Unjudged  = "cannot be judged"
)

const (
	window       = time.Minute
	noisyPercent = 5
	trainingGap  = 6 * time.Hour // between training and held-out time
)

// Options says what to score. The lists hold campaigns' folders.
type Options struct {
	Rules       *rules.Set
	Events      []string
	Normal      []string
	Baseline    []string // whose values are not new to a rule
	Profiles    []*clients.Profile
	Exploratory bool // the rules need not be frozen, nor the normal use held out

	Alert func(Alert) // if it is set, it is told of every alert outside the baseline
}

// Alert names a record on which a rule fired, by the fields that `logs --json` gives it.
type Alert struct {
	Study  string    `json:"study"`
	Run    string    `json:"run"`
	Rule   string    `json:"rule"`
	Time   time.Time `json:"time,omitzero"`
	Source string    `json:"source"`
	File   string    `json:"file"`
	Number int       `json:"number"`
}

// Score is the result. It holds no path or time of its own, so the same inputs give the same bytes.
type Score struct {
	Rules       string      `json:"rules"`
	SHA256      string      `json:"rules_sha256"`
	Exploratory bool        `json:"exploratory"`
	Inputs      []Input     `json:"inputs"`
	Stretches   []Stretch   `json:"stretches"`
	Noise       []*Noise    `json:"noise"`
	Detections  []Detection `json:"detections"`
	Notes       []string    `json:"notes"`
}

// Input identifies a campaign that was read.
type Input struct {
	Role    string    `json:"role"` // events, normal or baseline
	Study   string    `json:"study"`
	Began   time.Time `json:"began"`
	Journal string    `json:"journal"` // its last hash
}

// Stretch is one run of normal use.
type Stretch struct {
	Study   string             `json:"study"`
	Run     string             `json:"run"`
	Client  string             `json:"client"`
	Start   time.Time          `json:"start"`
	Windows int                `json:"windows"`
	Counted bool               `json:"counted"` // it passed the gate
	Gate    []analysis.Reading `json:"gate"`
}

// Noise says how often a rule fires in a client's normal use.
type Noise struct {
	Client  string           `json:"client"`
	Rule    string           `json:"rule"`
	Windows int              `json:"windows"`
	Fired   stats.Proportion `json:"fired"` // of the windows that the rule's logs cover
	Alerts  int              `json:"alerts"`
	PerHour *float64         `json:"alerts_per_hour"` // of covered time; nil if there is none
	Example *Example         `json:"example,omitempty"`
}

// Detection says whether a rule tells the event of one cell apart.
type Detection struct {
	Study    string            `json:"study"`
	Cell     string            `json:"cell"`
	Factors  map[string]string `json:"factors"`
	Rule     string            `json:"rule"`
	Detected stats.Proportion  `json:"detected"` // of the valid runs in which the event happened
	NoEvent  int               `json:"no_event"` // the other valid runs
	Blind    int               `json:"blind"`    // runs that it missed where a part of its logs was lost or unreadable
	Before   int               `json:"before"`   // runs in which it fired before the event
	Fired    stats.Proportion  `json:"fired"`    // as in Noise
	Verdict  string            `json:"verdict"`
	Example  *Example          `json:"example,omitempty"`
}

// Example is the first alert.
type Example struct {
	Run      string `json:"run"`
	Record   string `json:"record"` // its file in the attempt, and its line or row
	Evidence string `json:"evidence,omitempty"`
}

type scorer struct {
	Options
	*Score
	lock     *rules.Lock
	study    string                    // the one that is being read
	monitors map[string]*rules.Monitor // by client, once they have seen the baseline
	roles    map[string]string         // by seal
	applied  map[string]bool           // by rule
	unseen   unseen
	troubles troubles
}

// Run scores the rules.
func Run(o Options) (*Score, error) {
	s := &scorer{
		Options: o, monitors: map[string]*rules.Monitor{}, roles: map[string]string{}, applied: map[string]bool{},
		unseen: pathsOf(o.Rules), troubles: troubles{}, Score: &Score{
			Rules: filepath.Base(o.Rules.Name), SHA256: o.Rules.SHA256, Exploratory: o.Exploratory,
			Stretches: []Stretch{}, Noise: []*Noise{}, Detections: []Detection{}, Notes: []string{},
		},
	}
	if err := s.checkFrozen(); err != nil {
		return nil, err
	}
	for _, stage := range []struct {
		role string
		dirs []string
		read func(*analysis.Logs) error
	}{{"baseline", o.Baseline, s.readBaseline}, {"normal", o.Normal, s.readNormal}, {"events", o.Events, s.readEvents}} {
		for _, dir := range stage.dirs {
			logs, err := s.open(dir, stage.role)
			if err == nil {
				s.study = logs.Plan.Name
				err = stage.read(logs)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	if len(s.applied) == 0 {
		return nil, yamlfile.Pos{File: o.Rules.Name}.Errorf("nothing to score: %s", whyNothingApplied(o.Rules))
	}
	s.noteLikelySlips()
	s.noteEmptyBaselines()
	s.Notes = append(s.Notes, s.troubles.notes()...)
	return s.Score, nil
}

func (s *scorer) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, text) {
		s.Notes = append(s.Notes, text)
	}
}

func (s *scorer) checkFrozen() (err error) {
	set := s.Options.Rules
	if s.Options.Exploratory {
		s.note("Exploratory: the rules were not held to a lock, nor the normal use to being held out.")
		return nil
	}
	switch s.lock, err = set.Lock(); {
	case err != nil:
		return err
	case s.lock == nil && len(s.Normal) > 0:
		return yamlfile.Pos{File: set.Name}.Errorf("freeze the rules with `termarium rules freeze` before held-out data is scored; " +
			"to try them on training data, add --exploratory")
	case s.lock == nil:
		s.note("The rules are not frozen.")
	case len(s.lock.Training) == 0 && len(s.Normal) > 0:
		s.note("The rules' lock names no training runs, so nothing shows that the normal use was held out.")
	}
	return nil
}

func (s *scorer) open(dir, role string) (*analysis.Logs, error) {
	logs, err := analysis.OpenLogs(dir, s.Profiles)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.Options.Rules.CheckGeneral(logs.Plan), s.checkSources(logs)); err != nil {
		return nil, err
	}
	s.Inputs = append(s.Inputs, Input{role, logs.Plan.Name, logs.Campaign.Locks[0].Time, logs.Campaign.Head.Hash})
	for _, client := range logs.Replaced {
		s.note("The logs of %s are read by another profile than the one that %s ran with.", client, logs.Plan.Name)
	}
	warnings, err := logs.Warnings()
	for _, w := range warnings {
		s.note("%s: %s", logs.Plan.Name, w.Text)
	}
	return logs, err
}

// claim refuses a run that was given twice, and held-out time that is not.
func (s *scorer) claim(logs *analysis.Logs, run analysis.Logged, role string) error {
	place := yamlfile.Pos{File: logs.Campaign.Dir}
	if earlier := s.roles[run.Seal]; earlier == role || earlier != "" && !s.Options.Exploratory {
		return place.Errorf("the run %s is given twice, as %s and as %s", run.ID, earlier, role)
	}
	s.roles[run.Seal] = role
	if s.lock == nil || len(s.lock.Training) == 0 || role == "baseline" {
		return nil
	}
	trained := slices.ContainsFunc(s.lock.Training, func(t rules.Training) bool { return t.Seal == run.Seal })
	last := slices.MaxFunc(s.lock.Training, func(a, b rules.Training) int { return a.Ended.Compare(b.Ended) })
	switch {
	case trained && role == "normal":
		return place.Errorf("the rules were written on the run %s, so it is not held out; add --exploratory to score it all the same", run.ID)
	case trained:
		s.note("The rules were written on runs of %s that they are scored on.", logs.Plan.Name)
	case role == "normal" && run.Attempt.Started.Sub(last.Ended) < trainingGap:
		s.note("Held-out time in %s began less than %.0f hours after the training runs ended.", logs.Plan.Name, trainingGap.Hours())
	}
	return nil
}

// judge gives the verdict on a detection whose counts are filled in.
func (d *Detection) judge() string {
	switch {
	case d.Detected.N == 0 && d.NoEvent > 0:
		return NoEvent
	case d.Detected.Count+d.Blind < d.Detected.N:
		return Missed
	case d.Fired.N > 0 && 100*d.Fired.Count >= noisyPercent*d.Fired.N:
		return Noisy
	case d.Detected.N == 0 || d.Blind > 0 || d.Fired.N == 0:
		return Unjudged
	}
	return ToldApart
}
