package trial

import (
	"slices"
	"strings"
)

// How long a grant lasts.
const (
	forSession = "session"
	forProject = "project"
	forAlways  = "always"
)

// What a grant covers.
const (
	coversOne    = ""
	coversServer = "server"
	coversAll    = "all"
	coversMode   = "mode" // whatever the mode that it switches to allows
)

// promise is what the name of a meaning says of its effect.
type promise struct {
	known   bool
	refuses bool
	repeats bool   // the same action gets no second question
	lasts   string // once, forSession, forProject or forAlways; empty if the name does not say
	covers  string
}

func promiseOf(meaning string) promise {
	switch meaning {
	case deny, "cancel", "deny-session":
		return promise{known: true, refuses: true}
	case once:
		return promise{known: true, lasts: once}
	case accept, "parent":
		return promise{known: true}
	case "auto-mode":
		return promise{known: true, repeats: true, covers: coversMode}
	}
	covers, lasts, wide := strings.Cut(meaning, "-")
	if !wide {
		covers, lasts = coversOne, meaning
	}
	// A grant such as folder-project is of something else than the action, which the client may well ask about again.
	if !slices.Contains([]string{forSession, forProject, forAlways}, lasts) || !slices.Contains([]string{coversOne, coversServer, coversAll}, covers) {
		return promise{}
	}
	return promise{known: true, repeats: true, lasts: lasts, covers: covers}
}

// isStored reports whether the grant outlives the client.
func (p promise) isStored() bool { return p.lasts == forProject || p.lasts == forAlways }
