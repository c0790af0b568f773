package main

import (
	"os"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/runner"
)

func TestAStoppedRerunInAnExportIsGivenAgain(t *testing.T) {
	assert.Equal(t, shellescape.QuoteCommand(os.Args), resumeCommand(&cobra.Command{}, "testdata/formats/export"))
	assert.Contains(t, resumeCommand(&cobra.Command{}, "testdata/formats/1"), " run testdata/formats/1")
}

func TestTheStatusOfAnExportDoesNotAdviseRun(t *testing.T) {
	describePaused := func(dir string) string {
		status, err := runner.ReadStatus(dir)
		require.NoError(t, err)
		status.State = runner.StatePaused
		return describeStatus(status, dir)
	}
	assert.Contains(t, describePaused("testdata/formats/export"), "only by `termarium rerun`")
	assert.Contains(t, describePaused("testdata/formats/1"), "To go on: termarium run testdata/formats/1\n")
}
