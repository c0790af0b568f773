package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"termarium/evidence"
	"termarium/evidence/report"
)

func init() {
	var oneFile bool
	var out string
	var labels labelsFlag
	cmd := &cobra.Command{
		Use: "report DIR", Short: "Write a campaign as a web page, with a replay of every run", GroupID: groupResults, Args: cobra.ExactArgs(1),
		ValidArgsFunction: completeFolder,
		Long: fmt.Sprintf("Report writes DIR/report.html, which works offline, and prints its path. Past %d MB of runs, the rest go to the\n"+
			"folder DIR/report beside it. Secrets whose variables are set are masked; to publish a page, use the one in an export.", report.InlineLimit>>20),
		Example: "  termarium report out\n  termarium report /archive/out --out study.html",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			options := report.Options{Inline: report.InlineLimit, Labels: labels}
			if oneFile {
				options.Inline = math.MaxInt
			}
			if cmd.Flags().Changed("out") {
				if options.File, err = pagePath(args[0], out); err != nil {
					return badInput(err)
				}
			}
			return printReport(cmd, args[0], options)
		},
	}
	cmd.Flags().BoolVar(&oneFile, "one-file", false, "keep every replay in the page, however large it gets")
	cmd.Flags().StringVar(&out, "out", "", "write one whole page to this `path`, a file that ends in .html or a folder, and nothing in the campaign")
	labels.addTo(cmd)
	root.AddCommand(cmd)
}

// pagePath returns the file that --out names, once its folder exists.
func pagePath(campaign, out string) (string, error) {
	if ending := filepath.Ext(out); ending != ".html" && ending != ".htm" {
		out = filepath.Join(out, evidence.ReportFile)
	}
	if evidence.Inside(campaign, out) {
		return "", fmt.Errorf("%s lies inside the campaign; give a place outside it, or no --out", out)
	}
	return out, os.MkdirAll(filepath.Dir(out), 0o777)
}

func printReport(cmd *cobra.Command, dir string, options report.Options) error {
	written, err := report.Write(interruptible(cmd), dir, options)
	if options.File == "" && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)) {
		return fmt.Errorf("%w\nIf the campaign is read-only, write the page elsewhere with --out FILE.html", err)
	} else if err != nil {
		return err
	}
	if err := warnOfSecrets(cmd.ErrOrStderr(), dir); err != nil {
		return err
	}
	if written.Beside > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "The replays of %d runs are in %s; keep that folder beside the page, or use --one-file.\n",
			written.Beside, printable(filepath.Join(dir, evidence.ReportDir)))
	}
	fmt.Fprintln(cmd.OutOrStdout(), printable(written.Path))
	return nil
}
