package runner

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
func (a *attempt) saveApprovals() {
	stores := a.profile.ApprovalFiles(guestWork)
	if len(stores) == 0 {
		return
	}
	folder := func(guest, name string) approvals.Folder {
		return approvals.Folder{Files: os.DirFS(filepath.Join(a.draft.Dir, evidence.FilesDir, guest)), Name: name}
	}
	report := approvals.Read([]*clients.Profile{a.profile}, folder(vm.Home, "~"), folder(vm.Work, guestWork))
	for _, source := range a.record.Collected {
		if state := vm.Status(source.State); state != vm.Skipped && state != vm.Truncated && state != vm.Failed {
			continue
		}
		name := cmp.Or(source.Pattern, "~"+strings.TrimPrefix(source.Path, vm.Home))
		for _, store := range stores {
			if name == store || doublestar.MatchUnvalidated(store, name) || strings.HasPrefix(store, name+"/") {
				report.Fail(a.profile.Name, name, source.State)
				break
			}
		}
	}
	a.wrote(a.draft.SaveJSON(evidence.ApprovalsFile, report))
}
