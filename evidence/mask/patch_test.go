package mask_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASecretOfSeveralLinesInAPatch(t *testing.T) {
	m := masker(t, "otter\nheron\nwren")
	for patch, want := range map[string]string{
		"+otter\n+heron\n+wren\n":             "+XXXXX\n+XXXXX\n+XXXX\n",
		"@@\n otter\n-heron\n+other\n wren\n": "@@\n XXXXX\n-XXXXX\n+other\n XXXX\n",
	} {
		assert.Equal(t, want, masked(t, m, "changes.patch", patch))
	}
}
