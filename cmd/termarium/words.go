package main

import (
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize/english"
)

func plural(n int, noun string) string { return english.Plural(n, noun, "") }

// shellWord quotes text for a command that the user may paste into a shell.
func shellWord(text string) string { return shellescape.Quote(text) }

// roughly writes an estimate without more digits than it deserves.
func roughly(d time.Duration) string {
	if d < 10*time.Minute {
		return d.Round(time.Second).String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}
