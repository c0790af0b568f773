package evidence

import (
	"bytes"
	"context"
	"io"
	"maps"
	"math"
	"path"
	"path/filepath"
	"slices"

	"termarium/evidence/gitsafe"
	"termarium/evidence/mask"
	"termarium/evidence/traffic"
)

// mostExporters bounds the files that are searched at once, and so the memory that an export takes.
const mostExporters = 4

// copiedFiles is what became of files that belong together.
type copiedFiles struct {
	sums     sums     // in the copy
	secrets  []string // that the originals hold
	withheld bool     // the original hash of one of them is
}

// fileCopy says how one file is to be copied.
type fileCopy struct {
	Change
	finding   mask.Finding
	masker    *mask.Masker // nil if it holds nothing to mask
	guessable bool         // its original hash could give a short secret away
	cites     bool         // it may cite a hash that is withheld
}

// copyFiles copies files that belong together. It searches them all first, since a secret that one holds whole may be
// on a screen in pieces.
func (x *exporter) copyFiles(ctx context.Context, dir string, listed sums) (copiedFiles, error) {
	copied, findings := copiedFiles{sums: sums{}}, map[string]mask.Finding{}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		finding, err := x.scan(ctx, x.Dir, path.Join(dir, name))
		if err != nil {
			return copied, err
		}
		findings[name] = finding
		copied.secrets = append(copied.secrets, finding.Secrets...)
	}
	var definitions bool
	if x.Masker.Guessable(findings[traffic.FileName].Secrets) {
		var err error
		if definitions, err = x.withholdDefinitions(dir); err != nil {
			return copied, err
		}
	}
	var systems bool
	if x.Masker.Guessable(findings[EventsFile].Secrets) {
		var err error
		if systems, err = x.withholdSystems(dir); err != nil {
			return copied, err
		}
	}
	knowing, anyShort := x.Masker.Knowing(copied.secrets), x.Masker.Guessable(copied.secrets)
	for _, name := range citingLast(listed) {
		f := fileCopy{Change: Change{Path: path.Join(dir, name), Original: listed[name]}, finding: findings[name]}
		f.cites = citesHashes(name) || definitions && slices.Contains(definitionFiles, name) || systems && name == EventsFile
		switch {
		case f.finding.Opaque:
			f.guessable = x.Masker.Guessable(x.Masker.Declared())
		case !f.finding.Binary && len(copied.secrets) > 0 && mask.Terminal(f.Path):
			f.masker, f.guessable = knowing, anyShort
		case len(f.finding.Secrets) > 0:
			f.masker, f.guessable = x.Masker, x.Masker.Guessable(f.finding.Secrets)
		}
		if err := x.copyOne(ctx, &f); err != nil {
			return copied, err
		}
		if f.SHA256 == f.Original && len(f.finding.Secrets) == 0 {
			x.mu.Lock()
			x.clean[gitsafe.Name(f.Path)] = true
			x.mu.Unlock()
		}
		if f.SHA256 != "" {
			copied.sums[name] = f.SHA256
		}
		copied.withheld = copied.withheld || IsWithheld(f.Original)
	}
	return copied, nil
}

// citingLast returns the files' names, with those that cite the others' hashes at the end.
func citingLast(listed sums) []string {
	var plain, citing []string
	for name := range listed {
		if citesHashes(name) {
			citing = append(citing, name)
		} else {
			plain = append(plain, name)
		}
	}
	return append(plain, citing...)
}

// copyOne copies a file or leaves it out, and notes the change, if any.
func (x *exporter) copyOne(ctx context.Context, f *fileCopy) (err error) {
	var rewritten []byte
	if f.cites {
		if rewritten, err = x.withoutHashes(f.Path); err != nil {
			return err
		}
	}
	leftOut := whyLeftOut(f.finding)
	if leftOut == "" {
		if f.SHA256, err = x.copyFile(ctx, f.Path, rewritten, f.masker); err != nil || f.SHA256 == f.Original {
			return err
		}
		if f.masker == nil && rewritten == nil {
			return Damage{f.Path, "changed during the export"}
		}
	}
	if f.guessable || rewritten != nil {
		f.Original = x.standIns.withhold(f.Original)
	}
	x.noteChange(f.Change, leftOut)
	return nil
}

func whyLeftOut(f mask.Finding) string {
	switch {
	case f.Binary && len(f.Secrets) > 0:
		return "a binary file that holds a secret"
	case f.Opaque:
		return "an archive that cannot be searched"
	}
	return ""
}

func (x *exporter) noteChange(change Change, leftOut string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.changes = append(x.changes, change)
	if leftOut != "" {
		x.done.LeftOut = append(x.done.LeftOut, LeftOut{change.Path, leftOut})
	} else {
		x.done.Masked = append(x.done.Masked, change.Path)
	}
}

// cancellable is a reader that stops when its context ends.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}

func (x *exporter) scan(ctx context.Context, dir, name string) (mask.Finding, error) {
	f, err := openRegular(filepath.Join(dir, name))
	if err != nil {
		return mask.Finding{}, err
	}
	defer f.Close()
	finding, err := x.Masker.Scan(name, cancellable{ctx, f})
	if err != nil || path.Ext(name) != path.Ext(CastFile(1)) {
		return finding, err
	}
	for text := range x.Screens(cancellable{ctx, io.NewSectionReader(f, 0, math.MaxInt64)}) {
		finding.Add(x.Masker.Find(text))
	}
	return finding, ctx.Err()
}

// copyFile copies a file, or content in its place, through masker, and returns the copy's hash. Either may be nil.
func (x *exporter) copyFile(ctx context.Context, name string, content []byte, masker *mask.Masker) (string, error) {
	f, err := openRegular(filepath.Join(x.Dir, name))
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	to := filepath.Join(x.to, gitsafe.Name(name))
	mode := 0o444 | info.Mode()&0o111
	from := cancellable{ctx, f}
	if content != nil {
		from.Reader = bytes.NewReader(content)
	}
	if masker == nil {
		return writeNew(to, mode, from)
	}
	masked, w := io.Pipe()
	defer masked.Close()
	go func() { w.CloseWithError(masker.Copy(w, name, from)) }()
	return writeNew(to, mode, masked)
}
