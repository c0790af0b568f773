package evidence

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
)

// checkRounds makes each guess slow for someone who gets the campaign itself, and not an export.
const checkRounds = 100_000

// SecretCheck tells whether a variable has the value that it had for an attempt, without holding that value.
type SecretCheck struct {
	Name string `json:"name"`
	Salt string `json:"salt"`
	Hash string `json:"pbkdf2_sha256"`
}

// secretChecks is the content of an attempt's checksFile, which no export holds.
type secretChecks struct {
	// Nonce is in no other file, so the attempt's seal cannot be computed from an export and a guess at a secret.
	Nonce  string        `json:"nonce"`
	Checks []SecretCheck `json:"checks"`
}

// Matches reports whether the check was made from this value.
func (c SecretCheck) Matches(value string) bool {
	hash, err := checkHash(value, c.Salt)
	return err == nil && hash == c.Hash
}

func checkHash(value, salt string) (string, error) {
	hash, err := pbkdf2.Key(sha256.New, value, []byte(salt), checkRounds, sha256.Size)
	return hex.EncodeToString(hash), err
}

// KeepCheck has each attempt that begins from here on hold a check of a variable's value.
func (w *Writer) KeepCheck(name, value string) error {
	salt := rand.Text()
	hash, err := checkHash(value, salt)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.checks == nil {
		w.checks = &secretChecks{}
	}
	w.checks.Checks = append(w.checks.Checks, SecretCheck{name, salt, hash})
	return nil
}

func (w *Writer) saveChecks(d *Draft) error {
	if w.checks == nil {
		return nil
	}
	return d.SaveJSON(checksFile, secretChecks{Nonce: rand.Text(), Checks: w.checks.Checks})
}

// SecretChecks returns the checks of each sealed attempt, by its folder. An attempt may have none.
func (c *Campaign) SecretChecks() (map[string][]SecretCheck, error) {
	all := map[string][]SecretCheck{}
	for dir := range c.sealedAttempts() {
		var kept secretChecks
		name := path.Join(dir, checksFile)
		data, err := readRegular(filepath.Join(c.Dir, name))
		if err == nil {
			err = json.Unmarshal(data, &kept)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, unreadable(name, err)
		}
		all[dir] = kept.Checks
	}
	return all, nil
}
