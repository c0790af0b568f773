package main

import (
	"errors"
	"fmt"
	"io"
)

// Exit statuses.
const (
	exitFailed   = 1 // damage found, or a broken machine
	exitBadInput = 2
	exitInvalid  = 3 // the campaign ended with runs that have no valid attempt
	exitPaused   = 4
)

// exitError ends the program with a given status. With a nil err nothing is printed.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// badInput marks an error as the fault of the command line or of a file that it names.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{exitBadInput, err}
}

// inputError is how other packages mark an error as bad input.
type inputError interface {
	error
	BadInput() bool
}

// finish prints err and returns the exit status for it.
func finish(w io.Writer, err error) int {
	if err == nil {
		return 0
	}
	status := exitFailed
	if exit, ok := errors.AsType[*exitError](err); ok {
		if exit.err == nil {
			return exit.status
		}
		status = exit.status
	} else if input, ok := errors.AsType[inputError](err); ok && input.BadInput() {
		status = exitBadInput
	}
	fmt.Fprintln(w, printable(err.Error()))
	return status
}
