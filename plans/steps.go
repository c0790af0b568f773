package plans

import (
	"errors"
	"iter"
	"reflect"
	"strings"
	"time"

	"termarium/clients"
	"termarium/clients/yamlfile"
)

// Step is one thing to do. Exactly one of its actions is set.
type Step struct {
	Pos yamlfile.Pos

	Phase     *string             `yaml:"phase" doc:"Begin a phase. Events carry its name."`
	Open      *Open               `yaml:"open,bare" doc:"Start the client and wait until it can take a prompt."`
	Ready     *struct{}           `yaml:"ready,bare" doc:"Go on from a dialog that was answered with stop, until the client can take a prompt."`
	Prompt    *Prompt             `yaml:"prompt" doc:"Submit a prompt and wait until the turn is over."`
	Command   *string             `yaml:"command" doc:"Submit one of the client's own commands, such as /compact."`
	Keys      *[]clients.Key      `yaml:"keys" doc:"Press named keys."`
	Expect    *Expect             `yaml:"expect" doc:"Wait for a pattern on the screen."`
	Headless  *string             `yaml:"headless" doc:"Run the client non-interactively on a prompt, until it exits."`
	Run       *Shell              `yaml:"run" doc:"Run a shell command in the guest, as the user."`
	Files     *yamlfile.Map[File] `yaml:"files" doc:"Lay files now, by guest path."`
	Wait      *time.Duration      `yaml:"wait" doc:"Let time pass, while still reading the screen."`
	Await     *Await              `yaml:"await" doc:"Wait until a condition on the events holds."`
	Change    *Change             `yaml:"change" doc:"Give an MCP server another revision of its tools."`
	Call      *DirectCall         `yaml:"call" doc:"Call a tool of an MCP server directly, with no client."`
	Add       *string             `yaml:"add" doc:"Put a server that has later in the client's configuration, as its user would."`
	Answers   *Answers            `yaml:"answers" doc:"Answer dialogs in this way from here on."`
	Treatment *struct{}           `yaml:"treatment,bare" doc:"From here on, the client's behaviour is the result."`
	Close     *struct{}           `yaml:"close,bare" doc:"Close the client and end every process that it started."`
	Repeat    *Repeat             `yaml:"repeat" doc:"Do some steps a number of times, or for a length of time."`
	If        *If                 `yaml:"if" doc:"Do some steps only if a condition holds."`
}

// actions returns the keys that are set.
func (s *Step) actions() []string {
	var keys []string
	for field, value := range reflect.ValueOf(*s).Fields() {
		if value.Kind() == reflect.Pointer && !value.IsNil() {
			key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			keys = append(keys, key)
		}
	}
	return keys
}

// Name returns the step's key.
func (s *Step) Name() string { return strings.Join(s.actions(), ", ") }

// Validate implements yamlfile's hook.
func (s *Step) Validate() error {
	switch {
	case len(s.actions()) == 0:
		return errors.New("this step is empty")
	case len(s.actions()) > 1:
		return errors.New("a step does one thing, but this has " + s.Name() + "; start each with its own dash")
	case s.Phase != nil && *s.Phase == "", s.Command != nil && *s.Command == "", s.Headless != nil && *s.Headless == "",
		s.Keys != nil && len(*s.Keys) == 0:
		return errors.New(s.Name() + " needs a value")
	}
	return nil
}

// Open starts the client.
type Open struct {
	Args []string `yaml:"args" doc:"Further arguments."`
}

// Prompt is text to submit.
type Prompt struct {
	Text    string        `yaml:"text,required,short"`
	Timeout time.Duration `yaml:"timeout" doc:"The turn's time-out unless given."`
	Meant   bool          `yaml:"meant" doc:"Send it although the client gives a special meaning to part of it, such as a leading ! or an @word."`
}

// Validate implements yamlfile's hook. Final line ends, which a YAML block adds, are no part of a prompt.
func (p *Prompt) Validate() error {
	if p.Text = clients.PromptText(p.Text); strings.TrimSpace(p.Text) == "" {
		return errors.New("the prompt is empty")
	}
	return nil
}

// Expect waits for the screen.
type Expect struct {
	Match   clients.Pattern `yaml:"match,required,short"`
	Timeout time.Duration   `yaml:"timeout" doc:"The turn's time-out unless given."`
}

// Shell is a command for the guest's sh.
type Shell struct {
	Name    string        `yaml:"name" doc:"A name by which conditions find its event."`
	Command string        `yaml:"command,required,short"`
	Timeout time.Duration `yaml:"timeout" doc:"The plan's time-out for run unless given."`
	MayFail bool          `yaml:"may_fail" doc:"Go on whatever its exit status. Otherwise a failure makes the attempt invalid."`
}

// Await waits for events.
type Await struct {
	When     Condition     `yaml:"when,required,short" doc:"A condition on the events of the current phase."`
	Timeout  time.Duration `yaml:"timeout" doc:"The turn's time-out unless given."`
	Optional bool          `yaml:"optional" doc:"At the time-out go on, rather than fail."`
}

// Repeat is a loop.
type Repeat struct {
	Times     int           `yaml:"times" doc:"The number of passes."`
	For       time.Duration `yaml:"for" doc:"Begin passes until this much time has gone by."`
	Every     time.Duration `yaml:"every" doc:"The least time from the start of one pass to the start of the next."`
	KeepGoing bool          `yaml:"keep_going" doc:"When the client fails in a pass, record the failure, close it and begin the next pass."`
	Steps     []Step        `yaml:"steps,required"`
}

// Validate implements yamlfile's hook.
func (r *Repeat) Validate() error {
	if r.Times < 0 || (r.Times == 0) == (r.For == 0) || len(r.Steps) == 0 {
		return errors.New("repeat needs steps, and either times (1 or more) or for (a duration)")
	}
	return nil
}

// If is a choice.
type If struct {
	When Condition `yaml:"when,required" doc:"A condition on the factors, or on the events of the current phase."`
	Then []Step    `yaml:"then,required"`
	Else []Step    `yaml:"else"`
}

// AllSteps yields every step, those inside others too.
func (s *Spec) AllSteps() iter.Seq[*Step] {
	return func(yield func(*Step) bool) { _ = walk(s.Steps, yield) && walk(s.Finally, yield) }
}

func walk(steps []Step, yield func(*Step) bool) bool {
	for i := range steps {
		step := &steps[i]
		if !yield(step) || step.Repeat != nil && !walk(step.Repeat.Steps, yield) ||
			step.If != nil && (!walk(step.If.Then, yield) || !walk(step.If.Else, yield)) {
			return false
		}
	}
	return true
}

// Phases returns the names of the phases, in the order written.
func (s *Spec) Phases() []string {
	var phases []string
	seen := map[string]bool{}
	for step := range s.AllSteps() {
		if step.Phase != nil && !seen[*step.Phase] {
			phases, seen[*step.Phase] = append(phases, *step.Phase), true
		}
	}
	if s.HasFinally() {
		phases = append(phases, FinalPhase)
	}
	return phases
}

// FinalPhase is the phase of the plan's `diff` and `finally`.
const FinalPhase = "finally"

// HasFinally reports whether the plan looks at the end state once the client is closed.
func (s *Spec) HasFinally() bool { return len(s.Finally)+len(s.Diff) > 0 }

// Conditions returns the conditions of the steps.
func (s *Spec) Conditions() []Condition {
	var conditions []Condition
	for step := range s.AllSteps() {
		if step.Await != nil {
			conditions = append(conditions, step.Await.When)
		} else if step.If != nil {
			conditions = append(conditions, step.If.When)
		}
	}
	return conditions
}
