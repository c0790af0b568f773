package main

import (
	"fmt"
	"io"
	"strings"

	"termarium/evidence/secrets"
)

// warnOfSecrets names each secret of the campaign in dir that cannot be masked.
func warnOfSecrets(w io.Writer, dir string) error {
	policy, err := secrets.Open(dir)
	if err == nil {
		printWarnings(w, policy.Warnings())
	}
	return err
}

// printMasked passes on what write prints of the campaigns in dirs, and its error, with their secrets masked.
func printMasked(out, notes io.Writer, dirs []string, write func(out, notes io.Writer) error) error {
	var policies []*secrets.Policy
	for _, dir := range dirs {
		policy, err := secrets.Open(dir)
		if err != nil {
			return err
		}
		printWarnings(notes, policy.Warnings())
		policies = append(policies, policy)
	}
	hide := func(text string) string {
		for _, policy := range policies {
			text = policy.Output(text)
		}
		return text
	}
	var text, noted strings.Builder
	err := write(&text, &noted)
	fmt.Fprint(notes, hide(noted.String()))
	if _, writeErr := io.WriteString(out, hide(text.String())); err == nil {
		return writeErr
	}
	return maskedError{err, hide(err.Error())}
}

// maskedError is an error that reads as text.
type maskedError struct {
	error
	text string
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.error }
