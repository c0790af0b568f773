package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"termarium/evidence/chain"
)

// Adopt looks at an attempt that a crash left out of the journal. If it had been sealed, Adopt returns its record and
// the hash of its SHA256SUMS; otherwise it returns nil.
func (d *Draft) Adopt() (*Attempt, string, error) {
	list, err := d.root.ReadFile(sumsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	found, err := d.hashFiles()
	if err != nil {
		return nil, "", err
	}
	if delete(found, sumsFile); !bytes.Equal(found.format(), list) {
		return nil, "", Damage{d.Dir, "its files changed after it was sealed; `sha256sum -c " + sumsFile + "` there names them"}
	}
	data, err := d.root.ReadFile(attemptFile)
	if err != nil {
		return nil, "", err
	}
	a := &Attempt{}
	return a, chain.Hash(list), errors.Join(json.Unmarshal(data, a), d.finish())
}

// Mend readies the draft of an attempt that was cut short: half a line at the end of a timeline or a recording moves to
// NAME.torn, so that what stays can be parsed.
func (d *Draft) Mend() error {
	if !d.Has(EventsFile) {
		if err := d.root.WriteFile(EventsFile, nil, 0o666); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(d.Dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); ext == ".jsonl" || ext == ".cast" {
			if err := d.moveTornLine(entry.Name()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Draft) moveTornLine(name string) error {
	f, err := d.root.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	whole, buffer := size, make([]byte, 64<<10)
	for whole > 0 {
		from := max(0, whole-int64(len(buffer)))
		if _, err := f.ReadAt(buffer[:whole-from], from); err != nil {
			return err
		}
		end := bytes.LastIndexByte(buffer[:whole-from], '\n')
		if whole = from + int64(end+1); end >= 0 {
			break
		}
	}
	if whole == size {
		return nil
	}
	if err := d.Save(name+".torn", io.NewSectionReader(f, whole, size-whole)); err != nil {
		return err
	}
	return f.Truncate(whole)
}

// Locate returns the campaign folder of an attempt's folder, or false if the path is not shaped like one.
func Locate(attemptDir string) (campaign, run string, ok bool) {
	runDir := filepath.Dir(attemptDir)
	campaign, ok = strings.CutSuffix(filepath.Dir(runDir), "/"+runsDir)
	return campaign, filepath.Base(runDir), ok
}
