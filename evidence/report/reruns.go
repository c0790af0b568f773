package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"termarium/evidence"
	"termarium/evidence/analysis"
)

// rerun is a request for further attempts, with what came of it.
type rerun struct {
	analysis.Deviation
	Pairs []rerunPair
}

// rerunPair sets a run's last new attempt beside the one before the request. A number is 0 if there is no such attempt.
type rerunPair struct {
	Run           string
	Old, New      int
	Before, After string
}

func (p *page) readReruns() (reruns []rerun, err error) {
	runs := map[string]analysis.Run{}
	for _, run := range p.Runs {
		runs[run.ID] = run
	}
	nextRequest := map[string]time.Time{} // by run
	for _, d := range slices.Backward(p.Deviations) {
		if d.Number > 0 {
			continue
		}
		request := rerun{Deviation: d}
		for _, id := range d.Runs {
			pair := p.pairAround(id, d.Time, nextRequest[id])
			nextRequest[id] = d.Time
			if pair.Before, err = p.describeAttempt(runs[id], pair.Old); err != nil {
				return nil, err
			}
			if pair.After, err = p.describeAttempt(runs[id], pair.New); err != nil {
				return nil, err
			}
			request.Pairs = append(request.Pairs, pair)
		}
		reruns = append(reruns, request)
	}
	slices.Reverse(reruns)
	return reruns, nil
}

// pairAround finds the attempts around a request. Until is the time of the run's next request, or zero.
func (p *page) pairAround(run string, asked, until time.Time) rerunPair {
	pair := rerunPair{Run: run}
	state := p.Campaign.Runs[run]
	for _, try := range state.Tries {
		switch {
		case try.Started.Before(asked):
			if state.Counted == 0 || pair.Old != state.Counted { // the attempt that counts is the one to compare with
				pair.Old = try.Number
			}
		case until.IsZero() || try.Started.Before(until):
			pair.New = try.Number
		}
	}
	return pair
}

func (p *page) describeAttempt(run analysis.Run, number int) (string, error) {
	if number == 0 || run.ID == "" {
		return "none", nil
	}
	try := p.Campaign.Runs[run.ID].Tries[number-1]
	switch try.Status {
	case "":
		return fmt.Sprintf("attempt %d is not sealed", number), nil
	case evidence.Invalid:
		return fmt.Sprintf("attempt %d is invalid: %s", number, try.Reason), nil
	}
	coded, err := p.Attempt(run, number)
	var outcomes []string
	for _, m := range p.Answer.Measures {
		if value, ok := coded.Measures[m.Name]; ok {
			outcomes = append(outcomes, m.Name+" "+shortOutcome(value, p.masker))
		}
	}
	text := fmt.Sprintf("attempt %d %s: %s", number, choose(coded.Counted, "counts", "does not count"), strings.Join(outcomes, ", "))
	return strings.TrimSuffix(text, ": "), err
}
