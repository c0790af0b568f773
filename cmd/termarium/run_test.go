package main

import (
	"os"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"

	"termarium/runner"
)

func TestAStoppedRerunInAnExportIsGivenAgain(t *testing.T) {
	assert.Equal(t, shellescape.QuoteCommand(os.Args), resumeCommand(&cobra.Command{}, "testdata/formats/export"))
	assert.Contains(t, resumeCommand(&cobra.Command{}, "testdata/formats/1"), " run testdata/formats/1")
}

func TestTheStatusOfAnExportDoesNotAdviseRun(t *testing.T) {
	paused := &runner.Status{State: runner.StatePaused}
	assert.Contains(t, describeStatus(paused, "testdata/formats/export"), "only by `termarium rerun`")
	assert.Contains(t, describeStatus(paused, "testdata/formats/1"), "To go on: termarium run testdata/formats/1\n")
}
