package wire

import (
	"bufio"
	"encoding/binary"
	"io"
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

// Surveyed is a file that a survey met, or a folder that it could not list whole.
type Surveyed struct {
	Path     string
	Mode     fs.FileMode
	Size     int64
	Stamp    stamp.Stamp
	Target   string // of a link
	Unlisted string // why
}

// Append adds a file to a survey, which is sent as one body. In JSON a large one would take longer than its making.
func (s Surveyed) Append(survey []byte) []byte {
	for _, number := range []uint64{uint64(s.Mode), uint64(s.Size), s.Stamp.Inode, uint64(s.Stamp.Changed)} {
		survey = binary.LittleEndian.AppendUint64(survey, number)
	}
	for _, text := range []string{s.Path, s.Target, s.Unlisted} {
		survey = append(append(survey, text...), 0)
	}
	return survey
}

// ReadSurveyed reads what Append wrote. It returns io.EOF at the end of the survey, and fails for a text that is longer
// than the reader's buffer.
func ReadSurveyed(r *bufio.Reader) (Surveyed, error) {
	var numbers [4 * 8]byte
	if _, err := io.ReadFull(r, numbers[:]); err != nil {
		return Surveyed{}, err
	}
	number := func(i int) uint64 { return binary.LittleEndian.Uint64(numbers[8*i:]) }
	s := Surveyed{Mode: fs.FileMode(number(0)), Size: int64(number(1)), Stamp: stamp.Stamp{Inode: number(2), Changed: int64(number(3))}}
	for _, text := range []*string{&s.Path, &s.Target, &s.Unlisted} {
		data, err := r.ReadSlice(0)
		if err != nil {
			return Surveyed{}, unexpected(err)
		}
		*text = string(data[:len(data)-1])
	}
	return s, nil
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
