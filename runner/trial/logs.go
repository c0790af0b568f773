package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"termarium/clients"
	"termarium/clients/approvals"
	"termarium/evidence"
	"termarium/evidence/analysis/records"
	"termarium/vm"
)

// collected is a client's logs, once it has ended.
type collected struct {
	vm.Collection
	inventory *records.Inventory
}

// collect copies files of the guest into a folder, under their whole paths.
func (s *subject) collect(ctx context.Context, patterns []string, dir string) (vm.Collection, error) {
	const most = 1 << 30
	return s.guest.Collect(ctx, patterns, most, func(name string, r io.Reader) error {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		file, err := os.Create(name)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, r)
		return errors.Join(err, file.Close())
	})
}

// collectLogs ends the client, after a turn if it has had none, and reads its logs.
func (s *subject) collectLogs(ctx context.Context) (*collected, error) {
	if s.logs != nil {
		return s.logs, nil
	}
	if s.turns == 0 {
		if err := s.greet(ctx); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(s.shut(ctx), s.guest.StopUser(ctx)); err != nil {
		return nil, err
	}
	found, err := s.collect(ctx, s.Profile.Logs, filepath.Join(s.Dir, evidence.FilesDir))
	if err != nil {
		return nil, err
	}
	var sources []evidence.Source
	for _, file := range found.Files {
		if file.Status == vm.Collected {
			sources = append(sources, evidence.Source{Path: "/" + file.Path, State: string(file.Status), Modified: file.Modified})
		}
	}
	inventory, err := records.Survey(s.Profile, s.Dir, sources)
	if err != nil {
		return nil, err
	}
	s.logs = &collected{found, inventory}
	return s.logs, nil
}

func (l *live) logs(ctx context.Context) (string, error) {
	if len(l.Profile.Logs) == 0 {
		return "", skip("the profile names no logs")
	}
	found, err := l.shared.collectLogs(ctx)
	if err != nil {
		return "", err
	}
	if found.Bytes == 0 {
		return "", errors.New("no pattern of the profile matches a file with content")
	}
	detail := fmt.Sprintf("%d files", len(found.Files))
	for _, pattern := range found.Patterns {
		if pattern.Status == vm.Absent {
			detail += "; nothing at " + pattern.Pattern
		}
	}
	return detail, nil
}

func (l *live) records(ctx context.Context, name string) (string, error) {
	found, err := l.shared.collectLogs(ctx)
	if err != nil {
		return "", err
	}
	switch source := found.inventory.Source(name); {
	case len(source.Lost) > 0:
		return "", errors.New(source.Lost[0])
	case source.Unknown > 0:
		return "", fmt.Errorf("%d entries are no records; the first is %s", source.Unknown, source.FirstUnknown)
	case source.Files == 0:
		return "", untried("none of the files that `logs` collected is one of its `files`")
	case source.Records == 0:
		return "", untriedf("its %d files hold no record", source.Files)
	case source.Untimed == source.Records:
		return "", fmt.Errorf("`time` gives a time for none of its %d records", source.Records)
	default:
		return fmt.Sprintf("%d records in %d files, %d of them with no time", source.Records, source.Files, source.Untimed), nil
	}
}

// listApprovals reads the client's stores as a run does.
func (s *subject) listApprovals(ctx context.Context) (*approvals.Report, error) {
	const work = "~/work"
	dir, err := os.MkdirTemp(s.Dir, "approvals-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if _, err := s.collect(ctx, s.Profile.ApprovalFiles(work), dir); err != nil {
		return nil, err
	}
	home := approvals.Folder{Files: os.DirFS(filepath.Join(dir, vm.Home)), Name: "~"}
	project := approvals.Folder{Files: os.DirFS(filepath.Join(dir, vm.Work)), Name: work}
	return approvals.Read([]*clients.Profile{s.Profile}, home, project), nil
}
