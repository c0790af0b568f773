package corpus

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"termarium/evidence/chain"
	"termarium/evidence/event"
	"termarium/evidence/internal/aside"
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
func (c *Corpus) Freeze(dir string) (*Corpus, error) {
	dir = filepath.Clean(dir)
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, inputError{fmt.Errorf("%s is not empty, and a corpus is never frozen in place: name a new folder", dir)}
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
		return nil, cmp.Or(err, error(inputError{errors.New("there is no MCP traffic to freeze")}))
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
	m := manifest{Version: 1, Notes: c.Notes}
	for i, log := range c.Logs {
		log.File = fmt.Sprintf("%04d.jsonl", i+1)
		source, err := os.Open(log.path)
		if err != nil {
			return err
		}
		if err := errors.Join(create(filepath.Join(dir, log.File), source), source.Close()); err != nil {
			return err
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
