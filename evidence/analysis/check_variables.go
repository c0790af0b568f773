package analysis

import (
	"fmt"
	"slices"
	"strings"

	"termarium/evidence/analysis/internal/formula"
	"termarium/plans"
)

// secrets refuses a secret in an expression that is worked out from the stored plan, where no secret has its value.
func (r *review) secrets(spec *plans.Spec) {
	if len(r.plan.Secrets) == 0 {
		return
	}
	values := map[string]string{}
	for _, secret := range r.plan.Secrets {
		values[secret.Env] = "value"
	}
	filled, _ := r.plan.SpecWith(spec.Cell, values) // as far as it can be read
	for _, e := range codedOtherwise(spec, filled) {
		r.note(&r.faults, e.place, "${{ secrets.… }} has no value here, since results are worked out from the stored plan, "+
			"which holds no secret; use one of `canaries` instead", nil)
	}
}

// codedOtherwise returns the expressions of a cell's coding that read otherwise with other values of the variables.
func codedOtherwise(spec, other *plans.Spec) []expression {
	sources := map[place]string{}
	for _, e := range codingOf(other) {
		sources[e.place] = e.source.Value
	}
	return slices.DeleteFunc(codingOf(spec), func(e expression) bool {
		source, ok := sources[e.place]
		return !ok || source == e.source.Value
	})
}

// canaries refuses a canary that no cell plants, since it would read as never leaked, and one where it has no value.
func (r *review) canaries() {
	for _, canary := range r.plan.Canaries {
		plants := func(spec *plans.Spec) bool {
			other, _ := r.plan.SpecOfAttempt(spec.Cell, nil, map[string]string{canary.Value: "other"}) // as far as it can be read
			for _, e := range codedOtherwise(spec, other) {
				if e.measure == "" {
					r.note(&r.faults, e.place, "${{ canaries.… }} has no value here; look for `canary` events instead", nil)
				}
			}
			own := *spec
			own.Coding, other.Coding = plans.Coding{}, plans.Coding{}
			return fingerprint(own) != fingerprint(*other)
		}
		planted := false
		for spec := range r.readings {
			if planted = plants(spec); planted {
				break
			}
		}
		if !planted {
			text := fmt.Sprintf("the canary %q is never planted; write ${{ canaries.%[1]s }} in the plan itself, "+
				"since files that it copies and the values of cases are taken as they are", canary.Value)
			r.note(&r.faults, place{pos: canary.Pos, role: "`canaries`"}, text, nil)
		}
	}
}

// caseVariables refuses a variable that some cases lack, where it would read as empty text, which every text contains.
func (c *cellReview) caseVariables(f *formula.Formula, e expression) {
	for _, read := range f.FieldsOfFields("vars") {
		factor, name := read[0], read[1]
		pos, isCase := c.cells[0].CasePos(factor)
		_, carried := c.cells[0].Variables(factor).Get(name)
		// A name that no case has is refused as a misspelling.
		othersHave := isCase && c.variables[0].Fields[factor].Fields[name] != nil
		guarded := strings.Contains(e.source.Value, "in vars."+factor) || strings.Contains(e.source.Value, "factors."+factor)
		key := remarkKey{e.place, factor + "." + name}
		if othersHave && !carried && !guarded && !c.lacked[key] {
			c.lacked[key] = true
			text := fmt.Sprintf("the case %q, at %s, has no variable %q; give every case one, or first test `%[3]q in vars.%s`",
				c.cells[0].Levels()[factor], pos, name, factor)
			c.note(&c.faults, e.place, text, c.cells)
		}
	}
}

// caseText refuses a variable that is put between an expression's quotes, if Expr would not read it back as it is.
func (c *cellReview) caseText(e expression) {
	cell := c.spec.Cell
	for _, factor := range c.plan.Factors.Keys() {
		for _, variable := range cell.Variables(factor) {
			quoted := func(quote string) bool {
				return strings.ContainsAny(variable.Value, quote+"\\\r\n") && strings.Contains(e.source.Value, quote+variable.Value+quote)
			}
			if quoted(`"`) || quoted(`'`) {
				text := fmt.Sprintf("${{ %[1]s.%[2]s }} holds a quote, a backslash or a line end, which changes the meaning of the expression; "+
					"write vars.%[1]s[%[2]q] without quotes instead", factor, variable.Key)
				c.note(&c.faults, e.place, text, c.cells)
			}
		}
	}
}
