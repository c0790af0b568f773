package main

import (
	"io"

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

// maskedError is an error that reads as text.
type maskedError struct {
	error
	text string
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.error }
