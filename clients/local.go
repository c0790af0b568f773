package clients

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"termarium/clients/internal/unpack"
)

var localLimits = unpack.Limits{Entries: 200_000, Bytes: 8 << 30}

// localRecipe copies a folder or an archive of the user's. The cache knows it by its hash and not by its path, so a
// campaign's copy of the profile finds it there too.
func (p *Package) localRecipe(version string) recipe {
	sum := strings.ToLower(p.SHA256)
	return recipe{
		name: "sha256-" + sum[:min(len(sum), 32)], label: filepath.Base(p.source()), version: version, bin: []string{"bin"}, omit: p.Omit,
		check: func() error {
			if _, err := os.Stat(p.source()); errors.Is(err, fs.ErrNotExist) {
				return p.From.Pos.Errorf("there is no %s, and this host's cache holds nothing with the SHA-256 %s. A campaign keeps no copy of it. "+
					"Copy this file to where %s leads to the folder or archive, and give the copy to `termarium client install` (a profile) "+
					"or `termarium run` (a plan); from then on the cache has it", p.source(), sum, p.From.Value)
			}
			return nil
		},
		fetch: func(ctx context.Context, dir string) error {
			if err := unpack.Copy(ctx, p.source(), dir, localLimits); err != nil {
				return p.From.Pos.Errorf("%s: %v", p.source(), err)
			}
			return p.checkSource(ctx) // it may have changed while it was read
		},
	}
}

// source returns the path that `from` names. A relative one starts at the file in which it is written.
func (p *Package) source() string {
	home, err := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(p.From.Value, "~/"); ok && err == nil {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(p.From.Value) {
		return p.From.Value
	}
	return filepath.Join(filepath.Dir(p.From.Pos.File), p.From.Value)
}

// checkSource refuses a folder or an archive that has another hash than the profile gives. It does so even if the cache
// has the right one, or a user who has rebuilt the client would study the old build unawares.
func (p *Package) checkSource(ctx context.Context) error {
	if _, err := os.Stat(p.source()); p.From.Value == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	sum, err := p.sumSource(ctx)
	if err != nil || strings.EqualFold(sum, p.SHA256) {
		return err
	}
	return p.From.Pos.Errorf("the SHA-256 of %s is %s, but `sha256` says %s. To use it as it is now, change `sha256`; "+
		"to use a copy that was installed earlier, move it away", p.source(), sum, p.SHA256)
}

// askForHash returns the error for a `from` with no usable `sha256`.
func (p *Package) askForHash() error {
	sum, err := p.sumSource(context.Background())
	if err != nil {
		return err
	}
	return p.From.Pos.Errorf("`from` needs the SHA-256 of %s beside it; write `sha256: %s`", p.source(), sum)
}

func (p *Package) sumSource(ctx context.Context) (string, error) {
	sum, err := unpack.Sum(ctx, p.source(), localLimits)
	if err != nil {
		return "", p.From.Pos.Errorf("cannot hash %s: %v", p.source(), err)
	}
	return sum, nil
}
