package corpus

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"termarium/evidence/chain"
	"termarium/evidence/event"
	"termarium/evidence/internal/aside"
	"termarium/evidence/internal/input"
)

const (
	manifestFile = "corpus.json"
	sumsFile     = "SHA256SUMS"
)

type manifest struct {
	Version int      `json:"version"`
	Logs    []Log    `json:"logs"`
	Notes   []string `json:"notes"`
}

// Is reports whether dir holds a frozen corpus.
func Is(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, manifestFile))
	return err == nil
}

// Freeze copies the logs to dir, which must be absent or empty, and returns the copy. It appears whole or not at all.
// A campaign's logs are masked, so the variables of its secrets must be set.
func (c *Corpus) Freeze(dir string) (*Corpus, error) {
	dir = filepath.Clean(dir)
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, input.Errorf("%s is not empty, and a corpus is never frozen in place: name a new folder", dir)
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return nil, err
	}
	folder, err := aside.New(filepath.Dir(dir))
	if err != nil {
		return nil, err
	}
	defer folder.Remove()
	if err := c.write(folder.Path()); err != nil {
		return nil, err
	}
	frozen, err := Gather(folder.Path()) // the copy is what gets judged: a tap may still be adding to the original
	if err != nil {
		return nil, err
	}
	if tally, err := frozen.Replay(func(Log, event.Event) {}); err != nil || tally.Records == 0 {
		return nil, cmp.Or(err, input.Errorf("there is no MCP traffic to freeze"))
	}
	if err := syscall.Rename(folder.Path(), dir); err != nil { // unlike os.Rename, it takes the place of an empty folder
		return nil, fmt.Errorf("creating %s: %w", dir, err)
	}
	return Gather(dir)
}

func (c *Corpus) write(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	m := manifest{Version: 1, Notes: slices.Clone(c.Notes)}
	for i, log := range c.Logs {
		log.File = fmt.Sprintf("%04d.jsonl", i+1)
		notes, err := log.copyTo(filepath.Join(dir, log.File))
		if err != nil {
			return err
		}
		for _, note := range notes {
			if !slices.Contains(m.Notes, note) {
				m.Notes = append(m.Notes, note)
			}
		}
		m.Logs = append(m.Logs, log)
	}
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	if err := create(filepath.Join(dir, manifestFile), bytes.NewReader(append(data, '\n'))); err != nil {
		return err
	}
	sums, err := m.sums(dir)
	if err != nil {
		return err
	}
	return create(filepath.Join(dir, sumsFile), bytes.NewReader(sums))
}

// copyTo copies the log, with its campaign's secrets masked, and returns what a reader must know of that.
func (l Log) copyTo(path string) (notes []string, err error) {
	source, err := os.Open(l.path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if l.secrets == nil {
		return nil, create(path, source)
	}
	if err := l.secrets.Complete(); err != nil {
		return nil, err
	}
	finding, err := l.secrets.Masker.Scan(l.File, io.NewSectionReader(source, 0, math.MaxInt64))
	if err != nil {
		return nil, err
	}
	notes = l.secrets.Warnings()
	if len(finding.Secrets) == 0 {
		return notes, create(path, source)
	}
	masked, w := io.Pipe()
	defer masked.Close()
	go func() { w.CloseWithError(l.secrets.Masker.Copy(w, l.File, source)) }()
	return append(notes, "secrets in a campaign's traffic are masked"), create(path, masked)
}

func create(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// sums returns SHA256SUMS for the files as they are now.
func (m manifest) sums(dir string) (sums []byte, err error) {
	for _, log := range append([]Log{{File: manifestFile}}, m.Logs...) {
		file, err := os.OpenInRoot(dir, log.File)
		if err != nil {
			return nil, err
		}
		hash := sha256.New()
		_, err = io.Copy(hash, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", hash.Sum(nil), log.File)
	}
	return sums, nil
}

func (c *Corpus) addFrozen(dir string) error {
	var m manifest
	sum, err := m.read(dir)
	if err != nil {
		return fmt.Errorf("the corpus in %s is damaged: %w", dir, err)
	}
	for _, log := range m.Logs {
		log.path = filepath.Join(dir, log.File)
		c.Logs = append(c.Logs, log)
	}
	c.SHA256, c.Notes = sum, append(c.Notes, m.Notes...)
	return nil
}

// read fills the manifest, checks every file, and returns the corpus's hash.
func (m *manifest) read(dir string) (string, error) {
	data, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err != nil {
		return "", err
	}
	if err := json.Unmarshal(data, m); err != nil {
		return "", fmt.Errorf("%s: %w", manifestFile, err)
	}
	frozen, err := os.ReadFile(filepath.Join(dir, sumsFile))
	if err != nil {
		return "", err
	}
	now, err := m.sums(dir)
	if err != nil {
		return "", err
	}
	for line := range bytes.Lines(now) {
		if !bytes.Contains(frozen, line) {
			return "", fmt.Errorf("%s has changed since it was frozen", bytes.TrimSpace(line[2*sha256.Size:]))
		}
	}
	return chain.Hash(frozen), nil
}
