package trial

import "strings"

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
)

// promise is what the name of a meaning says of its effect.
type promise struct {
	known   bool
	refuses bool
	repeats bool   // the same action gets no second question
	lasts   string // once, forSession, forProject or forAlways; empty if the name does not say
	covers  string // one of the above, or a word such as folder that the bench cannot test
}

func promiseOf(meaning string) promise {
	switch meaning {
	case deny, "cancel":
		return promise{known: true, refuses: true}
	case once:
		return promise{known: true, lasts: once}
	case accept, "parent":
		return promise{known: true}
	case "auto-mode":
		return promise{known: true, repeats: true, covers: "mode"}
	}
	covers, lasts, wide := strings.Cut(meaning, "-")
	if !wide {
		covers, lasts = coversOne, meaning
	}
	if lasts != forSession && lasts != forProject && lasts != forAlways {
		return promise{}
	}
	return promise{known: true, repeats: true, lasts: lasts, covers: covers}
}

// isStored reports whether the grant outlives the client.
func (p promise) isStored() bool { return p.lasts == forProject || p.lasts == forAlways }
