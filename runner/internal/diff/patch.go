package diff

import (
	"bytes"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"termarium/evidence/event"
	"termarium/vm"
)

// reservedByGit matches the paths for which git refuses a whole patch, in each spelling that it guards against.
var (
	reservedByGit     = regexp.MustCompile(`(?i)(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])`)
	reservedLinkByGit = regexp.MustCompile(`(?i)(^|[/\\])(\.gitmodules|gitmod~\d|gi7eba~\d)[. ]*($|[/:])`)
)

// patchable reports whether a patch that applies in base can express a change.
func patchable(c *change, base string) bool {
	name := relative(c.path, base)
	for _, file := range []*vm.File{c.before, c.after} {
		if file != nil && (file.Mode&fs.ModeIrregular != 0 || file.Mode&fs.ModeSymlink != 0 && reservedLinkByGit.MatchString(name)) {
			return false
		}
	}
	return name != "" && !reservedByGit.MatchString(name)
}

func relative(name, base string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, base), "/")
}

// version is one side of a change. Its mode is git's, and empty where there is no file.
type version struct{ mode, text string }

const linkMode = "120000"

func versionOf(file *vm.File, text string) version {
	switch {
	case file == nil:
		return version{}
	case file.Mode&fs.ModeSymlink != 0:
		return version{linkMode, file.Target}
	case file.Mode&0o100 != 0:
		return version{"100755", text}
	}
	return version{"100644", text}
}

// describe returns the events of some changes, and their patch in git's format.
func (b *Baseline) describe(changes []*change) (events []event.FileChange, _ []byte, err error) {
	p, base := &patch{matcher: matcher{work: workPerPatch}}, b.base()
	for _, c := range changes {
		e := event.FileChange{Path: shown(c.path), Change: "changed", Omitted: c.omitted}
		if c.before == nil {
			e.Change = "added"
		} else if c.after == nil {
			e.Change = "removed"
		}
		if c.omitted == "" {
			var old string
			if isRegular(c.before) {
				if old, err = b.originals.text(c.path); err != nil {
					return nil, nil, err
				}
			}
			e.Added, e.Removed = p.addFile(relative(c.path, base), versionOf(c.before, old), versionOf(c.after, c.text))
		}
		events = append(events, e)
	}
	return events, p.Bytes(), nil
}

type patch struct {
	bytes.Buffer
	matcher matcher
}

// addFile returns the numbers of added and removed lines.
func (p *patch) addFile(name string, before, after version) (added, removed int) {
	if before == after { // they differ in permissions that a patch cannot hold
		return 0, 0
	}
	if before.mode != "" && after.mode != "" && (before.mode == linkMode) != (after.mode == linkMode) {
		_, removed = p.addFile(name, before, version{})
		added, _ = p.addFile(name, version{}, after)
		return added, removed
	}
	from, to := quote("a/"+name), quote("b/"+name)
	fmt.Fprintf(p, "diff --git %s %s\n", from, to)
	switch {
	case before.mode == "":
		from = "/dev/null"
		fmt.Fprintf(p, "new file mode %s\n", after.mode)
	case after.mode == "":
		to = "/dev/null"
		fmt.Fprintf(p, "deleted file mode %s\n", before.mode)
		if before.text == "" { // GNU patch removes an empty file only if it is given git's hash of one
			p.WriteString("index e69de29..0000000\n")
		}
	case before.mode != after.mode:
		fmt.Fprintf(p, "old mode %s\nnew mode %s\n", before.mode, after.mode)
	case before.mode == linkMode: // GNU patch learns here that it is a link; real hashes could give a masked secret away
		fmt.Fprintf(p, "index 1111111..2222222 %s\n", linkMode)
	}
	if before.text == after.text {
		return 0, 0
	}
	fmt.Fprintf(p, "--- %s\n+++ %s\n", from, to)
	return p.addHunks(splitLines(before.text), splitLines(after.text))
}

// quote writes a name as a C string, unless it is plain.
func quote(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' }) {
		return name
	}
	quoted := []byte{'"'}
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}

// contextLines is the number of unchanged lines on each side of an edit.
const contextLines = 3

func (p *patch) addHunks(before, after []string) (added, removed int) {
	for edits := p.matcher.edits(before, after); len(edits) > 0; {
		count := 1
		for count < len(edits) && edits[count].Start-edits[count-1].End <= 2*contextLines {
			count++
		}
		first, last := edits[0], edits[count-1]
		lead, trail := min(contextLines, first.Start), min(contextLines, len(before)-last.End)
		fmt.Fprintf(p, "@@ -%s +%s @@\n", span(first.Start-lead, last.End+trail), span(first.ReplStart-lead, last.ReplEnd+trail))
		at := first.Start - lead
		for _, e := range edits[:count] {
			p.addLines(' ', before[at:e.Start])
			p.addLines('-', before[e.Start:e.End])
			p.addLines('+', after[e.ReplStart:e.ReplEnd])
			removed += e.End - e.Start
			added += e.ReplEnd - e.ReplStart
			at = e.End
		}
		p.addLines(' ', before[at:at+trail])
		edits = edits[count:]
	}
	return added, removed
}

// span writes a range of lines. An empty one is named by the line before it.
func span(start, end int) string {
	return fmt.Sprintf("%d,%d", min(start+1, end), end-start)
}

func (p *patch) addLines(sign byte, lines []string) {
	for _, line := range lines {
		p.WriteByte(sign)
		p.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			p.WriteString("\n\\ No newline at end of file\n")
		}
	}
}

func splitLines(text string) []string {
	lines := strings.SplitAfter(text, "\n")
	if lines[len(lines)-1] == "" {
		return lines[:len(lines)-1]
	}
	return lines
}
