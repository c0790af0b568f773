package image

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAProgramThatCannotStartInAGuest(t *testing.T) {
	dynamic, err := os.ReadFile("/usr/bin/true")
	require.NoError(t, err)
	altered := func(pattern, replacement string) error {
		path := filepath.Join(t.TempDir(), "program")
		require.NoError(t, os.WriteFile(path, regexp.MustCompile(pattern).ReplaceAll(dynamic, []byte(replacement)), 0o600))
		return checkProgram(path)
	}
	require.NoError(t, altered(`GLIBC_2\.\d\d`, "GLIBC_2.36"))
	require.ErrorContains(t, altered(`GLIBC_2\.\d\d`, "GLIBC_2.38"), "needs glibc 2.38")
	require.ErrorContains(t, altered(`/lib64/ld-`, "/store/ld-"), "needs /store/ld-")
}
