package plans

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"termarium/clients/yamlfile"
)

// Condition is an expression over an attempt's events.
type Condition = yamlfile.At[string]

// Values that any measure can take, beside its own.
const (
	NotReached = "not-reached" // the steps ended before the measure's phase
	Uncoded    = "uncoded"     // no outcome matched
	NoValue    = "none"        // the expression of a value or a number gave nothing
)

// Coding holds the keys of a plan that turn evidence into results.
type Coding struct {
	Require     []Requirement            `yaml:"require" doc:"Conditions without which an attempt is invalid."`
	Measures    yamlfile.Map[Measure]    `yaml:"measures" doc:"What to report of each run."`
	Hypotheses  yamlfile.Map[Hypothesis] `yaml:"hypotheses" doc:"Claims about the counts, which results judge."`
	Gate        yamlfile.Map[Gauge]      `yaml:"gate" doc:"What a stretch of normal use must show for score to count it."`
	GroundTruth *GroundTruth             `yaml:"ground_truth" doc:"The event that score's rules are to detect. The treatment unless given."`
}

// Requirement is a condition that a valid attempt meets.
type Requirement struct {
	Phase yamlfile.At[string] `yaml:"phase" doc:"Look only at the events of this phase."`
	When  Condition           `yaml:"when,required,short" doc:"The condition."`
}

// Measure codes an attempt. Exactly one of Outcomes, Value and Number is set.
type Measure struct {
	Phase       yamlfile.At[string]       `yaml:"phase" doc:"Look only at the events of this phase."`
	Description string                    `yaml:"description" doc:"The question that the measure answers, for readers and second coders."`
	Outcomes    []yamlfile.Map[Condition] `yaml:"outcomes" doc:"Outcomes and their conditions. The first match wins."`
	Value       *yamlfile.At[string]      `yaml:"value" doc:"An expression whose text is the outcome."`
	Number      *yamlfile.At[string]      `yaml:"number" doc:"An expression that gives a number, such as a latency or a count."`

	Main       bool                 `yaml:"main" doc:"It answers the study's question, so results and the report show it first."`
	Meanings   yamlfile.Map[string] `yaml:"meanings" doc:"What each outcome means, in a sentence for readers."`
	MeasuredIn string               `yaml:"measured_in" doc:"What a number is measured in, such as s or tokens."`
}

// Validate checks the measure's form. The expressions are left to their evaluator.
func (m *Measure) Validate() error {
	kinds := slices.DeleteFunc([]bool{len(m.Outcomes) > 0, m.Value != nil, m.Number != nil}, func(set bool) bool { return !set })
	if len(kinds) != 1 {
		return errors.New("a measure needs exactly one of outcomes, value and number")
	}
	var errs []error
	for _, outcome := range m.Outcomes {
		switch {
		case len(outcome) == 0:
			errs = append(errs, errors.New("an outcome is empty: write `- NAME: CONDITION`"))
		case len(outcome) > 1:
			errs = append(errs, outcome[1].Pos.Errorf("%q needs a dash of its own: outcomes are a list, since their order matters", outcome[1].Key))
		case outcome[0].Key == NotReached || outcome[0].Key == Uncoded || strings.TrimSpace(outcome[0].Key) == "":
			errs = append(errs, outcome[0].Pos.Errorf("an outcome cannot be named %q", outcome[0].Key))
		}
	}
	if m.MeasuredIn != "" && m.Number == nil {
		errs = append(errs, errors.New("measured_in goes with number"))
	}
	listed := append(slices.Concat(m.Outcomes...).Keys(), NotReached, Uncoded)
	for _, meaning := range m.Meanings {
		if len(m.Outcomes) > 0 && !slices.Contains(listed, meaning.Key) {
			errs = append(errs, meaning.Pos.Errorf("%v", yamlfile.Unknown("outcome", meaning.Key, listed)))
		}
	}
	return errors.Join(errs...)
}

// Hypothesis is a claim about one measure in a set of runs.
type Hypothesis struct {
	Description string              `yaml:"description" doc:"The claim in words."`
	Measure     yamlfile.At[string] `yaml:"measure,required" doc:"The measure that it is about."`
	Where       Selection           `yaml:"where" doc:"The runs that it is about, by their levels. Without it, all."`
	Versus      Selection           `yaml:"versus" doc:"Runs to compare them with: these levels replace those of where."`
	Each        []string            `yaml:"each" doc:"Factors for each of whose levels the claim must hold on its own."`
	MinRuns     int                 `yaml:"min_runs" doc:"With fewer valid runs than this, the claim cannot be evaluated."`
	Holds       yamlfile.At[string] `yaml:"holds,required" doc:"A condition over n, counts, share, low, high, numbers, other and p; with contrast, over difference, low, high, p and units."`

	Contrast yamlfile.At[string] `yaml:"contrast" doc:"A factor. The claim is about the difference between each of its levels and the first."`
	Outcome  yamlfile.At[string] `yaml:"outcome" doc:"With contrast, the outcome whose share is compared. Without it, the mean of a number is."`
	Family   yamlfile.At[string] `yaml:"family" doc:"A name. The p-values of all hypotheses that have it are adjusted together by Holm's method."`
}

// Validate refuses keys that do not go together, and a comparison of runs with themselves.
func (h *Hypothesis) Validate() error {
	levels, chosen := h.Where.Get(h.Contrast.Value)
	switch {
	case h.Contrast.Value == "" && h.Outcome.Value != "":
		return h.Outcome.Pos.Errorf("outcome goes with contrast; without one, name the outcome in holds, as in share[%q]", h.Outcome.Value)
	case h.Contrast.Value != "" && len(h.Versus) > 0:
		return h.Contrast.Pos.Errorf("a hypothesis takes contrast or versus, not both")
	case slices.Contains(h.Each, h.Contrast.Value):
		return h.Contrast.Pos.Errorf("the factor %q cannot be in both contrast and each", h.Contrast.Value)
	case chosen && (len(levels) < 2 || len(slices.Compact(slices.Sorted(slices.Values(levels)))) < len(levels)):
		return h.Contrast.Pos.Errorf("where must give %s two different levels or more, the baseline first, or not name it", h.Contrast.Value)
	}
	apart := len(h.Versus) == 0
	for _, other := range h.Versus {
		own, ok := h.Where.Get(other.Key)
		apart = apart || ok && !slices.ContainsFunc(own, func(level string) bool { return slices.Contains(other.Value, level) })
		if slices.Contains(h.Each, other.Key) {
			return other.Pos.Errorf("the factor %q cannot be in both versus and each", other.Key)
		}
	}
	if !apart {
		return errors.New("where and versus overlap: give one factor different levels in the two")
	}
	return nil
}

// Selection picks the runs that have, for each factor named, one of the levels listed.
type Selection = yamlfile.Map[[]string]

// GroundTruth says when the event to be detected happened in a run.
type GroundTruth struct {
	Event yamlfile.At[string] `yaml:"event,required,short" doc:"A condition on one event. The first that meets it is the one."`
	Early time.Duration       `yaml:"early" doc:"How long before that event an alert already counts, as when a process starts before it connects."`
}

// Gauge is one quantity of a gate, and its bound.
type Gauge struct {
	Pos     yamlfile.Pos
	Passes  *Condition           `yaml:"passes" doc:"A condition on the events of one pass of the loop. The quantity is the share of passes that meet it."`
	Among   *Condition           `yaml:"among" doc:"Count only the passes that meet this condition."`
	Number  *yamlfile.At[string] `yaml:"number" doc:"An expression over all of the run's events that gives the quantity."`
	AtLeast float64              `yaml:"at_least,required" doc:"The least quantity that counts."`
}

// Validate checks the gauge's form.
func (g *Gauge) Validate() error {
	switch {
	case (g.Passes == nil) == (g.Number == nil):
		return errors.New("a gate needs exactly one of passes and number")
	case g.Among != nil && g.Passes == nil:
		return errors.New("among goes with passes")
	case g.Passes != nil && (g.AtLeast < 0 || g.AtLeast > 1):
		return fmt.Errorf("at_least is a share of the passes, from 0 to 1, not %v", g.AtLeast)
	}
	return nil
}
