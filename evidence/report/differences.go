package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/matrix"
)

// The sizes of a plot of differences, in the units of its SVG.
const (
	axisWidth     = 220.0
	rowHeight     = 24.0
	letterWidth   = 7.6
	longestLabel  = 60
	mostContrasts = 60 // in a plot that no hypothesis asks for
)

// differences is a plot of contrasts that share one scale.
type differences struct {
	Title, Caption string
	Methods, Notes []string
	Rows           []difference
	Ticks          []tick
	AxisName       string
	Shared         string // what every row compares, if that is the same

	Left, Zero, End, Right, Top, Bottom, Width, Height float64
}

type difference struct {
	analysis.Contrast
	Name, Label, Summary         string // the label lacks what the rows share
	Values, Estimate, Span, Test string // as in Contrast.Texts
	X, From, To, Y               float64
}

type tick struct {
	X     float64
	Label string
}

// plannedDifferences plots the contrasts of each hypothesis that has some.
func (p *page) plannedDifferences() (plots []differences) {
	for _, h := range p.Hypotheses {
		if len(h.Contrasts) > 0 {
			plot := p.newDifferences(h.Contrasts)
			plot.Title = "Hypothesis " + h.Name
			plot.Caption = describeScope(h.Definition)
			plots = append(plots, plot)
		}
	}
	return plots
}

// otherDifferences plots, for each client, how the main measures differ between the levels of each other factor.
func (p *page) otherDifferences() (plots []differences, err error) {
	r := p.Results
	varied := slices.DeleteFunc(armFactors(r), func(factor string) bool { return len(r.Levels(factor)) < 2 })
	var by []string
	groups := 1
	if i := slices.Index(varied, "client"); i >= 0 && len(varied) > 1 {
		varied = slices.Delete(varied, i, i+1)
		by = []string{"client"}
		groups = len(r.Levels("client"))
	}
	for _, factor := range varied {
		for _, m := range p.Answer.Measures {
			m.Outcomes = tellingOutcomes(m, p.Total)
			if len(m.Outcomes) == 0 || groups*(len(r.Levels(factor))-1)*len(m.Outcomes) > mostContrasts {
				continue
			}
			one := *r
			one.Measures = []analysis.Measure{m}
			contrasts, warnings, err := one.Contrasts(factor, by)
			if err != nil {
				return nil, err
			}
			plot := p.newDifferences(contrasts)
			plot.Title = m.Name + " by " + factor
			plot.Caption = describeContrast(factor, varied)
			for _, warning := range warnings {
				plot.Notes = append(plot.Notes, warning.Text)
			}
			plots = append(plots, plot)
		}
	}
	return plots, nil
}

func describeContrast(factor string, varied []string) string {
	others := slices.DeleteFunc(slices.Clone(varied), func(other string) bool { return other == factor })
	return fmt.Sprintf("Each level of %s against the first%s.", factor, choose(len(others) == 0, "", ", averaged over "+list(others)))
}

// tellingOutcomes returns the outcomes whose shares can differ. Of two, the second only mirrors the first.
func tellingOutcomes(m analysis.Measure, total analysis.Group) (outcomes []string) {
	tally := total.Tallies[slices.IndexFunc(total.Tallies, func(t analysis.Tally) bool { return t.Measure == m.Name })]
	if tally.Numbers != nil {
		return []string{analysis.Measured}
	}
	for _, c := range tally.Counts {
		outcomes = append(outcomes, c.Outcome)
	}
	if m.Numeric || len(outcomes) < 2 {
		return nil
	} else if len(outcomes) == 2 {
		return outcomes[:1]
	}
	return outcomes
}

func (p *page) newDifferences(contrasts []analysis.Contrast) differences {
	first := contrasts[0]
	d := differences{AxisName: "difference in percentage points", Notes: analysis.ContrastNotes(contrasts)}
	reach := 1.0    // of the axis, to either side
	factor := 100.0 // from a difference to what the axis shows
	if first.Outcome == "" {
		unit := p.Measure(first.Measure).Definition.MeasuredIn
		d.AxisName = "difference of the means" + choose(unit == "", "", ", in "+unit)
		reach = reachOf(contrasts)
		factor = 1
	}
	if !slices.ContainsFunc(contrasts, func(c analysis.Contrast) bool { return p.comparisonOf(c) != p.comparisonOf(first) }) {
		d.Shared = p.comparisonOf(first)
		d.Top = rowHeight
	}
	var labels, summaries int
	for _, c := range contrasts {
		within := slices.DeleteFunc(analysis.PickLevels(c.Factors, p.Plan.Factors.Keys()), func(level string) bool { return level == "" })
		row := difference{Contrast: c, Name: strings.Join(append(within, p.comparisonOf(c)), ": ")}
		row.Label = choose(d.Shared == "", row.Name, strings.Join(within, ", "))
		row.Values, row.Estimate, row.Span, row.Test = c.Texts()
		row.Summary = summaryOf(c, factor)
		labels = max(labels, utf8.RuneCountInString(row.Label))
		summaries = max(summaries, utf8.RuneCountInString(row.Summary))
		d.Rows = append(d.Rows, row)
		if c.P != nil && !slices.Contains(d.Methods, c.Method) {
			d.Methods = append(d.Methods, c.Method)
		}
	}
	d.Left = math.Round(float64(labels)*letterWidth) + 24
	d.End = d.Left + axisWidth
	d.Right = d.End + 24
	d.Width = math.Round(max(d.Right+float64(summaries)*letterWidth, float64(len(d.Shared))*letterWidth))
	d.Bottom = d.Top + rowHeight*float64(len(contrasts)) + 4
	d.Height = d.Bottom + 42
	place := func(x *float64) float64 {
		return math.Round(10*(d.Left+axisWidth*(1+*cmp.Or(x, new(0.0))/reach)/2)) / 10
	}
	d.Zero = place(nil)
	for i := range d.Rows {
		row := &d.Rows[i]
		row.Y = d.Top + rowHeight*(float64(i)+0.5)
		row.X = place(row.Difference)
		row.From = place(row.Low)
		row.To = place(row.High)
	}
	for _, share := range []float64{-1, -0.5, 0, 0.5, 1} {
		d.Ticks = append(d.Ticks, tick{place(new(share * reach)), signed(share * reach * factor)})
	}
	return d
}

// reachOf returns a round number that no difference or end of an interval exceeds in size.
func reachOf(contrasts []analysis.Contrast) float64 {
	largest := 0.0
	for _, c := range contrasts {
		for _, x := range []*float64{c.Difference, c.Low, c.High} {
			largest = max(largest, math.Abs(*cmp.Or(x, new(0.0))))
		}
	}
	if largest == 0 {
		return 1
	}
	step := math.Pow(10, math.Floor(math.Log10(largest)))
	return step * math.Ceil(largest/step)
}

func (p *page) comparisonOf(c analysis.Contrast) string {
	return fmt.Sprintf("%s, %s vs %s", clip(p.masker.String(cmp.Or(c.Outcome, "mean")), longestLabel), c.Level, c.Baseline)
}

func summaryOf(c analysis.Contrast, factor float64) string {
	if c.Difference == nil {
		return "no contrast"
	}
	text := signed(*c.Difference * factor)
	if c.Low != nil {
		text += fmt.Sprintf(" (%s to %s)", signed(*c.Low*factor), signed(*c.High*factor))
	}
	return text + choose(len(c.Caveats) == 0, "", ", with "+c.Caveats.String())
}

func signed(x float64) string { return choose(x > 0, "+", "") + matrix.Number(x, "") }
