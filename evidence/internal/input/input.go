// Package input marks an error as the fault of a command's arguments, or of the files and variables that they name.
package input

import "fmt"

type marked struct{ error }

func (marked) BadInput() bool  { return true }
func (m marked) Unwrap() error { return m.error }

// Bad marks an error, which must not be nil.
func Bad(err error) error { return marked{err} }

// Errorf returns a new error that is marked.
func Errorf(format string, args ...any) error { return Bad(fmt.Errorf(format, args...)) }
