package collect

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"termarium/clients"
	"termarium/clients/approvals"
	"termarium/evidence"
	"termarium/vm"
)

const guestWork = "~/work"

// saveApprovals lists the lasting approvals in the stores that were just collected.
func (c *Collector) saveApprovals() {
	stores := c.Profile.ApprovalFiles(guestWork)
	if len(stores) == 0 {
		return
	}
	folder := func(guest, name string) approvals.Folder {
		return approvals.Folder{Files: os.DirFS(filepath.Join(c.Draft.Dir, evidence.FilesDir, guest)), Name: name}
	}
	report := approvals.Read([]*clients.Profile{c.Profile}, folder(vm.Home, "~"), folder(vm.Work, guestWork))
	for _, source := range c.Record.Collected {
		if state := vm.Status(source.State); state != vm.Skipped && state != vm.Truncated && state != vm.Failed {
			continue
		}
		name := cmp.Or(source.Pattern, "~"+strings.TrimPrefix(source.Path, vm.Home))
		for _, store := range stores {
			if name == store || doublestar.MatchUnvalidated(store, name) || strings.HasPrefix(store, name+"/") {
				report.Fail(c.Profile.Name, name, source.State)
				break
			}
		}
	}
	c.Recorder.Wrote(c.Draft.SaveJSON(evidence.ApprovalsFile, report))
}
