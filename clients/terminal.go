package clients

import (
	"errors"
	"time"
)

// Terminal holds the keys of a profile that say how to read the client's screen and type into it.
type Terminal struct {
	Screen  Screen   `yaml:"screen" doc:"How to tell what the client is doing."`
	Dialogs []Dialog `yaml:"dialogs" doc:"The questions that the client asks. A live one overrides busy."`
	Notices []Notice `yaml:"notices" doc:"Messages to record, and to dismiss if they have keys."`
	Typing  *Typing  `yaml:"typing" doc:"How text reaches the composer."`
	Quit    Quit     `yaml:"quit" doc:"How to end the client from a ready screen. Without it, only signals are used."`
}

// Screen holds the cues that tell a client's states apart.
type Screen struct {
	Composer        Composer      `yaml:"composer,required" doc:"Where typed text shows."`
	Ready           []Cue         `yaml:"ready,required" doc:"Must match before typing."`
	Busy            []Cue         `yaml:"busy" doc:"Overrides ready; counts only below the last turn_end."`
	TurnEnd         []Cue         `yaml:"turn_end" doc:"The line that ends a turn. Without it, ready must hold for settle."`
	TurnEndOptional bool          `yaml:"turn_end_optional" doc:"A turn that draws no turn_end is over once ready has held for settle. Without this, only a turn with a denial is."`
	Settle          time.Duration `yaml:"settle" doc:"How long ready must hold to end a turn that has no turn_end (default 1s)."`
	Queued          []Cue         `yaml:"queued" doc:"Shows that a prompt waits in a queue, and is not submitted yet."`
	Error           []Cue         `yaml:"error" doc:"An error of the model's provider. A turn that ends on one is a provider-error."`
	Reply           []Cue         `yaml:"reply" doc:"The start of an answer by the model. Only an answer makes good an error above it."`
	Quota           []Cue         `yaml:"quota" doc:"Says that the account's limit is reached. It counts even if it vanishes."`
	Sidebar         *Sidebar      `yaml:"sidebar" doc:"Columns beside the conversation that no cue is to see."`
}

// Sidebar is a panel that shares its rows with the conversation.
type Sidebar struct {
	When    Cue     `yaml:"when,required" doc:"Matches while the side bar is there."`
	Columns Columns `yaml:"columns,required" doc:"Where it is, such as 1-30 or last 40."`
}

// SetDefaults sets the cues that most clients share. Each begins a row, so that an answer which mentions one is not
// taken for it.
func (s *Screen) SetDefaults() {
	const lead = `^[^\pL\pN\n"'“]*`
	s.Settle = time.Second
	s.Queued = cues(
		lead+`(\d+ )?([Mm]essages? )?[Qq]ueued *([:>›❯·(\[-]|\(?\d|$|messages?|follow-up)`,
		`[(\[]queued[)\]]|edit queued messages`)
	s.Error = cues(
		lead+`((API|HTTP|Provider|Server|Stream|Request) )?([Ee]rror|ERROR)\b.*\b(429|5[0-9]{2})\b`,
		lead+`(HTTP |[Uu]nexpected status )?50[0234]:? (Service Unavailable|Internal Server Error|Bad Gateway|Gateway Time)`,
		lead+`(.*([Ee]rror|returned an?)\b.*)?[Ee]mpty (response|reply)\b`)
	s.Quota = cues(lead + `(Error: )?(You(['’]ve| have) (hit|reached|exceeded) your [\w -]*(limit|quota)|[Uu]sage limit (reached|exceeded))`)
}

// Composer finds the rows that show typed text.
type Composer struct {
	Start     Cue      `yaml:"start,required" doc:"Matches the marker on the composer's first row. The last such row is the composer."`
	End       *Pattern `yaml:"end" doc:"Matches the row below the composer. Without it, a blank row or the ready cue ends it."`
	Strip     []Regexp `yaml:"strip" doc:"Borders and continuation markers to drop from each row."`
	GreyInput bool     `yaml:"grey_input" doc:"Typed text may be grey, as under some themes, so grey marks no hint. Drop a hint with strip."`
	Modal     bool     `yaml:"modal" doc:"Dialogs hide the composer, so one that is drawn above it is only quoted."`
}

// Notice is a message that is recorded once each time it appears.
type Notice struct {
	Name  string `yaml:"name,required" doc:"The name in the notice event."`
	Match Cue    `yaml:"match,required" doc:"The message."`
	Keys  []Key  `yaml:"keys" doc:"Keys that dismiss it, sent only when the client is idle."`
}

// Validate implements the check that yamlfile makes after reading.
func (n *Notice) Validate() error { return checkWord("name", n.Name) }

// Quit is the client's own way out.
type Quit struct {
	Command string `yaml:"command,short" doc:"Text to submit, such as /exit."`
	Keys    []Key  `yaml:"keys" doc:"Keys to press instead."`
}

// Validate implements the check that yamlfile makes after reading.
func (q *Quit) Validate() error {
	if q.Command != "" && len(q.Keys) > 0 {
		return errors.New("quit takes a command or keys, not both")
	}
	return checkControls(q.Command)
}
