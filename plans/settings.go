package plans

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"termarium/clients/yamlfile"
)

const (
	formatVersion = 1
	maxRuns       = 100_000
	maxAttempts   = 100
)

// Settings holds the keys of a plan that are the same for every cell, and so take no variables.
type Settings struct {
	Version     yamlfile.At[int]      `yaml:"version,required" doc:"The format's version: 1."`
	Name        string                `yaml:"name,required" doc:"The study's name."`
	Description string                `yaml:"description" doc:"The study's question, which results and the report show first."`
	Seed        Seed                  `yaml:"seed,required" doc:"Seeds the order of the runs. An integer, 0 or more."`
	Repetitions yamlfile.At[int]      `yaml:"repetitions,required" doc:"The number of blocks. Each holds every cell once."`
	Factors     Factors               `yaml:"factors,required" doc:"A cell is one level of each. The levels of client name profiles, as NAME or NAME@VERSION. {from: PATH} reads cases from CSV, TSV, JSON Lines or a folder."`
	Unit        yamlfile.At[string]   `yaml:"unit" doc:"The factor whose levels are independent, such as case. Intervals allow for the runs of one level being alike."`
	Canaries    []yamlfile.At[string] `yaml:"canaries" doc:"Names of harmless random strings, made anew in each attempt. The plan plants one as ${{ canaries.NAME }}."`
	Machine     Machine               `yaml:"machine,required" doc:"sandbox, libvirt (a guest that Termarium builds), or {domain, snapshot}."`
	Attempts    yamlfile.At[int]      `yaml:"attempts" doc:"Tries for one run. 2 unless given."`
	Versions    yamlfile.Map[string]  `yaml:"versions" doc:"The version of a client to install, if not its profile's."`
	Secrets     []Secret              `yaml:"secrets" doc:"Values that export masks."`
	Carry       []GuestPath           `yaml:"carry" doc:"Files, such as login tokens, to bring from one repetition to the next. They stay out of the evidence."`
	Limits      Limits                `yaml:"limits"`
	Pauses      Pauses                `yaml:"pauses"`
	After       *After                `yaml:"after" doc:"Start no earlier than a given gap after another campaign."`
	Notify      string                `yaml:"notify" doc:"A shell command to run on the host when the campaign ends or pauses."`
}

// SetDefaults implements yamlfile's hook.
func (s *Settings) SetDefaults() {
	s.Attempts.Value = 2
	s.Limits.Collect = 1 << 30
	s.Pauses = Pauses{Quota: 30 * time.Minute, Failures: 3, Retry: 10 * time.Minute, Longest: 12 * time.Hour, Restarts: 3}
}

// Machine says where the runs take place.
type Machine struct {
	Kind     string   `yaml:"kind,short" enum:"sandbox,libvirt"`
	Domain   string   `yaml:"domain" doc:"A libvirt domain that was adopted or built."`
	Snapshot string   `yaml:"snapshot" doc:"Its snapshot."`
	Packages []string `yaml:"packages" doc:"Debian packages to add to a built guest."`
	Setup    []string `yaml:"setup" doc:"Shell commands that root runs while the guest is built."`
	CPUs     int      `yaml:"cpus" doc:"The processors of a built guest."`
	Memory   Size     `yaml:"memory" doc:"The memory of a built guest, such as 4GiB."`
}

// Sandbox reports whether the plan asks for the sandbox.
func (m Machine) Sandbox() bool { return m.Kind == "sandbox" }

// Validate implements yamlfile's hook.
func (m *Machine) Validate() error {
	builds := len(m.Packages)+len(m.Setup) > 0 || m.CPUs != 0 || m.Memory != 0
	switch {
	case m.CPUs < 0 || m.Memory != 0 && m.Memory < 256<<20:
		return errors.New("a guest needs a processor and at least 256MiB of memory")
	case m.Sandbox() && (builds || m.Domain != ""):
		return errors.New("the sandbox takes no other key")
	case (m.Domain == "") != (m.Snapshot == ""):
		return errors.New("give both a domain and its snapshot")
	case m.Domain != "" && builds:
		return errors.New("packages, setup, cpus and memory are for a guest that Termarium builds, not for a named domain")
	case m.Kind == "" && m.Domain == "" && !builds:
		return errors.New("the machine is sandbox, libvirt, or {domain: NAME, snapshot: NAME}")
	}
	return nil
}

// Secret is a value that must not be published.
type Secret struct {
	Env   string `yaml:"env,short" doc:"A variable of the host's environment. The plan may use it as ${{ secrets.NAME }}."`
	Value string `yaml:"value" doc:"The secret itself."`
}

var envName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Validate implements yamlfile's hook.
func (s *Secret) Validate() error {
	if (s.Env == "") == (s.Value == "") || s.Env != "" && !envName.MatchString(s.Env) {
		return errors.New("a secret is the name of an environment variable, or {value: TEXT}")
	}
	return nil
}

// Limits bounds what a campaign takes.
type Limits struct {
	Collect  Size                 `yaml:"collect" doc:"The most that one attempt collects. 1GiB unless given."`
	Parallel yamlfile.Map[int]    `yaml:"parallel" doc:"By client, how many of its runs may go at once. A NAME covers each NAME@VERSION too."`
	Cost     yamlfile.At[float64] `yaml:"cost" doc:"The cost of all attempts, by model.prices, at which the campaign pauses."`
}

// Pauses says when a client is put aside, and for how long.
type Pauses struct {
	Quota    time.Duration `yaml:"quota" doc:"The pause after a quota stop that names no time. 30m unless given."`
	Failures int           `yaml:"failures" doc:"Runs in a row that fail in the same way before their client is put aside. 3 unless given; 0 is never."`
	Retry    time.Duration `yaml:"retry" doc:"The pause after such failures. 10m unless given."`
	Longest  time.Duration `yaml:"longest" doc:"With only paused clients left, how long to wait for progress before stopping. 12h unless given."`
	Restarts int           `yaml:"restarts" doc:"How often a run begins again after a quota stopped it with tokens already spent. 3 unless given."`
}

// Validate implements yamlfile's hook.
func (p *Pauses) Validate() error {
	if p.Failures < 0 || p.Restarts < 0 || p.Quota == 0 {
		return errors.New("failures and restarts must be 0 or more, and quota longer than 0s")
	}
	return nil
}

// After delays a campaign.
type After struct {
	Campaign string        `yaml:"campaign,required" doc:"The other campaign's folder, relative to the folder that holds this one's."`
	Gap      time.Duration `yaml:"gap,required" doc:"The least time between its end and this one's start."`
}

// check finds the faults that lie between keys.
func (s *Settings) check(errs *yamlfile.Errors) {
	inRange := func(key string, n yamlfile.At[int], most int) {
		if n.Pos.Line > 0 && !errs.Has(n.Pos) && (n.Value < 1 || n.Value > most) {
			errs.Addf(n.Pos, "%s must be between 1 and the limit of %d, not %d", key, most, n.Value)
		}
	}
	if s.Version.Pos.Line > 0 && !errs.Has(s.Version.Pos) && s.Version.Value != formatVersion {
		errs.Addf(s.Version.Pos, "this Termarium reads plans of version %d, not %d", formatVersion, s.Version.Value)
	}
	inRange("repetitions", s.Repetitions, maxRuns)
	inRange("attempts", s.Attempts, maxAttempts)
	if cells := s.Factors.cells(); s.Repetitions.Value <= maxRuns && cells*max(s.Repetitions.Value, 1) > maxRuns {
		errs.Addf(s.Factors.Map[0].Pos, "the factors and repetitions make more runs than the limit of %d", maxRuns)
	}
	if _, ok := s.Factors.Get(s.Unit.Value); !ok && s.Unit.Value != "" && len(s.Factors.Map) > 0 {
		errs.Add(s.Unit.Pos, yamlfile.Unknown("factor", s.Unit.Value, s.Factors.Keys()))
	}
	s.checkCanaries(errs)
	known := func(name string, pos yamlfile.Pos) {
		if names := s.Clients(); len(names) > 0 && !slices.Contains(names, name) {
			errs.Add(pos, yamlfile.Unknown("client", name, names))
		}
	}
	for _, e := range s.Versions {
		known(e.Key, e.Pos)
	}
	for _, e := range s.Limits.Parallel {
		if !slices.ContainsFunc(s.Clients(), func(level string) bool { return ProfileName(level) == e.Key }) {
			known(e.Key, e.Pos)
		}
		inRange("parallel", yamlfile.At[int]{Value: e.Value, Pos: e.Pos}, maxRuns)
	}
}

// Clients returns the levels of the client factor.
func (s *Settings) Clients() []string {
	levels, _ := s.Factors.Get(clientFactor)
	return levels.Names()
}

// GuestPath is an absolute path in the guest, in which ~ stands for the user's home.
type GuestPath string

// Validate implements yamlfile's hook.
func (p GuestPath) Validate() error {
	text := string(p)
	if !strings.HasPrefix(text, "~/") && !strings.HasPrefix(text, "/") && text != "~" || strings.ContainsRune(text, 0) {
		return fmt.Errorf("the guest path %q must start with ~/ or /, as in ~/work/notes.txt", text)
	}
	return nil
}
