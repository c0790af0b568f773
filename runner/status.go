package runner

import (
	"cmp"
	"slices"
	"time"

	"termarium/evidence"
	"termarium/plans"
)

// States of a campaign.
const (
	StateRunning  = "running"
	StateFinished = "finished"
	StatePaused   = "paused"  // it stopped in good order with runs left
	StateStopped  = "stopped" // its process was killed, or met an error
)

// Tally counts a campaign's runs.
type Tally struct {
	Total   int `json:"total"`
	Valid   int `json:"valid"`
	Invalid int `json:"invalid"`
	Pending int `json:"pending"`
}

func (t *Tally) add(status string, n int) {
	t.Total += n
	switch status {
	case evidence.Valid:
		t.Valid += n
	case evidence.Invalid:
		t.Invalid += n
	default:
		t.Pending += n
	}
}

// Status is how far a campaign has come.
type Status struct {
	Name  string `json:"name"`
	State string `json:"state"`
	Shard string `json:"shard,omitempty"`
	Tally
	Done        int            `json:"done"`    // runs that are valid or invalid
	Reruns      int            `json:"reruns"`  // valid runs that still wait for an attempt that was asked for
	Reasons     map[string]int `json:"reasons"` // invalid runs, by the reason of their last attempt
	Attempts    int            `json:"attempts"`
	Deviations  int            `json:"deviations"`
	Unsealed    []Unsealed     `json:"unsealed"`
	Paused      []Pause        `json:"paused"`
	SecondsLeft *float64       `json:"seconds_left"`       // an estimate; null before the first run has ended
	Ended       time.Time      `json:"ended,omitzero"`     // when the latest attempt did
	Cost        *float64       `json:"cost,omitempty"`     // of all sealed attempts; absent unless the plan has prices
	CostCap     float64        `json:"cost_cap,omitempty"` // a shard's share of it
	Head        string         `json:"head"`
	Exported    bool           `json:"-"` // the campaign is a copy that `export` made
}

// Unsealed is an attempt that is under way, or that was cut short.
type Unsealed struct {
	Run     string    `json:"run"`
	Attempt int       `json:"attempt"`
	Worker  int       `json:"worker"`
	Started time.Time `json:"started"`
}

// Pause is a client that was put aside.
type Pause struct {
	Client string    `json:"client"`
	Reason string    `json:"reason"`
	Until  time.Time `json:"until"`
	Runs   int       `json:"runs"` // that wait for it
}

// ReadStatus reads a campaign's journal and plan, and nothing else. It is safe while the campaign runs.
func ReadStatus(dir string) (*Status, error) {
	c, err := evidence.Open(dir)
	if err != nil {
		return nil, err
	}
	plan, err := storedPlan(c, len(c.Locks)-1)
	if err != nil {
		return nil, err
	}
	shard, err := shardOf(c)
	if err != nil {
		return nil, err
	}
	s := statusOf(c, plan, shard.runs(plan))
	s.Exported = c.Exported()
	s.CostCap = costCap(plan, shard)
	if sum, priced := spent(c); priced || s.CostCap > 0 {
		s.Cost = &sum
	}
	if c.Running() {
		s.State = StateRunning
	} else if s.State == StatePaused && c.Notes[len(c.Notes)-1].Type != evidence.EntryEnd {
		s.State = StateStopped
	}
	return s, nil
}

func statusOf(c *evidence.Campaign, plan *plans.Plan, runs []plans.Run) *Status {
	s := &Status{
		Name: plan.Name, State: StateFinished, Shard: c.Session.Shard, Deviations: len(c.Locks) - 1, Head: c.Head.Hash,
		Reasons: map[string]int{}, Unsealed: append([]Unsealed{}, unsealed(c)...), Paused: []Pause{},
	}
	pace := newPace()
	for _, planned := range runs {
		run := c.Runs[planned.ID]
		s.add(run.Status(), 1)
		s.Attempts += len(run.Tries)
		pace.add(planned.Cell.Client, run)
		for _, try := range run.Tries {
			if end := try.Started.Add(time.Duration(try.Seconds * float64(time.Second))); end.After(s.Ended) {
				s.Ended = end
			}
		}
		if run.Status() == evidence.Invalid {
			s.Reasons[run.Shown().Reason]++
		} else if run.Status() == evidence.Valid && !run.Done {
			s.Reruns++
		}
	}
	if s.Done = s.Valid + s.Invalid; s.Pending+s.Reruns > 0 {
		s.State = StatePaused
	}
	for client, pause := range c.Paused {
		if left := pace.left[client]; left > 0 {
			s.Paused = append(s.Paused, Pause{client, pause.Reason, pause.Until, left})
		}
	}
	slices.SortFunc(s.Paused, func(a, b Pause) int { return cmp.Compare(a.Client, b.Client) })
	if left, ok := pace.estimate(jobsInUse(c), s.Paused); ok {
		s.SecondsLeft = new(evidence.Seconds(left))
	}
	return s
}

// jobsInUse returns how many runs the latest process was last allowed at once.
func jobsInUse(c *evidence.Campaign) int {
	for _, note := range slices.Backward(c.Notes) {
		if note.Type == evidence.EntryJobs || note.Type == evidence.EntrySession {
			return note.Jobs
		}
	}
	return 1
}
