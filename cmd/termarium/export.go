package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"termarium/driver/screen"
	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/mask"
	"termarium/plans"
)

func init() {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "export DIR DEST",
		Short:   "Write a copy of a campaign with its secrets masked, to publish",
		GroupID: groupResults,
		Long: `Write a copy of a campaign with its secrets masked, to publish.

It masks the plan's secrets, whose environment variables must be set, and keys of well-known formats. A binary file that
holds one is left out. DEST/export.json keeps each changed file's original hash, and the copy passes verify.`,
		Example:           "  termarium export campaign public\n  termarium report public",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			done, err := export(interruptible(cmd), args[0], args[1])
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), done)
			}
			printExported(cmd.OutOrStdout(), args[1], done)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	root.AddCommand(cmd)
}

func export(ctx context.Context, dir, dest string) (*evidence.Exported, error) {
	campaign, err := evidence.Open(dir)
	if err != nil {
		return nil, err
	}
	masker, err := planMasker(campaign)
	if err != nil {
		return nil, err
	}
	return campaign.Export(ctx, dest, evidence.ExportOptions{
		Masker: masker, Screens: castScreens, Accept: func(copied string) error { return sameResults(dir, copied, masker) },
	})
}

// castScreens yields the text of each new screen of a recording, as far as it can be played.
func castScreens(cast io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		player, err := screen.NewPlayer("", cast)
		for last := ""; err == nil; _, err = player.Next() {
			text := strings.Join(player.Frame().Lines(), "\n")
			if text != last && !yield(text) {
				return
			}
			last = text
		}
	}
}

// planMasker returns a masker for the secrets that any version of a campaign's plan declares.
func planMasker(campaign *evidence.Campaign) (*mask.Masker, error) {
	var secrets []mask.Secret
	for number := range campaign.Locks {
		if campaign.Exported() {
			break // they are masked already
		}
		dir, err := campaign.PlanDir(number)
		if err != nil {
			return nil, err
		}
		plan, err := plans.LoadStored(dir)
		if err != nil {
			return nil, err
		}
		declared, err := planSecrets(plan)
		if err != nil {
			return nil, badInput(err)
		}
		secrets = append(secrets, declared...)
	}
	masker, err := mask.New(secrets...)
	return masker, badInput(err)
}

func planSecrets(plan *plans.Plan) (secrets []mask.Secret, err error) {
	for i, secret := range plan.Secrets {
		switch value := os.Getenv(secret.Env); {
		case secret.Env == "":
			secrets = append(secrets, mask.Secret{Name: fmt.Sprintf("number %d of %s", i+1, plan.Path), Value: secret.Value})
		case value == "":
			err = errors.Join(err, fmt.Errorf("the plan declares the secret %s, which is not set; set it as it was for the campaign, so that it can be masked", secret.Env))
		default:
			secrets = append(secrets, mask.Secret{Name: secret.Env, Value: value})
		}
	}
	keys := map[string]bool{}
	for _, cell := range plan.Cells() {
		spec, specErr := plan.Spec(cell)
		if specErr != nil {
			return nil, specErr
		}
		if spec.Model != nil && spec.Model.Upstream != nil {
			keys[spec.Model.Upstream.KeyEnv] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		// A local server's key is often a word such as "none". It is no secret, and never entered the guest.
		if value := os.Getenv(name); len(value) >= 8 {
			secrets = append(secrets, mask.Secret{Name: name, Value: value})
		}
	}
	return secrets, err
}

// sameResults refuses a copy whose outcomes the masks have changed, other than those that are secrets themselves.
func sameResults(dir, copied string, masker *mask.Masker) error {
	original, err := analysis.Load(dir)
	if err != nil {
		return nil //nolint:nilerr // a campaign whose measures fail has no results to keep, and its evidence is still worth having
	}
	masked, err := analysis.Load(copied)
	if err != nil {
		return fmt.Errorf("masking spoils the results, so nothing is exported: %w", err)
	}
	for i, run := range original.Runs {
		for name, was := range run.Measures {
			if is := masked.Runs[i].Measures[name]; is != was && masker.String(was) == was {
				return fmt.Errorf("masking would change the measure %s of %s from %q to %q, so nothing is exported", name, run.ID, was, is)
			}
		}
	}
	return nil
}

func printExported(w io.Writer, dest string, done *evidence.Exported) {
	for _, name := range done.Masked {
		fmt.Fprintln(w, printable("masked    "+name))
	}
	for _, left := range done.LeftOut {
		fmt.Fprintln(w, printable("left out  "+left.Path+": "+left.Reason))
	}
	fmt.Fprintf(w, "Exported to %s. Attempts: %d; masked: %d; left out: %d.\nThe last hash of its journal is %s\n",
		printable(dest), done.Attempts, len(done.Masked), len(done.LeftOut), done.Head)
}
