package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis/coders"
)

// labelsFlag is the value of --labels, which may be repeated.
type labelsFlag []coders.Labels

func (f *labelsFlag) Type() string   { return "labels" }
func (f *labelsFlag) String() string { return "" }

func (f *labelsFlag) Set(text string) error {
	source, path, _ := strings.Cut(text, "=")
	if strings.TrimSpace(source) == "" || path == "" {
		return errors.New("say who gave the labels, and then name their sheet, as in model:NAME=labels.csv or person:AB=sheet.csv")
	}
	*f = append(*f, coders.Labels{Source: strings.TrimSpace(source), Path: path})
	return nil
}

func (f *labelsFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().Var(f, "labels", "add the columns of a coder's sheet as measures, marked with who gave them: `SOURCE=FILE`; may be repeated")
}
