package evidence

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"termarium/evidence/chain"
	"termarium/evidence/traffic"
)

// Whoever knows all of a file but a short secret can try values until the file's hash fits. So an export withholds the
// hash of such a file, and in turn that of each file or journal line that cites a withheld hash.

const withheldPrefix = "withheld-"

// IsWithheld reports whether an export has put this text in the place of a hash.
func IsWithheld(hash string) bool { return strings.HasPrefix(hash, withheldPrefix) }

var (
	anyHash        = regexp.MustCompile(`[0-9a-f]{64}`)
	prevField      = regexp.MustCompile(`"prev":"[^"]*"`)
	systemHash     = regexp.MustCompile(`"system":("(?:[^"\\]|\\.)*"),"system_sha256":"([0-9a-f]{64})"`)
	definitionHash = regexp.MustCompile(`"(?:sha256|before|after)":"([0-9a-f]{64})"`)
)

// standIns gives each withheld hash one random text of the same length, so that what was equal stays equal.
type standIns struct {
	mu     sync.Mutex
	byHash map[string]string
}

func (s *standIns) withhold(hash string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byHash[hash] == "" {
		s.byHash[hash] = withheldPrefix + chain.Hash([]byte(rand.Text()))[len(withheldPrefix):]
	}
	return s.byHash[hash]
}

func (s *standIns) replace(text []byte) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.byHash) == 0 {
		return text
	}
	return anyHash.ReplaceAllFunc(text, func(hash []byte) []byte {
		if standIn := s.byHash[string(hash)]; standIn != "" {
			return []byte(standIn)
		}
		return hash
	})
}

// rechain returns a journal without the withheld hashes, and its head. One that cites none is unchanged.
func (s *standIns) rechain(journal []byte) (changed []byte, head chain.Head) {
	for line := range bytes.Lines(s.replace(journal)) {
		if head.Lines > 0 {
			line = prevField.ReplaceAllLiteral(line, []byte(`"prev":"`+head.Hash+`"`))
		}
		changed = append(changed, line...)
		head = chain.Head{Lines: head.Lines + 1, Hash: chain.Hash(line)}
	}
	return changed, head
}

// rechainShard also withholds the last hash of a shard's journal that changes, and those of the shards that it joined.
func (s *standIns) rechainShard(journal []byte) []byte {
	if bytes.Equal(s.replace(journal), journal) {
		return journal
	}
	var last []byte
	for last = range bytes.Lines(journal) {
		if bytes.Contains(last, []byte(`"type":"`+EntryMerge+`"`)) {
			for _, hash := range anyHash.FindAll(last, -1) {
				s.withhold(string(hash))
			}
		}
	}
	s.withhold(chain.Hash(last))
	changed, _ := s.rechain(journal)
	return changed
}

// citesHashes reports whether Termarium writes the hashes of other files into a file of this name.
func citesHashes(name string) bool {
	return name == attemptFile || path.Dir(name) == shardsDir ||
		strings.HasPrefix(name, planDir+"/") && slices.Contains([]string{lockFile, DiffFile}, path.Base(name))
}

// withoutHashes returns a file's content with stand-ins for the withheld hashes, or nil if it cites none.
func (x *exporter) withoutHashes(name string) ([]byte, error) {
	original, err := readRegular(filepath.Join(x.Dir, name))
	if err != nil {
		return nil, err
	}
	replace := x.standIns.replace
	if path.Dir(name) == shardsDir {
		replace = x.standIns.rechainShard
	}
	if changed := replace(original); !bytes.Equal(changed, original) {
		return changed, nil
	}
	return nil, nil
}

// definitionFiles are those of an attempt that cite the hashes of tools' definitions.
var definitionFiles = []string{EventsFile, traffic.FileName}

// withholdDefinitions withholds the hashes of an attempt's tools if a server listed one that holds a short secret, and
// reports whether it did.
func (x *exporter) withholdDefinitions(dir string) (bool, error) {
	listed := false
	err := x.eachLine(path.Join(dir, traffic.FileName), func(line []byte) {
		if bytes.Contains(line, []byte(`"tools/list"`)) && x.Masker.Guessable(x.Masker.Find(string(line))) {
			listed = true
		}
	})
	if err != nil || !listed {
		return false, err
	}
	for _, name := range definitionFiles {
		err = errors.Join(err, x.eachLine(path.Join(dir, name), func(line []byte) {
			for _, match := range definitionHash.FindAllSubmatch(line, -1) {
				x.standIns.withhold(string(match[1]))
			}
		}))
	}
	return true, err
}

// withholdSystems withholds the hash of each of an attempt's system prompts that holds a short secret, and reports whether
// there was one.
func (x *exporter) withholdSystems(dir string) (withheld bool, err error) {
	err = x.eachLine(path.Join(dir, EventsFile), func(line []byte) {
		if match := systemHash.FindSubmatch(line); match != nil && x.Masker.Guessable(x.Masker.Find(string(match[1]))) {
			x.standIns.withhold(string(match[2]))
			withheld = true
		}
	})
	return withheld, err
}

func (x *exporter) eachLine(name string, visit func(line []byte)) error {
	f, err := openRegular(filepath.Join(x.Dir, name))
	if err != nil {
		return err
	}
	defer f.Close()
	for lines := bufio.NewReader(f); err == nil; {
		var line []byte
		line, err = lines.ReadBytes('\n')
		visit(line)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
