package trial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/runner/trial/internal/draft"
)

// Source says where a new client comes from: a package, a command, or a package and the command that starts it.
type Source struct {
	NPM, PyPI string // a name, with or without @VERSION
	Command   []string
}

// IsZero reports whether the source names nothing.
func (s Source) IsZero() bool { return s.NPM+s.PyPI == "" && len(s.Command) == 0 }

// install returns the source's package. Its version is empty for the newest.
func (s Source) install() (p clients.Package) {
	name := s.NPM + s.PyPI
	if at := strings.LastIndex(name, "@"); at > 0 {
		name, p.Version = name[:at], name[at+1:]
	}
	if s.PyPI != "" {
		p.PyPI = name
	} else {
		p.NPM = name
	}
	return p
}

// Check refuses a package's name or version that cannot be installed.
func (s Source) Check() error {
	if s.NPM+s.PyPI == "" {
		return nil
	}
	p := s.install()
	if p.Version == "" && !strings.HasSuffix(s.NPM+s.PyPI, "@") {
		p.Version = "1.0.0" // any that is exact
	}
	return p.Validate()
}

// Gave reports whether a profile has the source's package and command, as far as the source names them.
func (s Source) Gave(p *clients.Profile) bool {
	if len(s.Command) > 0 && !slices.Equal(s.Command, p.Command) {
		return false
	}
	want, has := s.install(), p.Install
	return s.NPM+s.PyPI == "" || has != nil && has.NPM == want.NPM && has.PyPI == want.PyPI && (want.Version == "" || want.Version == has.Version)
}

// WriteDraft installs a client, and writes the start of its profile to a file that must not exist.
func WriteDraft(ctx context.Context, file string, source Source, progress func(string)) (err error) {
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	start := draft.Start{Name: name}
	if p := source.install(); p.NPM != "" {
		start, err = draft.FromNPM(ctx, name, p.NPM, p.Version, progress)
	} else if p.PyPI != "" {
		start, err = draft.FromPyPI(ctx, name, p.PyPI, p.Version, progress)
	}
	if err != nil {
		return err
	}
	if len(source.Command) > 0 {
		start.Command = source.Command
		start.Others = nil
	}
	text, err := start.Text()
	if err != nil {
		return fmt.Errorf("drafting %s: %w", file, err)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}
