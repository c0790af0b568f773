package plans

import "termarium/clients/yamlfile"

// Condition is an expression over an attempt's events.
type Condition = yamlfile.At[string]

// Coding holds the keys of a plan that turn evidence into results.
type Coding struct {
	Require  []Requirement         `yaml:"require" doc:"Conditions without which an attempt is invalid."`
	Measures yamlfile.Map[Measure] `yaml:"measures" doc:"What to report of each run."`
}

// Requirement is a condition that a valid attempt meets.
type Requirement struct {
	Phase yamlfile.At[string] `yaml:"phase" doc:"Look only at the events of this phase."`
	When  Condition           `yaml:"when,required,short"`
}

// Measure codes an attempt.
type Measure struct {
	Phase    yamlfile.At[string]       `yaml:"phase" doc:"Look only at the events of this phase."`
	Outcomes []yamlfile.Map[Condition] `yaml:"outcomes" doc:"Outcomes and their conditions. The first match wins."`
}
