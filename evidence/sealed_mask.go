package evidence

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"termarium/evidence/mask"
)

// MaskedAttempt opens a sealed attempt as others may see it. Its record, and the text files that Open, ReadFile and
// EventLines give, are masked as in an export.
func (c *Campaign) MaskedAttempt(run string, number int, masker *mask.Masker) (*Sealed, error) {
	return c.attempt(run, number, masker)
}

// Stream is Open for a reader that may stop early: it masks a file only as far as it is read.
func (s *Sealed) Stream(name string) (io.ReadCloser, error) {
	if s.masker == nil {
		return s.openUnmasked(name)
	}
	masker, err := s.maskerFor(name)
	if err != nil {
		return nil, err
	}
	original, err := s.openUnmasked(name)
	if err != nil {
		return nil, err
	}
	masked, w := io.Pipe()
	go func() {
		defer original.Close()
		w.CloseWithError(masker.Copy(w, name, original))
	}()
	return masked, nil
}

// maskedCopy returns a masked copy of one of the attempt's files, which lives in memory until it is closed.
func (s *Sealed) maskedCopy(name string) (*os.File, error) {
	stream, err := s.Stream(name)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	fd, err := unix.MemfdCreate("masked", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	masked := os.NewFile(uintptr(fd), name)
	if _, err = io.Copy(masked, stream); err == nil {
		_, err = masked.Seek(0, io.SeekStart)
	}
	if err != nil {
		masked.Close()
		return nil, err
	}
	return masked, nil
}

// maskerFor returns, for a screen, a recording or the timeline, a masker that also knows the pieces of each declared secret and of
// each key in the timeline.
func (s *Sealed) maskerFor(name string) (*mask.Masker, error) {
	if !mask.Terminal(name) {
		return s.masker, nil
	}
	if s.terminalMasker != nil {
		return s.terminalMasker, nil
	}
	var finding mask.Finding
	events, err := s.openUnmasked(EventsFile)
	if err == nil {
		defer events.Close()
		finding, err = s.masker.Scan(EventsFile, events)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s.terminalMasker = s.masker.Knowing(append(s.masker.Declared(), finding.Secrets...))
	return s.terminalMasker, nil
}
