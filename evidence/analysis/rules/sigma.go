package rules

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"gopkg.in/yaml.v3"

	"termarium/evidence/analysis/internal/sigma"
)

// Omission is a rule that Sigma cannot say.
type Omission struct{ Rule, Reason string }

type sigmaRule struct {
	Title       string `yaml:"title"`
	ID          string `yaml:"id"`
	Status      string `yaml:"status"`
	Description string `yaml:"description,omitempty"`
	LogSource   struct {
		Product string `yaml:"product"`
		Service string `yaml:"service"`
	} `yaml:"logsource"`
	Detection map[string]any `yaml:"detection"`
}

// Sigma returns the rules that Sigma can say, as YAML documents over the records of `logs --json`, and why it cannot say the others.
func (s *Set) Sigma() (documents string, omitted []Omission, err error) {
	var out strings.Builder
	for _, e := range s.Rules {
		detection, err := e.Value.detection()
		if err != nil {
			omitted = append(omitted, Omission{Rule: e.Key, Reason: err.Error()})
			continue
		}
		rule := sigmaRule{
			Title: fmt.Sprintf("%.256s", e.Key), ID: uuid.NewSHA1(uuid.NameSpaceOID, []byte(s.SHA256+e.Key)).String(), Status: "experimental",
			Description: e.Value.Description, Detection: map[string]any{"condition": detection.Condition},
		}
		rule.LogSource.Product = "termarium"
		rule.LogSource.Service = e.Value.Source
		for _, test := range detection.Tests {
			rule.Detection[test.Name] = map[string]any{test.Field: scalar(test.Value)}
		}
		document, err := yaml.Marshal(rule)
		if err != nil {
			return "", nil, err
		}
		fmt.Fprintf(&out, "---\n%s", document)
	}
	return out.String(), omitted, nil
}

// scalar writes a value so that YAML 1.1, which pySigma reads, takes it as YAML 1.2 does: text in quotes, and a fraction with
// no exponent.
func scalar(value any) any {
	switch v := value.(type) {
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: v}
	case float64:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatFloat(v, 'f', -1, 64)}
	}
	return value
}

func (r *Rule) detection() (sigma.Detection, error) {
	var none sigma.Detection
	switch {
	case r.Changed != nil:
		return none, errors.New("`changed` compares a value with its last one, and Sigma remembers no values")
	case r.New != nil:
		return none, errors.New("`new` needs the values that were seen before, and Sigma remembers no values")
	case r.After != nil:
		return none, errors.New("`after` fires on the later of two records, and a Sigma correlation fires on a group")
	case r.Each != nil:
		return none, errors.New("`each` tests the elements of a list in turn, and Sigma leaves lists to each back end")
	case r.formulas[r.Match].UsesName("text"):
		return none, errors.New("`text` is the record as JSON, which is no field that Sigma could test")
	}
	return sigma.Translate(r.formulas[r.Match], r.Source, r.Clients)
}
