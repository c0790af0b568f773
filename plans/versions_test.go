package plans

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVersionsOfOneClientShareItsProfile(t *testing.T) {
	keys := "[codex, codex@0.177.3, codex@0.1.0]"
	path := folder(t, edit("[one, two]", keys, "machine:", "versions: {codex: 0.1.0}\nmachine:", "answers:", "x-answers:"))
	assert.Equal(t, map[string]string{"codex": "0.1.0", "codex@0.1.0": "0.1.0", "codex@0.177.3": "0.177.3"}, lockOf(t, path).Clients)
	bothCopies(t, path, func(p *Plan) {
		assert.Equal(t, "codex", p.Profiles["codex@0.177.3"].Name)
		assert.Equal(t, "codex.yaml", filepath.Base(p.StoredProfile("codex@0.177.3")))
		assert.Contains(t, ids(p), "codex@0.177.3__plain__r1")
		assert.Equal(t, []string{"The levels codex and codex@0.1.0 are the same version of the same client."}, p.Notes())
	})
	load(t, edit("[one, two]", "[codex@0.177.3]", "machine:", "limits: {parallel: {codex: 1}}\nmachine:"))
}

func TestFaultyVersions(t *testing.T) {
	for _, c := range []struct{ clients, versions, want string }{
		{"codex@latest", "", `:6: expected an exact version such as 1.2.3, found "latest"`},
		{"codex@", "", "must be a name, one @ and an exact version"},
		{"codx@1.2.3", "", `unknown client "codx" (did you mean "codex"?)`},
		{"one@1.2.3", "", "the profile one has no `install`"},
		{"codex@1.2.3", "codex@1.2.3: 1.2.4", "codex@1.2.3 names its version itself"},
		{"codex", "codex: '${{ tone }}'", "make each a level of client, as in [codex, codex@1.2.3]"},
	} {
		_, err := Load(folder(t, edit("one, two", c.clients, "machine:", "versions: {"+c.versions+"}\nmachine:")), nil)
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "\n", "one fault gives one line")
	}
}
