package main

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"termarium/evidence"
	"termarium/evidence/analysis/sheet"
)

var fullHash = regexp.MustCompile(`^[0-9a-f]{64}$`)

func init() {
	var expect string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "verify DIR", Short: "Recheck every hash of a campaign", GroupID: groupResults,
		Long: "Verify names each changed, missing or added file of the evidence, and exits 1 if there is one. Files beside the evidence\n" +
			"are only listed. It prints the journal's last hash, which covers all the evidence: publish it, and anyone can check a\n" +
			"copy with --expect. An export passes with the original's hash only if no file differs.",
		Example: "  termarium verify out\n  termarium verify out --expect \"$PUBLISHED_HASH\"", Args: cobra.ExactArgs(1), ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			expect = strings.ToLower(strings.TrimSpace(expect))
			if cmd.Flags().Changed("expect") && !fullHash.MatchString(expect) {
				return badInput(fmt.Errorf("--expect takes a SHA-256 of 64 hexadecimal digits, not %q", expect))
			}
			verdict, err := evidence.Verify(args[0], expect)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), verdict)
			} else {
				_, err = io.WriteString(cmd.OutOrStdout(), printable(describeVerdict(verdict)))
			}
			return cmp.Or(err, verdictError(args[0], verdict))
		},
	}
	cmd.Flags().StringVar(&expect, "expect", "", "the `hash` that the journal's last line must have")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	root.AddCommand(cmd)
}

func verdictError(dir string, v *evidence.Verdict) error {
	switch faults := len(v.Damage) - v.Differing; {
	case faults > 0:
		return fmt.Errorf("%s is damaged: %s", dir, plural(faults, "fault"))
	case v.Differing > 0:
		return fmt.Errorf("%s is an export of that campaign, and differs from it in %s. Its own last hash is %s", dir, plural(v.Differing, "file"), v.Head)
	}
	return nil
}

func describeVerdict(v *evidence.Verdict) string {
	var out strings.Builder
	for _, damage := range v.Damage {
		fmt.Fprintln(&out, damage.Error())
	}
	for _, name := range v.Added {
		fmt.Fprintf(&out, "Not evidence, and so not checked: %s\n", sheet.OneLine(name))
	}
	if len(v.Damage) > 0 {
		return out.String()
	}
	fmt.Fprintf(&out, "Intact: %s, %s and %s.\n", plural(v.Attempts, "sealed attempt"), plural(v.Files, "file"), plural(v.Lines, "journal line"))
	switch {
	case len(v.Locks) == 0:
	case evidence.IsWithheld(v.Locks[0]):
		fmt.Fprintf(&out, "The plan holds a short secret, so the hash of its lock is withheld. It has %s.\n", plural(len(v.Locks)-1, "amendment"))
	case v.PlanMasked:
		fmt.Fprintf(&out, "The journal names the lock %.16s…, with %s. The export masked files of the plan, so they cannot be checked against it.\n",
			v.Locks[0], plural(len(v.Locks)-1, "amendment"))
	default:
		fmt.Fprintf(&out, "The plan is that of the lock %.16s…, with %s.\n", v.Locks[0], plural(len(v.Locks)-1, "amendment"))
	}
	if v.ExportOfExpected {
		fmt.Fprintln(&out, "This is an export of that campaign, and no file differs.")
	}
	if v.Masked > 0 {
		fmt.Fprintf(&out, "This is an exported copy; export.json lists %s that were masked or left out.\n", plural(v.Masked, "file"))
	}
	if v.Withheld > 0 {
		fmt.Fprintf(&out, "Checked against this copy's hashes alone, since the original ones could give a short secret away: %s.\n", plural(v.Withheld, "attempt"))
	}
	for _, path := range v.Unsealed {
		fmt.Fprintf(&out, "Not sealed yet, and so not checked: %s\n", path)
	}
	fmt.Fprintf(&out, "The journal's last hash: %s\n", v.Head)
	return out.String()
}
