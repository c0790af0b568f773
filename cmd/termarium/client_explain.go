package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"termarium/clients"
	"termarium/driver"
)

// maxScreenFile is the largest text screen, in bytes.
const maxScreenFile = 4 << 20

var castHeader = regexp.MustCompile(`^\x{feff}?\s*\{.*"(version|width)"\s*:`)

func init() {
	cmd := &cobra.Command{
		Use:   "explain NAME FILE",
		Short: "Show how a profile reads a saved screen",
		Long: "Show the rows that each rule of a profile matches, and the decision: ready, busy, dialog or unknown.\n" +
			"NAME is a profile in ./clients, a bundled one, or a path. FILE is a text screen or a recording.",
		Example: "  termarium client explain codex screen.txt\n  termarium client explain codex terminal-1.cast --at 12.5 --json",
		Args:    cobra.ExactArgs(2),
	}
	asJSON := cmd.Flags().Bool("json", false, "print the decision as JSON")
	at := atFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		second, err := at()
		if err != nil {
			return err
		}
		profile, err := findProfile(args[0])
		if err != nil {
			return badInput(err)
		}
		e, err := explainFile(profile, args[1], second)
		if err != nil {
			return badInput(err)
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), e)
		}
		_, err = io.WriteString(cmd.OutOrStdout(), printable(describeScreen(e)))
		return err
	}
	clientCmd.AddCommand(cmd)
}

func explainFile(p *clients.Profile, name string, at float64) (e driver.Explanation, err error) {
	file, err := os.Open(name)
	if err != nil {
		return e, err
	}
	defer file.Close()
	r := bufio.NewReader(file)
	if head, _ := r.Peek(512); castHeader.Match(head) || filepath.Ext(name) == ".cast" {
		return driver.ExplainRecording(p, name, r, at)
	}
	text, err := io.ReadAll(io.LimitReader(r, maxScreenFile+1))
	switch {
	case err != nil:
		return e, err
	case !math.IsInf(at, 1):
		return e, fmt.Errorf("%s is a text screen, and --at needs a recording", name)
	case len(text) > maxScreenFile || strings.Count(string(text), "\n") > 10000:
		return e, fmt.Errorf("%s is too large for a screen: the limits are 4 MiB and 10000 rows", name)
	case slices.Contains(text, 0):
		return e, fmt.Errorf("%s is not UTF-8 text; save the screen in that encoding", name)
	}
	return driver.Explain(p, string(text)), nil
}

// describeScreen lists the rows, each with the rules that match it below, and then the decision.
func describeScreen(e driver.Explanation) string {
	var b strings.Builder
	rules := slices.Sorted(maps.Keys(e.Matches))
	for i, line := range e.Lines {
		if line != "" || i > 0 && e.Lines[i-1] != "" {
			fmt.Fprintln(&b, strings.TrimRight(fmt.Sprintf("%3d │ %s", i+1, line), " "))
		}
		here := slices.DeleteFunc(slices.Clone(rules), func(rule string) bool { return !slices.Contains(e.Matches[rule], i+1) })
		if len(here) > 0 {
			fmt.Fprintf(&b, "    ↑ %s\n", strings.Join(here, ", "))
		}
	}
	fmt.Fprintf(&b, "\n%s: %s\n", strings.TrimSpace(e.State+" "+e.Kind), e.Reason)
	if e.Composer != nil {
		fmt.Fprintf(&b, "  the composer holds: %q\n", *e.Composer)
	}
	for _, miss := range e.Misses {
		fmt.Fprintf(&b, "  %s\n", miss)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Captures)) {
		fmt.Fprintf(&b, "  %s: %s\n", name, e.Captures[name])
	}
	if e.Offered != nil {
		fmt.Fprintf(&b, "  offers: %s\n", cmp.Or(strings.Join(e.Offered, ", "), "nothing"))
	}
	for _, meaning := range e.Offered {
		fmt.Fprintf(&b, "  keys for %s: %s\n", meaning, e.Keys[meaning])
	}
	for _, meaning := range slices.Sorted(maps.Keys(e.Withheld)) {
		fmt.Fprintf(&b, "  cannot choose %s: %s\n", meaning, e.Withheld[meaning])
	}
	return b.String()
}
