package score

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"termarium/evidence"
	"termarium/evidence/chain"
)

const scoresDir = evidence.DerivedDir + "/scores"

// Save writes the score among a campaign's derived files, under a name that its rules and campaigns decide.
// So scoring again replaces it, also after more runs, and other rules do not.
func (s *Score) Save(dir string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	identity := s.SHA256
	for _, input := range s.Inputs {
		identity += input.Role + input.Began.String()
	}
	if err := os.MkdirAll(filepath.Join(dir, scoresDir), 0o777); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, scoresDir, chain.Hash([]byte(identity))[:16]+".json"), append(data, '\n'), 0o666)
}

// Saved returns the scores that were saved in a campaign. They are not sealed.
func Saved(dir string) ([]*Score, error) {
	entries, err := os.ReadDir(filepath.Join(dir, scoresDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var scores []*Score
	for _, entry := range entries {
		if path := filepath.Join(dir, scoresDir, entry.Name()); filepath.Ext(path) == ".json" && entry.Type().IsRegular() {
			s := &Score{}
			data, err := os.ReadFile(path)
			if err == nil {
				err = json.Unmarshal(data, s)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w; delete it and score again", path, err)
			}
			scores = append(scores, s)
		}
	}
	return scores, nil
}
