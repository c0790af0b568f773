package plans

import "termarium/clients/yamlfile"

// recoding is the format of a file of exploratory measures.
type recoding struct {
	Measures   yamlfile.Map[Measure]    `yaml:"measures"`
	Hypotheses yamlfile.Map[Hypothesis] `yaml:"hypotheses"`
}

// Recoded returns the plan with the measures and hypotheses of another file, checked for every cell. The file may be a
// whole plan, of which nothing else is read. If it has no measures, the plan's own stay.
func (p *Plan) Recoded(path string, check func(*Plan, *Spec) error) (*Plan, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	node, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	if node.Get("steps") == nil {
		if _, err := yamlfile.Known[recoding](node); err != nil {
			return nil, err
		}
	}
	if node.Get("measures") == nil && node.Get("hypotheses") == nil {
		return nil, node.Pos.Errorf("the file has neither measures nor hypotheses")
	}
	own, _ := yamlfile.Split[recoding](node)
	_, kept := yamlfile.Split[recoding](p.body)
	if own.Get("measures") == nil {
		_, kept = yamlfile.Split[hypothesesOnly](p.body)
	}
	recoded := *p
	recoded.body = yamlfile.Overlay(kept, own)
	var errs yamlfile.Errors
	for _, cell := range p.cells {
		spec, err := recoded.Spec(cell)
		if err == nil {
			err = check(&recoded, spec)
		}
		if errs.Add(node.Pos, err); err != nil {
			break
		}
	}
	return &recoded, errs.Err()
}

type hypothesesOnly struct {
	Hypotheses yamlfile.Map[Hypothesis] `yaml:"hypotheses"`
}

// Hypotheses returns the plan's hypotheses. They span cells, so they take no variables.
func (p *Plan) Hypotheses() (yamlfile.Map[Hypothesis], error) {
	var only hypothesesOnly
	node, _ := yamlfile.Split[hypothesesOnly](p.body)
	err := yamlfile.Decode(node, &only, noVariables)
	return only.Hypotheses, err
}
