package driver

import "time"

// How long the driver watches the screen before it believes it, or gives up on it. Config.TimeScale stretches each.
const (
	flicker     = 30 * time.Millisecond  // a state this short is a redraw that was caught halfway
	torn        = 250 * time.Millisecond // so is an unknown screen this short
	firstReady  = 300 * time.Millisecond // a client that starts may draw its composer before its first question
	redraw      = 60 * time.Millisecond  // a client without synchronized output may show two pictures in one frame
	keyEcho     = 250 * time.Millisecond // for the screen to change after one key of many
	mismatch    = time.Second            // the composer has shown the same wrong text
	askedAgain  = 3 * time.Second        // an answered dialog is drawn a little changed, with no other screen in between
	askedAlike  = 7 * time.Second        // or it is back at once, just as it was
	response    = 5 * time.Second        // for any sign that keys or a prompt have arrived
	unsubmitted = 15 * time.Second       // the prompt has stayed in the composer or the queue of an idle client
	unheeded    = 15 * time.Second       // an answered dialog has stayed, and the step is over
	unmarkedEnd = 30 * time.Second       // a client whose model cannot be seen has been ready since a denial, with no line that ends the turn
	lastOutput  = 200 * time.Millisecond // after an exit, if a daemon keeps the terminal open
	quitting    = 15 * time.Second       // to ask the client to quit, and again for it to write its logs and end
	terminating = 2 * time.Second        // between SIGTERM and the kill
)

// attempts is how often a prompt is typed before it counts as mangled.
const attempts = 3
