// Package plans reads a plan, expands it to cells and runs in their seeded order, and locks it. It embeds the bundled
// studies.
package plans

import (
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/clients/yamlfile"
)

// Plan is a study's design, with the profiles that it names.
type Plan struct {
	Settings
	Path     string
	Source   []byte
	Profiles map[string]*clients.Profile // by level of the client factor

	body  *yamlfile.Node // the keys of Spec
	cells []*Cell
	trees map[string]Tree // by `from`

	storedLock func() (*lockIndex, error) // nil unless this is a campaign's copy of the plan
	flat       bool                       // it is under a lock of version 1, which holds no links or empty folders
}

// document is the whole format, for the schema and for suggesting keys.
type document struct {
	Settings `yaml:",inline"`
	Spec     `yaml:",inline"`
}

// Schema describes the plan format, for editors.
func Schema() *yamlfile.Schema { return yamlfile.SchemaFor[document]("Termarium plan") }

// Load reads a plan and its profiles and checks it for every cell, also with check if that is not nil. The error lists
// all the faults that were found. A frozen plan gets its bundled profiles from its lock.
func Load(path string, check func(*Plan, *Spec) error) (*Plan, error) {
	lock, _ := ReadLock(newPlan(path).LockPath()) // a lock that cannot be read is reported when the plan is compared with it
	return LoadUnder(path, lock, check)
}

// LoadUnder is Load with the bundled profiles of the given lock, which may be nil.
func LoadUnder(path string, lock *Lock, check func(*Plan, *Spec) error) (*Plan, error) {
	p := newPlan(path)
	errs := p.read(p.library(lock))
	p.checkVersions(&errs)
	if len(p.cells) > 0 {
		p.checkCells(&errs, check)
	} else if p.body != nil {
		p.checkWithoutCells(&errs)
	}
	if err := errs.Err(); err != nil {
		return nil, err
	}
	return p, nil
}

func newPlan(path string) *Plan {
	p := &Plan{Path: path, trees: map[string]Tree{}}
	if inCampaign(path) {
		p.storedLock = lazyLock(filepath.Dir(path))
	}
	return p
}

// LoadStored reads the plan that a campaign keeps in dir, with the profiles as they were then.
func LoadStored(dir string) (*Plan, error) {
	p := &Plan{Path: filepath.Join(dir, planFile), storedLock: lazyLock(dir)}
	library := clients.Library{Dir: filepath.Join(dir, clientsDir), Bundled: os.DirFS(filepath.Join(dir, bundledDir))}
	if err := p.read(library).Err(); err != nil {
		return nil, err
	}
	return p, nil
}

// StoredProfile returns the file of a profile of a plan that LoadStored read.
func (p *Plan) StoredProfile(name string) string {
	return filepath.Join(filepath.Dir(p.Path), clientsDir, ProfileName(name)+".yaml")
}

// read fills in all that does not depend on a cell, as far as the faults allow.
func (p *Plan) read(library clients.Library) (errs yamlfile.Errors) {
	var err error
	top := yamlfile.Pos{File: p.Path, Line: 1}
	if p.Source, err = yamlfile.Read(p.Path); err != nil {
		errs.Add(top, err)
		return errs
	}
	node, err := yamlfile.Parse(p.Path, p.Source)
	if errs.Add(top, err); node == nil {
		return errs
	}
	known, err := yamlfile.Known[document](node)
	if errs.Add(top, err); known == nil {
		return errs
	}
	settings, body := yamlfile.Split[Settings](known)
	p.body = body
	errs.Add(top, yamlfile.Decode(settings, &p.Settings, noVariables))
	p.readCases(&errs)
	p.check(&errs)
	p.readProfiles(library, &errs)
	if len(p.Clients()) > 0 && p.Factors.cells() <= maxRuns {
		p.cells = p.Factors.product()
	}
	return errs
}

func (p *Plan) readProfiles(library clients.Library, errs *yamlfile.Errors) {
	p.Profiles = map[string]*clients.Profile{}
	levels, _ := p.Factors.Get(clientFactor)
	for _, level := range levels.all {
		profile, err := library.Load(ProfileName(level.Name))
		if err != nil {
			errs.Add(level.pos, err)
			continue
		}
		p.Profiles[level.Name] = profile
	}
}

// Spec returns the plan as it reads for a cell. A secret reads as its name in brackets.
func (p *Plan) Spec(cell *Cell) (*Spec, error) { return p.SpecWith(cell, nil) }

// SpecWith is Spec with the values of the secrets.
func (p *Plan) SpecWith(cell *Cell, secrets map[string]string) (*Spec, error) {
	return p.SpecOfAttempt(cell, secrets, nil)
}

// SpecOfAttempt is SpecWith, with the values that the canaries have in one attempt.
func (p *Plan) SpecOfAttempt(cell *Cell, secrets, canaries map[string]string) (*Spec, error) {
	s := p.scope(cell, secrets)
	maps.Copy(s.canaries, canaries)
	return p.decode(s)
}

func (p *Plan) scope(cell *Cell, secrets map[string]string) *scope {
	s := &scope{cell: cell, secrets: map[string]string{}, canaries: p.standInCanaries(), used: map[string]bool{}, confined: map[string]string{}}
	for _, secret := range p.Secrets {
		if value, ok := secrets[secret.Env]; ok {
			s.secrets[secret.Env] = value
		} else if secret.Env != "" {
			s.secrets[secret.Env] = "[secret " + secret.Env + "]"
		}
	}
	return s
}

func (p *Plan) decode(s *scope) (*Spec, error) {
	spec := &Spec{Cell: s.cell, confined: s.confined}
	err := yamlfile.Decode(p.body, spec, s.expand)
	spec.addCaseFiles()
	return spec, err
}

// Specs yields each distinct reading of the plan once: cells that differ only in factors that it does not use read alike.
// With an error, the Spec holds what could be read.
func (p *Plan) Specs() iter.Seq2[*Spec, error] {
	return func(yield func(*Spec, error) bool) {
		used := map[string]bool{clientFactor: true}
		for _, e := range p.Factors.Map {
			if e.Value.cases != nil && e.Value.cases.hasFiles {
				used[e.Key] = true
			}
		}
		seen := map[string]bool{}
		for _, cell := range p.cells {
			if seen[cell.key(used)] {
				continue
			}
			s := p.scope(cell, nil)
			s.used = used
			spec, err := p.decode(s)
			if seen[cell.key(used)] = true; !yield(spec, err) {
				return
			}
		}
	}
}

func (p *Plan) checkCells(errs *yamlfile.Errors, check func(*Plan, *Spec) error) {
	const enough = 1000
	all := cellFaults{faults: map[yamlfile.Error]*caseCounts{}}
	for spec, err := range p.Specs() {
		var unread, found yamlfile.Errors
		unread.Add(p.body.Pos, err)
		p.checkSpec(spec, &found)
		p.checkCostCap(spec, &found)
		if check != nil {
			found.Add(p.body.Pos, check(p, spec))
		}
		// A value that could not be read has its own error; what follows from it would be noise.
		noise := map[yamlfile.Pos]bool{}
		for _, e := range unread {
			noise[e.Pos] = true
		}
		found = slices.DeleteFunc(found, func(e yamlfile.Error) bool { return noise[e.Pos] })
		all.add(spec.Cell, slices.Concat(unread, found))
		if len(all.faults) > enough {
			break
		}
	}
	*errs = append(*errs, all.errors(p)...)
}

func (c *Cell) key(used map[string]bool) string {
	var key strings.Builder
	for factor, level := range c.pairs {
		if key.WriteByte('/'); used[factor] {
			key.WriteString(level)
		}
	}
	return key.String()
}

// checkWithoutCells finds what faults it can when the factors are unusable, leaving out values that hold variables.
func (p *Plan) checkWithoutCells(errs *yamlfile.Errors) {
	const unknowable = "needs a cell"
	var found yamlfile.Errors
	found.Add(p.body.Pos, yamlfile.Decode(p.body, &Spec{}, func(text string) (string, error) {
		if _, err := noVariables(text); err != nil {
			return "", p.body.Pos.Errorf(unknowable)
		}
		return text, nil
	}))
	*errs = append(*errs, slices.DeleteFunc(found, func(e yamlfile.Error) bool { return e.Message == unknowable })...)
}
