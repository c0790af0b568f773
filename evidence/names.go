// Package evidence keeps a campaign on disk: its plan, its journal and its sealed attempts. docs/evidence.md specifies
// the format.
package evidence

import (
	"fmt"
	"path"
	"strconv"
)

const formatVersion = 1

// Names in a campaign's folder.
const (
	journalFile   = "journal.jsonl"
	headFile      = "journal.head"
	exportFile    = "export.json"
	planDir       = "plan"
	amendmentsDir = "plan/amendments"
	lockFile      = "plan.lock" // in the folder of a plan or an amendment
	runsDir       = "runs"
	shardsDir     = "shards"

	// ReportFile, ReportDir and DerivedDir hold what can be made again from the evidence. They are not sealed.
	ReportFile = "report.html"
	ReportDir  = "report"
	DerivedDir = "derived"
)

// DiffFile holds an amendment's difference from the plan before, in the amendment's folder.
const DiffFile = "change.diff"

// Names in an attempt's folder.
const (
	attemptFile = "attempt.json"
	sumsFile    = "SHA256SUMS"
	checksFile  = "secrets.json"
	partialFile = ".partial" // a file that is still being written
	screensDir  = "screens"

	EventsFile    = "events.jsonl"
	ModelFile     = "model.jsonl"
	ApprovalsFile = "approvals.json"
	PatchFile     = "changes.patch" // of the folders in the plan's `diff`
	FilesDir      = "files"         // collected files, by guest path
)

// CastFile names the recording of the nth client that an attempt opened.
func CastFile(n int) string { return fmt.Sprintf("terminal-%d.cast", n) }

// HeadlessFile names the output of the nth headless client of an attempt.
func HeadlessFile(n int) string { return fmt.Sprintf("headless-%d.log", n) }

// RotatedFile names the nth version of a log that its client rotates away, given its guest path.
func RotatedFile(n int, guestPath string) string {
	return path.Join("rotated", strconv.Itoa(n), guestPath)
}

// AttemptPath returns an attempt's folder, relative to the campaign's.
func AttemptPath(run string, attempt int) string {
	return path.Join(runsDir, run, strconv.Itoa(attempt))
}

// lockPath returns the folder of the plan after a number of amendments, relative to the campaign's.
func lockPath(number int) string {
	if number == 0 {
		return planDir
	}
	return path.Join(amendmentsDir, strconv.Itoa(number))
}
