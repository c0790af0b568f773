package wire

import (
	"io/fs"

	"termarium/vm/internal/stamp"
)

// The bounds of a survey. A folder that lies past one is sent as Unlisted.
const (
	MaxSurveyed    = 500_000  // files and folders
	MaxSurveyNames = 64 << 20 // the bytes of their paths and targets
	MaxPath        = 2048     // of a folder that is listed
)

// The bounds of a file whose text is sent.
const (
	MaxText  = 8 << 20
	MaxLines = 500_000
)

// Surveyed is a file that a survey met, or a folder that it could not list whole. A survey is sent in batches, of which
// the last is empty.
type Surveyed struct {
	Path     []byte      `json:"p"`
	Mode     fs.FileMode `json:"m"`
	Size     int64       `json:"s,omitempty"`
	Stamp    stamp.Stamp `json:"c,omitzero"`
	Target   []byte      `json:"t,omitempty"` // of a link
	Unlisted string      `json:"u,omitempty"` // why
}

// Examine asks about regular files.
type Examine struct {
	Paths     [][]byte
	Sum, Text bool // what to send of each
}

// Examined answers for one file. With Text, a body follows.
type Examined struct {
	Failed string `json:",omitempty"`
	Sum    []byte `json:",omitempty"`
	Binary bool   `json:",omitempty"`
	Text   bool   `json:",omitempty"`
}
