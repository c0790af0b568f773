package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/power"
)

type powerOptions struct {
	design   power.Design
	target   float64
	pilotDir string
	pilot    power.Pilot
	json     bool
}

func init() {
	var o powerOptions
	cmd := &cobra.Command{
		Use: "power", Short: "Work out how many runs an effect needs", GroupID: groupStart, Args: cobra.NoArgs,
		Long: "Power draws seeded campaigns of two levels, and gives each the test of `results --contrast`.\n\n" +
			"Give --baseline for the share of an outcome, or --sd for a number. --icc makes it a study of cases, each of which runs under\n" +
			"both levels, as with `unit` in a plan. --pilot takes these figures from a campaign.\n\n" +
			"With the whole size (--repetitions, and --cases if there are cases) it prints the power. Otherwise it finds the size that\n" +
			"reaches --power: the cases if those are not given, else the repetitions.",
		Example: "  termarium power --baseline 0.5 --effect 0.2\n" +
			"  termarium power --baseline 0.5 --effect 0.15 --icc 0.4 --repetitions 3\n" +
			"  termarium power --sd 40 --effect 10 --icc 0.5 --cases 30 --repetitions 5\n" +
			"  termarium power --pilot out --contrast hint --measure passed --outcome true --effect 0.15 --repetitions 3",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.pilotDir == "" {
				return o.run(cmd.OutOrStdout(), cmd.Flags().Changed)
			}
			return printMasked(cmd.OutOrStdout(), cmd.ErrOrStderr(), []string{o.pilotDir}, func(out, notes io.Writer) error {
				if err := o.readPilot(notes); err != nil {
					return err
				}
				return o.run(out, cmd.Flags().Changed)
			})
		},
	}
	flags, d := cmd.Flags(), &o.design
	flags.SortFlags = false
	flags.Float64Var(&d.Effect, "effect", 0, "the true `difference` to be found; of shares, 0.1 is 10 percentage points")
	flags.Float64Var(&d.Baseline, "baseline", 0, "the outcome's `share` under the first level")
	flags.Float64Var(&d.SD, "sd", 0, "a number's standard `deviation` under one level, over all cases and runs")
	flags.Float64Var(&d.ICC, "icc", 0, "how much cases differ: the `part` of the variance that lies between them, from 0 to 1")
	flags.Float64Var(&d.Correlation, "correlation", 1, "the `correlation` of a case's difficulty under the two levels; below 1, the effect varies by case")
	flags.IntVar(&d.Cases, "cases", 0, "the `number` of cases")
	flags.IntVar(&d.Repetitions, "repetitions", 0, "the `number` of runs under each level, of each case if there are cases")
	flags.Float64Var(&o.target, "power", 0.8, "the `chance` of finding the effect that the size must reach")
	flags.Float64Var(&d.Alpha, "alpha", 0.05, "the effect is found if p is below this `level`")
	flags.IntVar(&d.Draws, "draws", 4000, "the `number` of campaigns to draw")
	flags.Uint64Var(&d.Seed, "seed", 1, "the `seed` of the draws")
	flags.StringVar(&o.pilotDir, "pilot", "", "take the baseline or sd, icc and correlation from the campaign in this `folder`")
	flags.StringVar(&o.pilot.Factor, "contrast", "", "the pilot's `factor`, whose first two levels are compared")
	flags.StringVar(&o.pilot.Measure, "measure", "", "the pilot's `measure`")
	flags.StringVar(&o.pilot.Outcome, "outcome", "", "the measure's `outcome`, unless it is a number")
	flags.StringToStringVar(&o.pilot.Where, "where", nil, "the pilot's level of each other factor, as `factor=level`")
	flags.BoolVar(&o.json, "json", false, "print JSON")
	_ = cmd.MarkFlagRequired("effect") // the flag exists
	cmd.MarkFlagsOneRequired("baseline", "sd", "pilot")
	cmd.MarkFlagsRequiredTogether("pilot", "contrast", "measure")
	cmd.MarkFlagsMutuallyExclusive("pilot", "icc")
	cmd.MarkFlagsMutuallyExclusive("pilot", "correlation")
	cmd.MarkFlagsMutuallyExclusive("pilot", "baseline", "sd")
	root.AddCommand(cmd)
}

func (o *powerOptions) readPilot(notes io.Writer) error {
	r, err := analysis.Load(o.pilotDir)
	if err != nil {
		return err
	}
	printCautions(notes, r)
	pilot, err := o.pilot.Assumptions(r)
	if err != nil {
		return err
	}
	o.design.Numeric = pilot.Numeric
	o.design.Paired = pilot.Paired
	o.design.Baseline = pilot.Baseline
	o.design.SD = pilot.SD
	o.design.ICC = pilot.ICC
	o.design.Correlation = pilot.Correlation
	fmt.Fprintln(notes, "Note: A small pilot gives rough figures. Try others near them, too.")
	return nil
}

func (o *powerOptions) run(w io.Writer, given func(flag string) bool) error {
	d := o.design
	d.Numeric = d.Numeric || given("sd")
	d.Paired = d.Paired || given("icc")
	whole := given("repetitions") && (given("cases") || !d.Paired)
	switch {
	case o.pilotDir == "" && (given("outcome") || given("where")):
		return badInput(errors.New("--outcome and --where go with --pilot"))
	case !d.Paired && (given("cases") || given("correlation")):
		return badInput(errors.New("a study of cases needs --icc, or a pilot whose plan has a unit: " +
			"0 if all cases are alike, 1 if the repetitions of a case always agree; try 0.3 and 0.7 if you do not know"))
	case given("cases") && d.Cases == 0:
		return badInput(errors.New("--cases must be 2 or more; leave it out to have it worked out"))
	case whole && given("power"):
		return badInput(errors.New("the size is given, so --power leaves nothing to work out; leave out one of the two"))
	}
	var answer power.Answer
	var err error
	if whole {
		answer, err = d.Power()
	} else {
		if !given("repetitions") {
			d.Repetitions = 1
		}
		answer, err = d.Size(o.target)
	}
	switch {
	case err != nil:
		return err
	case o.json:
		return printJSON(w, answer)
	}
	printPower(w, answer)
	return nil
}

func printPower(w io.Writer, a power.Answer) {
	size := plural(a.Repetitions, "repetition")
	if a.Paired {
		size = plural(a.Cases, "case") + " with " + size
	}
	fmt.Fprintf(w, "%s under each of 2 levels, %d runs in all: power %.1f%% (± %.1f)\n\n", size, a.Runs, 100*a.Power, 100*a.Margin)
	if a.Numeric {
		fmt.Fprintf(w, "Assumed: normal numbers with a standard deviation of %v, whose means differ by %v.\n", a.SD, a.Effect)
	} else {
		fmt.Fprintf(w, "Assumed: shares of %.4g%% and %.4g%%.\n", 100*a.Baseline, 100*(a.Baseline+a.Effect))
	}
	if a.Paired {
		fmt.Fprintf(w, "Cases have an ICC of %v, and a correlation of %v between the levels.\n", a.ICC, a.Correlation)
	}
	if a.Paired && a.Correlation == 1 && a.ICC > 0 {
		fmt.Fprintln(w, "That is the best case. If the effect varies by case, more runs are needed; try --correlation 0.8.")
	}
	fmt.Fprintf(w, "Test: %s, two-sided, p < %v, in %d campaigns drawn with seed %d.\n", a.Method, a.Alpha, a.Draws, a.Seed)
}
